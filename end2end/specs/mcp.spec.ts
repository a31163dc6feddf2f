import { test as base, expect, script, visit } from "../fixtures.ts";
import { type Listener, sendJson } from "../scripted/loopback.ts";
import { ALL_AGENTS } from "../support/seed.ts";
import { button } from "./support/controls.ts";
import { descendants, visibleToAgents } from "./support/host.ts";
import { callTool, installMcpServer, startMcpServer } from "./support/mcp_server.ts";
import { fill, pressAndConfirm, row } from "./support/settings.ts";
import { Talk } from "./support/talk.ts";

const SECRET = "mcp-secret-that-stays-outside";
/** The model can know of it only by being offered it. */
const UNCALLED_TOOL = /get.tiny.image/;

const test = base.extend<{ remote: Listener }>({
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern
  remote: async ({}, use) => {
    const server = await startMcpServer(({ headers, url }, response) => {
      if (headers.authorization !== `Bearer ${SECRET}` && !url?.startsWith(`/mcp?key=${SECRET}&tools=`))
        sendJson(response, 401, { error: `wrong secret at ${url}` });
    });
    await use(server);
    await server.close();
  },
});

test("servers are tested, saved, switched off and removed on their tab", async ({
  page,
  api,
  seed,
  remote,
  browserErrors,
}) => {
  browserErrors.allowRequest(502, "/api/test_mcp_server");
  const { bot } = await seed.scene("berth");
  const dialog = page.getByRole("dialog");
  const passes = async () => {
    await button(dialog, "Test").click();
    await expect(dialog.getByRole("status")).toContainText(/The test passed.*get-sum/);
  };
  await visit(page, `/bots/${bot}/mcp`);

  await button(page, "Add server").click();
  await expect(dialog).toContainText("Agents can read a command’s variables.");
  await fill(dialog, { Name: "local", Command: "node /workspace/absent.js" });
  await button(dialog, "Test").click();
  await expect(dialog.getByRole("alert")).toContainText("Cannot find module");
  await fill(dialog, { Command: installMcpServer(seed.workspace(bot)) });
  await passes();
  await button(dialog, "Save").click();
  await expect(row(page, "local")).toBeVisible();

  await button(page, "Add server").click();
  await dialog.getByRole("radio", { name: "HTTP" }).check();
  await fill(dialog, { Name: "remote", URL: remote.url, Secret: "a wrong one" });
  await button(dialog, "Test").click();
  await expect(dialog.getByRole("alert")).toContainText("401");
  await fill(dialog, { Secret: ` Bearer ${SECRET} ` });
  await button(dialog, "Save").click();

  await row(page, "remote").getByRole("switch").click();
  await expect(row(page, "remote").getByRole("switch")).not.toBeChecked();
  await button(row(page, "remote"), "Edit").click();
  await expect(dialog).toContainText("A secret is saved.");
  await passes();
  await fill(dialog, { URL: "http://127.0.0.1:1/mcp" });
  browserErrors.allowRequest(400, "/api/save_mcp_server");
  await button(dialog, "Save").click();
  await expect(dialog.getByRole("alert")).toContainText("never sent to a new address");
  await button(dialog, "Close").click();
  expect(JSON.stringify(await api("mcp_servers", { bot }))).not.toContain(SECRET);

  await pressAndConfirm(row(page, "local"), "Remove");
  await expect(row(page, "local")).toBeHidden();
});

test("a key in the address is masked in the page and in the server's answers", async ({
  page,
  seed,
  remote,
  browserErrors,
}) => {
  browserErrors.allowRequest(502, "/api/test_mcp_server");
  const dialog = page.getByRole("dialog");
  await visit(page, `/bots/${await seed.bot()}/mcp`);
  await button(page, "Add server").click();
  await dialog.getByRole("radio", { name: "HTTP" }).check();
  await fill(dialog, { Name: "keyed", URL: `${remote.url}?key=${SECRET}&tool=misspelt` });
  await button(dialog, "Save").click();
  await expect(row(page, "keyed")).toContainText("/mcp?key=***&tool=misspelt");

  await button(row(page, "keyed"), "Edit").click();
  await button(dialog, "Test").click();
  await expect(dialog.getByRole("alert")).toContainText("wrong secret at /mcp?key=***&tool=misspelt");
  await fill(dialog, { URL: `${remote.url}?key=***&tools=all` });
  await button(dialog, "Test").click();
  await expect(dialog.getByRole("status")).toContainText(/The test passed.*get-sum/);
});

for (const agent of ALL_AGENTS) {
  test(`${agent} calls both kinds of server, without the secret, and none in Read-only`, async ({
    api,
    berth,
    seed,
    model,
    remote,
  }) => {
    const scene = await seed.scene(agent);
    const transports = {
      local: {
        stdio: {
          command: installMcpServer(seed.workspace(scene.bot)),
          variables: [["GREETING", "from the tab"]],
        },
      },
      remote: { http: { url: remote.url, header: "bearer", secret: SECRET } },
      keyed: { http: { url: `${remote.url}?key=${SECRET}&tools=all`, header: "bearer" } },
    };
    for (const [name, transport] of Object.entries(transports)) {
      await api("save_mcp_server", {
        bot: scene.bot,
        server: { id: crypto.randomUUID(), name, enabled: true, transport },
      });
    }
    const steps = [
      ...callTool(agent, "mcp__local__get-env", {}),
      ...callTool(agent, "mcp__remote__get-sum", { a: 20, b: 22 }),
      ...callTool(agent, "mcp__keyed__get-sum", { a: 3, b: 4 }),
    ];
    const talk = new Talk(api, scene, { access: "no_approvals" });

    const turn = await talk.turn(script(...steps));
    expect(turn.reason).toBe("completed");
    expect(turn.text).toContain("from the tab");
    for (const name of ["HTTPS_PROXY", "NODE_EXTRA_CA_CERTS"]) expect(turn.text).toContain(name);
    expect(turn.text).toContain("The sum of 20 and 22 is 42.");
    expect(turn.text).toContain("The sum of 3 and 4 is 7.");

    expect(
      descendants(berth.pid)
        .map(({ command }) => command)
        .join("\n"),
    ).toContain("server-everything");
    const inReach = [...visibleToAgents(berth, scene.bot), JSON.stringify(model.requests)];
    expect(inReach.filter((text) => text.includes(SECRET))).toEqual([]);

    const before = model.requests.length;
    expect(JSON.stringify(model.requests)).toMatch(UNCALLED_TOOL);
    const reading = await new Talk(api, scene, { access: "read_only" }).turn(script(...steps));
    expect(reading.text).not.toMatch(/from the tab|is 42/);
    expect(model.requests.length).toBeGreaterThan(before);
    expect(JSON.stringify(model.requests.slice(before))).not.toMatch(UNCALLED_TOOL);
  });
}
