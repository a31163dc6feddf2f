import { randomUUID } from "node:crypto";
import { test as base, expect, script, visit } from "../fixtures.ts";
import type { Json } from "../scripted/loopback.ts";
import { CLIENT, type McpAuthorization, startMcpAuthorization } from "../scripted/mcp_authorization.ts";
import type { Api } from "../support/berth.ts";
import { ALL_AGENTS } from "../support/seed.ts";
import { button } from "./support/controls.ts";
import { visibleToAgents } from "./support/host.ts";
import { callTool, startMcpServer } from "./support/mcp_server.ts";
import { choose, fill, row } from "./support/settings.ts";
import { Talk } from "./support/talk.ts";

const test = base.extend<{ authorization: McpAuthorization }>({
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern
  authorization: async ({}, use) => {
    const authorization = await startMcpAuthorization();
    const server = await startMcpServer(authorization.guard);
    authorization.settings.resource = server.url;
    await use(authorization);
    await Promise.all([server.close(), authorization.close()]);
  },
});

async function listAsPrivate(api: Api, bot: string, { url }: McpAuthorization): Promise<void> {
  const { settings } = (await api("bots")).find(({ id }: Json) => id === bot);
  await api("save_bot_settings", { bot, settings: { ...settings, private_hosts: [new URL(url).host] } });
}

async function addServer(api: Api, bot: string, url: string): Promise<string> {
  const transport = { http: { url, header: "bearer", oauth: {} } };
  const server = { id: randomUUID(), name: "remote", enabled: true, transport };
  await api("save_mcp_server", { bot, server });
  return server.id;
}

/** The query that a browser would come back with. */
async function consent(api: Api, bot: string, server: string): Promise<string> {
  const address = await api("begin_mcp_sign_in", { bot, server, callback: "http://localhost/mcp/callback" });
  const { headers } = await fetch(address, { redirect: "manual" });
  return new URL(headers.get("location") ?? "").search.slice(1);
}

const refreshes = ({ requests }: McpAuthorization) =>
  requests.filter(({ body }) => body?.grant_type === "refresh_token");

test("a person signs in and out on the tab, and is told what stands in the way", async ({
  page,
  api,
  seed,
  authorization,
  browserErrors,
}) => {
  browserErrors.allowRequest(400, "/api/test_mcp_server", "/api/begin_mcp_sign_in");
  browserErrors.allowRequest(502, "/api/begin_mcp_sign_in", "/api/finish_mcp_sign_in");
  const { settings } = authorization;
  const bot = await seed.bot();
  const [dialog, remote] = [page.getByRole("dialog"), row(page, "remote")];
  await listAsPrivate(api, bot, authorization);
  await visit(page, `/bots/${bot}/mcp`);

  await button(page, "Add server").click();
  await dialog.getByRole("radio", { name: "HTTP" }).check();
  await fill(dialog, { Name: "remote", URL: `${settings.resource}?key=a-dummy-key` });
  await button(dialog, "Test").click();
  await expect(dialog.getByRole("alert")).toContainText("This server wants a sign-in.");
  await choose(dialog, { Authentication: "OAuth" });
  await button(dialog, "Save").click();

  settings.answer = { code: null, error: "access_denied" };
  await button(remote, "Sign in").click();
  await expect(page.getByRole("alert")).toContainText("access_denied");
  await expect(remote).toContainText("Not signed in");

  settings.answer = {};
  await button(remote, "Sign in").click();
  await expect(remote).toContainText("Signed in");
  await expect(page).toHaveURL(`/bots/${bot}/mcp`);
  const asked = JSON.stringify(authorization.requests);
  expect(asked).toContain("scope=tools+offline_access");
  expect(asked).not.toContain("a-dummy-key");
  await remote.getByRole("switch").click();
  await expect(remote.getByRole("switch")).not.toBeChecked();
  await button(remote, "Edit").click();
  await button(dialog, "Test").click();
  await expect(dialog.getByRole("status")).toContainText(/The test passed.*get-sum/);
  await button(dialog, "Close").click();

  await button(remote, "Sign out").click();
  await expect.poll(() => authorization.revoked).toEqual(authorization.issued.slice(-1));

  await test.step("a service that registers no clients takes an entered one", async () => {
    settings.metadata = { registration_endpoint: null };
    await button(remote, "Sign in").click();
    await expect(remote.getByRole("alert")).toContainText("enter its client ID");
    await button(remote, "Edit").click();
    await expect(dialog).toContainText(new URL("/mcp/callback", page.url()).href);
    await fill(dialog, { "Client ID": CLIENT.id, "Client secret": CLIENT.secret });
    await button(dialog, "Save").click();
    await button(remote, "Sign in").click();
    await expect(remote).toContainText("Signed in");
  });

  await test.step("the tokens do not follow the server to another address", async () => {
    await button(remote, "Edit").click();
    await fill(dialog, { URL: `${settings.resource}/other` });
    await button(dialog, "Save").click();
    await expect(remote).toContainText("Not signed in");
    await expect.poll(() => authorization.revoked.at(-1)).toBe(authorization.issued.at(-1));
  });
});

