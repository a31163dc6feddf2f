import type { Page } from "@playwright/test";
import { ADMIN, expect, hydrated, script, signIn, test, visit } from "../fixtures.ts";
import { answers, button, sendFrom } from "./support/controls.ts";
import { fill, openTab, pressAndConfirm, row, tabs } from "./support/settings.ts";

const GUEST = { name: "Гостья", password: "the guest's first password" };

/** Reads what a dialog shows only once, and closes it. */
async function shownOnce(page: Page): Promise<string> {
  const text = await page.getByRole("dialog").getByRole("code").innerText();
  await button(page, "Done").click();
  return text;
}

test("someone is invited, made a member, removed, disabled and given a new password", async ({
  page,
  browser,
  berth,
  seed,
  browserErrors,
}) => {
  browserErrors.allowRequest(409, "/api/join");
  browserErrors.allowRequest(403, "/join");
  // An open page loads its parts again at the moment when it loses the bot or the login.
  browserErrors.allowRequest(404, /^\/api\//);
  browserErrors.allowRequest(401, /^\/api\//, "/socket");
  const { bot } = await seed.scene("berth");
  const context = await browser.newContext({ baseURL: berth.url });
  browserErrors.watch(context);
  const guest = await context.newPage();
  const refused = async () => {
    await fill(guest, { Name: GUEST.name, Password: GUEST.password });
    await button(guest, "Sign in").click();
    await expect(guest.getByRole("alert")).toContainText("Wrong name or password.");
  };
  const invite = async () => {
    await button(page, "Invite").click();
    await button(page, "Create link").click();
    await expect(button(page, "Copy link")).toBeVisible();
    return shownOnce(page);
  };

  await test.step("a link works once, unless it is withdrawn", async () => {
    await visit(page, "/settings/people");
    const withdrawn = await invite();
    await button(row(page, "Invitation"), "Withdraw").click();
    await expect(page.getByText("No open links.")).toBeVisible();
    await visit(guest, withdrawn);
    await expect(guest.getByRole("alert")).toContainText("withdrawn");

    const link = await invite();
    await visit(guest, link);
    await fill(guest, { Name: "ADMIN", Password: GUEST.password });
    await button(guest, "Create account").click();
    await expect(guest.getByRole("alert")).toContainText("That name is taken.");
    await fill(guest, { Name: GUEST.name });
    await button(guest, "Create account").click();
    await expect(guest.getByText("Create your first bot")).toBeVisible();
    await expect(row(page, GUEST.name)).toBeVisible();
    await expect(page.getByText("No open links.")).toBeVisible();
    expect(await (await guest.request.get(link)).text()).toContain("has been used");
  });

  await test.step("a member chats, and has no control that would be refused", async () => {
    await visit(page, `/bots/${bot}/members`);
    await expect(page.getByText("One-to-one chats are private, but the workspace is shared")).toBeVisible();
    await fill(page, { "Their name in Berth": " @гостья " });
    await button(page, "Add member").click();
    await expect(row(page, GUEST.name)).toBeVisible();

    await visit(guest, `/bots/${bot}`);
    await sendFrom(guest, script({ say: "Hello, member." }));
    await expect(answers(guest).getByText("Hello, member.")).toBeVisible();
    await guest.waitForURL(/\/chats\//);
    const seenByAdmin = await (await page.request.get(guest.url())).text();
    expect(seenByAdmin).toContain("This does not exist");
    expect(seenByAdmin).not.toContain("Hello, member.");

    await visit(guest, "/settings");
    await expect(tabs(guest)).toHaveText(["General", "Account", "Models", "Roles", "Skills", "Usage"]);
    await openTab(guest, "Models");
    await expect(row(guest, "Scripted")).toContainText("From an administrator");
    await visit(guest, `/bots/${bot}/network`);
    await expect(guest.getByText("Only the bot’s owner or an administrator")).toBeVisible();
    await expect(tabs(guest)).toHaveText([
      "Agents",
      "Projects",
      "Files",
      "Schedules",
      "Workspace",
      "Members",
    ]);
    for (const name of ["Agents", "Projects", "Workspace", "Members"]) {
      await openTab(guest, name);
      await expect(guest.getByRole("region", { name, exact: true })).toBeVisible();
      await expect(guest.locator(".page").locator("input, button:not([aria-expanded])")).toHaveCount(0);
    }

    await pressAndConfirm(row(page, GUEST.name), "Remove");
    await expect(guest.getByText("Nothing here")).toBeVisible();
  });

  await test.step("disabling signs out at once", async () => {
    await visit(page, "/settings/people");
    await pressAndConfirm(row(page, GUEST.name), "Disable");
    await guest.waitForURL(/\/login/);
    await hydrated(guest);
    await refused();
    await button(row(page, GUEST.name), "Enable").click();
    await expect(button(row(page, GUEST.name), "Disable")).toBeVisible();
    await visit(guest, "/login?next=%2Fsettings%2Faccount");
    await fill(guest, { Name: GUEST.name, Password: GUEST.password });
    await button(guest, "Sign in").click();
    await guest.waitForURL(`${berth.url}/settings/account`);
    await hydrated(guest);
  });

  await test.step("a reset voids the password, and its link sets another", async () => {
    await pressAndConfirm(row(page, GUEST.name), "Reset password");
    const link = await shownOnce(page);
    await expect(row(page, `New password for ${GUEST.name}`)).toBeVisible();
    await guest.waitForURL(/\/login/);
    await hydrated(guest);
    await refused();
    await visit(guest, link);
    await fill(guest, { Password: "the guest's second password" });
    await button(guest, "Set password").click();
    await expect(guest.getByText("Create your first bot")).toBeVisible();
  });

  await openTab(page, "Audit");
  for (const deed of ["Joined", "Member added", "Member removed", "User disabled", "User enabled"]) {
    await expect(page.getByRole("listitem").filter({ hasText: deed })).toContainText(
      new RegExp(GUEST.name, "i"),
    );
  }
  await context.close();
});

test("the account has tokens, a git identity and a password, and the audit log has the changes", async ({
  page,
  api,
  berth,
  browserErrors,
}) => {
  browserErrors.allowRequest(401, "/api/change_password");
  const dialog = page.getByRole("dialog");
  await visit(page, "/settings/account");

  await button(page, "New token").click();
  await fill(dialog, { Name: "<b>laptop</b>" });
  await button(dialog, "Create token").click();
  const token = await shownOnce(page);
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
  const status = async () =>
    (await fetch(`${berth.url}/api/bots`, { method: "POST", headers, body: "{}" })).status;
  expect(await status()).toBe(200);
  await button(page, "New token").click();
  await expect(dialog.getByLabel("Name")).toBeEmpty();
  await button(dialog, "Close").click();
  await pressAndConfirm(row(page, "<b>laptop</b>"), "Revoke");
  await expect(row(page, "<b>laptop</b>")).toBeHidden();
  expect(await status()).toBe(401);

  await fill(page, { "Author name": "Test Author", Email: "author@example.com" });
  await button(page, "Save").click();
  await expect(page.getByText("Saved", { exact: true })).toBeVisible();
  expect(await api("git_identity")).toEqual({ name: "Test Author", email: "author@example.com" });

  await button(page, "Change password").click();
  await fill(dialog, { "Current password": "not the password", "New password": "another long password" });
  await button(dialog, "Change password").click();
  await expect(dialog.getByRole("alert")).toHaveText("That is not your current password.");
  await fill(dialog, { "Current password": ADMIN.password });
  await button(dialog, "Change password").click();
  await expect(dialog.getByRole("status")).toHaveText("Your password has been changed.");
  await page.goto("about:blank");
  await page.context().clearCookies();
  await signIn(page, { ...ADMIN, password: "another long password" });

  for (let count = 0; count < 105; count++) await api("create_api_token", { name: `filler ${count}` });
  await visit(page, "/settings/audit");
  const records = page.getByRole("region", { name: "Audit" }).getByRole("listitem");
  await page.getByRole("radio", { name: "Sign-ins" }).check();
  await expect(records).toHaveText([/Signed in/, /Signed in/]);
  await page.getByRole("radio", { name: "Approvals" }).check();
  await expect(page.getByText("Nothing has been recorded here.")).toBeVisible();
  await page.getByRole("radio", { name: "Credentials" }).check();
  await expect(records.first()).toContainText("filler 104");
  await button(page, "Show older").click();
  await expect(records.filter({ hasText: "filler" })).toHaveCount(105);
  await expect(records.filter({ hasText: "<b>laptop</b>" })).toHaveText([/Token revoked/, /Token created/]);
  await expect(button(page, "Show older")).toBeHidden();
});
