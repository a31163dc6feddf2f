import { readFileSync } from "node:fs";
import { join } from "node:path";
import { SAMPLE_FILES } from "../demo/task.ts";
import { expect, reload, script, test, visit } from "../fixtures.ts";
import { button, completed, field, send } from "../support/composer.ts";
import { handOver } from "./support/host.ts";

const MIRA = { name: "mira", password: "another long password" };

test("the built-in agent does a coding task, from the page", async ({ page, seed }) => {
  const { bot, project } = await seed.scene("berth", SAMPLE_FILES);
  handOver(project);
  await visit(page, `/bots/${bot}`);
  const fix = "Math.floor((seconds % 3600) / 60)";
  await send(
    page,
    `Fix the bug\n${script(
      { think: "The tests say what is expected." },
      { steps: [{ text: "Fix the minutes", status: "in_progress" }] },
      { read: "duration.test.js" },
      { read: "README.md" },
      { edit: "duration.js", old: "Math.floor(seconds / 60)", new: fix },
      { run: "node --test" },
      { run: "exit 3" },
      { run: "touch unwanted" },
      { say: "Fixed in [the source](/workspace/sample/duration.js:3).\n\n```js\nconst done = true;\n```" },
    )}`,
  );
  await page.keyboard.type("typed while the chat opens", { delay: 10 });
  await page.waitForURL(/chats/);
  await expect(field(page)).toHaveValue("typed while the chat opens");

  const approval = page.getByRole("region", { name: "Approval needed" });
  await expect(approval.locator("ins")).toContainText(fix);
  await expect(page.locator(".steps")).toContainText("Fix the minutes");

  await test.step("a message waits in the queue, to be edited or removed", async () => {
    await field(page).press("Enter");
    const queue = page.getByRole("list", { name: "Queue" });
    await button(queue, "Edit").click();
    await page.getByLabel("Queued text").fill("edited");
    await page.keyboard.press("Enter");
    await expect(queue).toContainText("edited");
    await button(queue, "Remove").click();
  });

  await button(approval, "Allow once").click();
  for (const [command, answer] of [
    ["node --test", "Always allow"],
    ["exit 3", "Allow once"],
  ]) {
    await expect(approval).toContainText(command);
    await button(approval, answer).click();
  }
  await expect(approval).toContainText("touch unwanted");
  await approval.getByLabel("Comment").fill("Go on without it");
  await button(approval, "Deny").click();
  await completed(page, 1);
  expect(readFileSync(join(project.path, "duration.js"), "utf8")).toContain(fix);

  const feed = page.getByRole("log");
  await expect(feed.locator(".token-keyword").first()).toHaveText("const");
  const lines = await feed.locator(".fold-line").allInnerTexts();
  await reload(page);
  expect(await feed.locator(".fold-line").allInnerTexts()).toEqual(lines);
  await expect(button(feed, /^Read 3/)).toBeVisible();
  await expect(button(feed, /^Run exit 3/)).toContainText("Exit code 3");
  await expect(button(feed, /^Run touch unwanted/)).toContainText("Denied");
  await button(feed, /^Run node --test/).click();
  await expect(feed.locator(".output")).toContainText("pass 2");

  await button(feed, "the source").click();
  await expect(page.locator(".review-pane")).toContainText("formatDuration");
});

