// Which version of an adapter runs, against a scripted registry.
import { readFileSync } from "node:fs";
import { stripTypeScriptTypes } from "node:module";
import { expect, PACKAGES, pinnedVersion, test, VERSIONS, visit } from "../fixtures.ts";
import type { Json } from "../scripted/loopback.ts";
import { agentRow } from "./support/controls.ts";
import { descendants } from "./support/host.ts";
import { Talk } from "./support/talk.ts";

test.use({ ownStore: true });

const BASELINE = pinnedVersion(PACKAGES.codex);

test("the latest adapter runs, or the last that worked with the reason", async ({
  seed,
  api,
  berth,
  registry,
  page,
}) => {
  test.slow();
  const bot = await seed.bot();
  const scene = { bot, agent: "codex", project: await seed.project(bot) };
  const row = agentRow(page, "Codex");
  const turn = async () =>
    expect(await new Talk(api, scene).turn("Hello")).toMatchObject({ reason: "completed" });
  const restartWith = async (mode: typeof registry.mode) => {
    registry.mode = mode;
    await berth.restart();
  };
  const lookUp = () => api("enable_agent", { bot, agent: "codex", enabled: true });

  registry.mode = "unreachable";
  seed.newerAdapter(bot, "codex");
  await seed.agent(bot, "codex");
  await visit(page, `/bots/${bot}/agents?agent=codex`);
  await expect(row).toContainText(`${BASELINE}, since the latest version could not be looked up`);

  await restartWith("newer");
  const lookups = registry.lookups(PACKAGES.codex);
  await Promise.all([turn(), turn()]);
  expect(registry.lookups(PACKAGES.codex) - lookups).toBe(1);
  expect(registry.downloads(PACKAGES.codex)).toBe(1);
  await expect(row).toContainText(`${VERSIONS.newer}, the latest`);
  expect(descendants(berth.pid).some(({ command }) => command.includes("node /workspace/."))).toBe(true);

  await restartWith("broken");
  expect(await new Talk(api, scene).turn("Hello")).toMatchObject({
    reason: "completed",
    notices: [{ older_agent: { name: VERSIONS.newer, wanted: VERSIONS.broken } }],
  });
  await expect(row).toContainText(`${VERSIONS.newer}, since ${VERSIONS.broken} did not start`);

  await restartWith("corrupt");
  await lookUp();
  await expect(row).toContainText(`${VERSIONS.newer}, since ${VERSIONS.corrupt} could not be installed`);

  await restartWith("hanging");
  await lookUp();
  await expect(row).toContainText("could not be looked up");
  await row.getByLabel("Adapter version").fill(` v${VERSIONS.newer} `);
  await row.getByRole("button", { name: "Apply" }).click();
  await expect(row).toContainText(`${VERSIONS.newer}, pinned`);
});

test("a package is installed on first need, with progress", async ({ seed, api, registry, page }) => {
  const source = readFileSync(new URL("../scripted/agent.ts", import.meta.url), "utf8");
  const module = `data:text/javascript,${encodeURIComponent(stripTypeScriptTypes(source))}`;
  registry.publish("some-agent", "1.0.0", `#!/usr/bin/env node\nimport(${JSON.stringify(module)});`);
  const release = registry.holdDownloads();
  const bot = await seed.bot();
  const custom = {
    name: "Some agent",
    program: { npm: "some-agent" },
    arguments: "",
    variables: [],
    credentials: [],
  };
  const agent = await api("save_custom_agent", { bot, agent: null, custom });
  await api("enable_agent", { bot, agent, enabled: true });
  const talk = new Talk(api, { bot, agent, project: await seed.project(bot) });
  await talk.send("Hello");
  await visit(page, talk.path);
  await expect(page.getByText("Installing the agent…")).toBeVisible();
  release();
  expect((await talk.ended()).text).toMatch(/^Heard at large\/medium: .*no root.*Hello$/s);
  const { adapter } = (await api("agents", { bot })).find(({ id }: Json) => id === agent);
  expect(adapter).toEqual({ latest: { version: "1.0.0" } });
});