test("unsound metadata and answers are refused", async ({ api, berth, seed, authorization }) => {
  const { settings } = authorization;
  const bot = await seed.bot();
  const server = await addServer(api, bot, settings.resource);
  const finish = (answer: string, as = api) => as("finish_mcp_sign_in", { bot, answer });

  await expect(consent(api, bot, server)).rejects.toThrow("not public");
  expect(authorization.requests).toEqual([]);
  await listAsPrivate(api, bot, authorization);

  const unlisted = authorization.url.replace("127.0.0.1", "localhost");
  const flaws: [object, object, string][] = [
    [{ resource: authorization.url }, {}, "for another address"],
    [{}, { issuer: `${authorization.url}/other` }, "is that of"],
    [{}, { code_challenge_methods_supported: ["plain"] }, "PKCE"],
    [{}, { authorization_endpoint: "javascript:void(0)" }, "no HTTP address"],
    [{}, { token_endpoint: `${unlisted}/token` }, "not public"],
    [{}, { registration_endpoint: `${unlisted}/register` }, "not public"],
  ];
  for (const [resourceMetadata, metadata, why] of flaws) {
    Object.assign(settings, { resourceMetadata, metadata });
    await expect(consent(api, bot, server)).rejects.toThrow(why);
  }
  Object.assign(settings, { resourceMetadata: {}, metadata: {} });
  for (const iss of [`${authorization.url}/other`, null]) {
    settings.answer = { iss };
    await expect(finish(await consent(api, bot, server))).rejects.toThrow("is not from");
  }
  expect(authorization.issued).toEqual([]);

  settings.answer = {};
  const answer = await consent(api, bot, server);
  await berth.addUser({ name: "second", password: "a long test password" }, { admin: true });
  await expect(finish(answer, berth.apiFor("second"))).rejects.toThrow("mcp_sign_in_stale");
  await finish(answer);
  await expect(finish(answer)).rejects.toThrow("mcp_sign_in_stale");
});

for (const agent of ALL_AGENTS) {
  test(`${agent} calls a server that Berth is signed in to, until that is revoked`, async ({
    page,
    api,
    berth,
    seed,
    model,
    authorization,
  }) => {
    const scene = await seed.scene(agent);
    const { bot } = scene;
    await listAsPrivate(api, bot, authorization);
    const server = await addServer(api, bot, authorization.settings.resource);
    const signIn = async () => api("finish_mcp_sign_in", { bot, answer: await consent(api, bot, server) });
    const talk = new Talk(api, scene, { access: "no_approvals" });
    const add = (a: number) => talk.turn(script(...callTool(agent, "mcp__remote__get-sum", { a, b: 1 })));
    const needed = { mcp_sign_in_needed: { name: "remote" } };

    expect((await talk.turn("Hello")).notices).toContainEqual(needed);
    await signIn();
    expect((await add(1)).text).toContain("1 and 1 is 2.");
    authorization.expireAccessTokens();
    expect((await add(2)).text).toContain("2 and 1 is 3.");
    expect(refreshes(authorization)).toHaveLength(1);

    const inReach = [
      ...visibleToAgents(berth, bot),
      JSON.stringify([model.requests, await api("mcp_servers", { bot })]),
      berth.log,
    ];
    expect(inReach.filter((text) => authorization.issued.some((token) => text.includes(token)))).toEqual([]);

    authorization.revoke();
    expect((await add(3)).notices).toEqual([needed]);
    await visit(page, talk.path);
    await page.getByRole("link", { name: "MCP servers" }).last().click();
    await expect(row(page, "remote")).toContainText("Sign-in expired");
    await signIn();
    expect((await add(4)).text).toContain("4 and 1 is 5.");
  });
}

test("a sign-in outlasts a restart, an outage and calls at the same time", async ({
  api,
  berth,
  seed,
  authorization,
}) => {
  const scene = await seed.scene("berth");
  const { bot } = scene;
  const { settings } = authorization;
  await listAsPrivate(api, bot, authorization);
  const server = await addServer(api, bot, settings.resource);
  await api("finish_mcp_sign_in", { bot, answer: await consent(api, bot, server) });
  await berth.restart();
  const add = () =>
    new Talk(api, scene, { access: "no_approvals" }).turn(
      script(...callTool("berth", "mcp__remote__get-sum", { a: 1, b: 1 })),
    );

  authorization.expireAccessTokens();
  settings.isDown = true;
  expect(JSON.stringify((await add()).notices)).toMatch(/not refreshed.*503/);

  settings.isDown = false;
  const failed = refreshes(authorization).length;
  const [saved] = await api("mcp_servers", { bot });
  const tests = Array.from({ length: 5 }, () => api("test_mcp_server", { bot, server: saved }));
  for (const tools of await Promise.all(tests)) expect(tools).toContain("get-sum");
  expect(refreshes(authorization)).toHaveLength(failed + 1);

  await test.step("a token that is due is refreshed before the server rejects it", async () => {
    settings.accessTokenSeconds = 1;
    await api("finish_mcp_sign_in", { bot, answer: await consent(api, bot, server) });
    const refreshesAfterTest = async () => {
      await api("test_mcp_server", { bot, server: saved });
      return refreshes(authorization).length;
    };
    await expect.poll(refreshesAfterTest).toBeGreaterThan(failed + 1);
  });
});
