import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test as base, expect, script, visit } from "../fixtures.ts";
import type { Listener } from "../scripted/loopback.ts";
import type { Step } from "../scripted/model/script.ts";
import { ALL_AGENTS } from "../support/seed.ts";
import { button } from "./support/controls.ts";
import { descendants, filesBelow } from "./support/host.ts";
import { installMcpServer, startMcpServer } from "./support/mcp_server.ts";
import { fill, pressAndConfirm, row } from "./support/settings.ts";
import { Talk } from "./support/talk.ts";

const SECRET = "mcp-secret-that-stays-outside";
/** The model can know of it only by being offered it. */
const UNCALLED_TOOL = /get.tiny.image/;

const test = base.extend<{ remote: Listener }>({
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern
  remote: async ({}, use) => {
    const server = await startMcpServer(SECRET);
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
    ];
    const talk = new Talk(api, scene, { access: "no_approvals" });

    const turn = await talk.turn(script(...steps));
    expect(turn.reason).toBe("completed");
    expect(turn.text).toContain("from the tab");
    for (const name of ["HTTPS_PROXY", "NODE_EXTRA_CA_CERTS"]) expect(turn.text).toContain(name);
    expect(turn.text).toContain("The sum of 20 and 22 is 42.");

    const processes = descendants(berth.pid);
    expect(processes.map(({ command }) => command).join("\n")).toContain("server-everything");
    const inReach = [
      ...processes.flatMap(({ pid, command }) => [command, environmentOf(pid)]),
      ...Object.values(filesBelow(join(berth.dataDir, "bots", scene.bot))),
      JSON.stringify(model.requests),
    ];
    expect(inReach.filter((text) => text.includes(SECRET))).toEqual([]);

    const before = model.requests.length;
    expect(JSON.stringify(model.requests)).toMatch(UNCALLED_TOOL);
    const reading = await new Talk(api, scene, { access: "read_only" }).turn(script(...steps));
    expect(reading.text).not.toMatch(/from the tab|is 42/);
    expect(model.requests.length).toBeGreaterThan(before);
    expect(JSON.stringify(model.requests.slice(before))).not.toMatch(UNCALLED_TOOL);
  });
}

/** Codex offers MCP tools only to scripts, which have to list them. */
function callTool(agent: string, tool: string, input: object): Step[] {
  const program = `text(ALL_TOOLS.map((tool) => tool.name)); text(await tools.${tool.replaceAll("-", "_")}(${JSON.stringify(input)}));`;
  return [agent === "codex" ? { tool: "exec", input: program } : { tool, input }, { echo: true }];
}

function environmentOf(pid: number): string {
  try {
    return readFileSync(`/proc/${pid}/environ`, "latin1");
  } catch {
    // It has just ended.
    return "";
  }
}
