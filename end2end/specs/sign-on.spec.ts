import type { Page } from "@playwright/test";
import { ADMIN, expect, hydrated, visit } from "../fixtures.ts";
import type { Json } from "../scripted/loopback.ts";
import { CLIENT, startProvider } from "../scripted/oidc.ts";
import { statusOf, test } from "../support/hosting.ts";

test("single sign-on admits linked people, and newcomers only when told to", async ({
  page,
  berth,
  api,
  playwright,
  after,
}) => {
  expect(await statusOf(`${berth.url}/oidc/start`)).toBe(404);
  const provider = await startProvider();
  after(() => provider.close());
  Object.assign(berth.env, provider.settings(berth.url));
  await berth.restart();

  const newClient = () =>
    playwright.request.newContext({ baseURL: berth.url, extraHTTPHeaders: { origin: berth.url } });
  /** Where a new browser ends up, and as whom. */
  async function attempt(person: Record<string, unknown>, next = "/settings"): Promise<[string, Json]> {
    provider.person = person;
    const client = await newClient();
    const end = await client.get(`/oidc/start?next=${encodeURIComponent(next)}`);
    const viewer = await client.post("/api/viewer", { data: {} });
    return [end.url().replace(berth.url, ""), viewer.ok() ? (await viewer.json()).user : null];
  }
  const refused = (reason: string) => [`/login?sign_on=${reason}`, null];
  async function follow(link: string, from: Page, to: string): Promise<void> {
    const loaded = from.waitForEvent("load");
    await from.getByRole("link", { name: link }).click();
    await loaded;
    await expect(from).toHaveURL(to);
    await hydrated(from);
  }

  await test.step("a matching name is no proof", async () => {
    expect(await attempt({ sub: "first", preferred_username: ADMIN.name })).toEqual(refused("unknown"));
  });

  await test.step("link the account, then sign in with it", async () => {
    await visit(page, "/settings/account");
    await follow("Link with Scripted", page, "/settings/account");
    await page.goto("about:blank");
    await page.context().clearCookies();
    await visit(page, "/bots");
    await follow("Sign in with Scripted", page, "/bots");
    for (const next of ["//elsewhere.invalid", "/\\elsewhere.invalid", "https://elsewhere.invalid"]) {
      expect(await attempt({ sub: "first" }, next)).toMatchObject(["/", { name: ADMIN.name }]);
    }
  });

  await test.step("linking begins only on Berth's own page", async () => {
    const headers = { "sec-fetch-site": "cross-site" };
    const start = await page.request.get("/oidc/start?link=1", { headers, maxRedirects: 0 });
    expect(start.headers().location).toBe("/login?sign_on=failed");
  });

  await test.step("unsound tokens and answers meant for another browser are refused", async () => {
    for (const flaw of [
      { nonce: "other" },
      { aud: "other" },
      { aud: [CLIENT.id, "other"] },
      { aud: [CLIENT.id, "other"], azp: "other" },
      { aud: ["project", "other"], azp: CLIENT.id },
      { iss: "https://other.invalid" },
      { exp: 1000 },
    ]) {
      expect(await attempt({ sub: "first", ...flaw }), JSON.stringify(flaw)).toEqual(refused("failed"));
    }
    provider.usesOtherKey = true;
    expect(await attempt({ sub: "first" })).toEqual(refused("failed"));
    provider.usesOtherKey = false;

    const [one, other] = [await newClient(), await newClient()];
    const hop = async (client: typeof one, url: string) =>
      (await client.get(url, { maxRedirects: 0 })).headers().location ?? "";
    const callback = await hop(one, await hop(one, "/oidc/start"));
    expect(await hop(other, callback)).toBe("/login?sign_on=failed");
    await hop(other, "/oidc/start");
    expect(await hop(other, callback)).toBe("/login?sign_on=failed");
    expect(await hop(one, callback)).toBe("/");
    expect(await hop(one, callback)).toBe("/login?sign_on=failed");
  });

  await test.step("a newcomer is an ordinary user, until disabled", async () => {
    berth.env.BERTH_OIDC_ALLOW_NEW_USERS = "true";
    await berth.restart();
    const [, user] = await attempt({ sub: "second", preferred_username: "Admin" });
    expect(user).toMatchObject({ name: "Admin 2", admin: false });
    expect((await attempt({ sub: "second", preferred_username: "renamed" }))[1]).toEqual(user);
    await visit(page, "/settings/account");
    await follow("Link with Scripted", page, "/login?sign_on=failed");
    await api("disable_user", { user: user.id, disabled: true });
    expect(await attempt({ sub: "second" })).toEqual(refused("disabled"));
  });

  await test.step("Auth0's times, Zitadel's audiences and Authelia's UserInfo are understood", async () => {
    const nameOf = async (person: Record<string, unknown>) => (await attempt(person))[1]?.name;
    const auth0 = { updated_at: "2026-01-02T03:04:05.678Z", email_verified: "true", nickname: "ann" };
    expect(await nameOf({ sub: "auth0|1", ...auth0 })).toBe("ann");
    const zitadel = { aud: ["project", CLIENT.id], azp: CLIENT.id, preferred_username: "zoe" };
    expect(await nameOf({ sub: "zitadel", ...zitadel })).toBe("zoe");
    provider.userInfo = { sub: "authelia", preferred_username: "lia" };
    expect(await nameOf({ sub: "authelia", email: "lia@example.com" })).toBe("lia");
    expect(await nameOf({ sub: "not the subject of UserInfo" })).toBe("user");
  });

  const records: Json[] = await api("audit_log");
  expect(
    records.filter(({ subject }) => subject.includes("Scripted")).map(({ user, deed }) => `${user}: ${deed}`),
  ).toEqual(
    expect.arrayContaining([
      "null: sign_in_failed",
      "admin: credential_saved",
      "admin: signed_in",
      "Admin 2: user_joined",
      "Admin 2: sign_in_failed",
    ]),
  );
});