test("two people discuss, and the agent answers when addressed", async ({
  page,
  seed,
  api,
  berth,
  model,
  newDevice,
}) => {
  const bot = await seed.bot();
  await seed.project(bot, "sample", { "mirage.txt": "" });
  await berth.addUser(MIRA);
  await api("add_member", { bot, name: MIRA.name });

  await visit(page, `/bots/${bot}`);
  await field(page).pressSequentially("/new");
  await page.getByRole("option", { name: "/new discuss" }).click();
  await page.keyboard.type("Shall we ship on Friday?");
  await page.keyboard.press("Enter");
  await page.waitForURL(/chats/);
  await expect(field(page)).toHaveValue("");
  await expect(field(page)).toHaveAttribute("placeholder", /@berth/);
  await expect(page.getByRole("article", { name: "You" })).toHaveText("adminShall we ship on Friday?");

  const mira = await newDevice({ account: MIRA });
  await mira.getByRole("link", { name: "Shall we ship on Friday?" }).click();
  await expect(mira.getByRole("article", { name: "admin" })).toContainText("Friday");
  await send(mira, "Only if the tests pass");
  const hers = page.getByRole("article", { name: "mira" });
  await expect(hers).toContainText("Only if the tests pass");
  await expect(mira.locator(".unconfirmed")).toHaveCount(0);
  const [left, right] = [hers, page.getByRole("article", { name: "You" })].map((it) => it.locator(".bubble"));
  expect((await left.boundingBox()).x).toBeLessThan((await right.boundingBox()).x);

  await field(page).pressSequentially("@mir");
  await expect(page.getByRole("option")).toHaveText(["@mira", "@mirage.txt"]);
  await field(page).fill("");
  await field(page).pressSequentially("@ber");
  await page.getByRole("option", { name: "@berth" }).click();
  await expect(page.getByRole("link", { name: "Connect a model" })).toHaveAttribute(
    "href",
    "/settings/models",
  );
  await seed.model();
  await expect(page.getByRole("link", { name: "Connect a model" })).toBeHidden();
  expect(model.requests).toEqual([]);

  await send(page, `@berth ${script({ run: "touch shipped" }, { say: "They pass." })}`);
  await expect(button(page, "Always allow")).toBeVisible();
  await expect(button(mira, "Allow once")).toBeVisible();
  await expect(button(mira, "Always allow")).toBeHidden();
  await button(mira, "Allow once").click();
  await completed(mira, 1);
  expect(JSON.stringify(model.requests[0].body)).toContain("Only if the tests pass");

  const answer = mira.getByRole("article", { name: "Agent" });
  await answer.hover();
  await button(answer, "Reply").click();
  await send(mira, script({ say: "Friday it is." }));
  await expect(page.getByRole("article", { name: "Agent" }).last()).toContainText("Friday it is.");
});

test("/new never starts a chat with the Default Agent", async ({ page, seed, api }) => {
  const { bot } = await seed.scene("berth");
  const agent = await seed.misbehavingAgent(bot);
  const [{ settings }] = await api("bots");
  await api("save_bot_settings", { bot, settings: { ...settings, default_agent: agent } });
  const kinds = async () =>
    (await api("chats", { bot, kind: null, limit: 9 })).map((it) => [it.kind, it.agent]).sort();

  await visit(page, `/bots/${bot}`);
  await expect(button(page, /^Agent/)).toContainText("Misbehaving");
  await send(page, "/New Chat hello");
  await completed(page, 1);
  await expect(page.getByRole("article", { name: "You" })).toHaveText("hello");

  await send(page, "/new discuss");
  await expect(page.getByText("What shall we discuss?")).toBeVisible();
  await reload(page);
  await send(page, "For everyone");
  await page.waitForURL(/chats/);

  await page.getByRole("link", { name: "New chat" }).click();
  await page.getByRole("link", { name: "Built-in agent" }).click();
  await expect(button(page, /^Agent/)).toBeHidden();
  await send(page, "Without a command");
  await completed(page, 1);
  expect(await kinds()).toEqual([
    ["chat", "berth"],
    ["chat", "berth"],
    ["discuss", "berth"],
  ]);

  await test.step("signing out leaves no draft behind", async () => {
    const stored = () => page.evaluate(() => JSON.stringify(localStorage));
    await field(page).fill("a private thought");
    await expect.poll(stored).toContain("a private thought");
    await button(page, "Sign out").click();
    await page.waitForURL(/login/);
    expect(await stored()).not.toContain("a private thought");
  });
});
