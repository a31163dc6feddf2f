// What the vendors' agents ask of real services, and tell of themselves.
import { randomUUID } from "node:crypto";
import { expect, script, test } from "../fixtures.ts";
import { AGENTS, ALL_AGENTS } from "../support/seed.ts";
import { rewind } from "./support/rewinding.ts";
import { lastHeard, lastRequest, Talk } from "./support/talk.ts";

test("Codex with an API key can search the web, and asks for no reasoning summary", async ({
  api,
  seed,
  model,
}) => {
  await new Talk(api, await seed.scene("codex")).turn("Hello");
  expect(lastRequest(model).body.reasoning.summary).toBeUndefined();
  expect(lastHeard(model)).toContain("web__run");
});

test("Claude Code is offered nothing that runs later, and its fetch asks only about the page's host", async ({
  api,
  seed,
  model,
}) => {
  const talk = new Talk(api, await seed.scene("claude-code"), { access: "no_approvals" });
  await talk.send(
    script({ tool: "WebFetch", input: { url: "https://docs.example.test/", prompt: "Read it" } }),
  );
  expect(await talk.deny()).toEqual({ host: { host: "docs.example.test", port: 443 } });
  await talk.ended();
  expect(lastHeard(model)).not.toMatch(/"name":"(ScheduleWakeup|Cron\w+|RemoteTrigger)"/);
});

for (const agent of AGENTS) {
  test(`${agent}'s word of a failed MCP server is in the feed, and /compact works after a rewind`, async ({
    api,
    seed,
    model,
  }) => {
    const scene = await seed.scene(agent);
    const transport = { stdio: { command: "false", variables: [] } };
    await api("save_mcp_server", {
      bot: scene.bot,
      server: { id: randomUUID(), name: "broken", enabled: true, transport },
    });
    const talk = new Talk(api, scene, { access: "no_approvals" });
    await talk.turn(script({ run: "touch apple" }));
    await expect
      .poll(async () => JSON.stringify(await talk.call("chat_page")))
      .toMatch(/broken.*(fail|start)|(fail|start).*broken/i);

    await rewind(talk);
    expect((await talk.turn("/compact")).reason).toBe("completed");
    expect(lastHeard(model)).toMatch(agent === "codex" ? /compaction_trigger/ : /detailed summary/);
    expect(lastHeard(model)).not.toMatch(/\/compact|rewound/);
    await talk.turn("Next");
    expect(lastHeard(model)).toContain("rewound");
  });
}

for (const agent of ALL_AGENTS) {
  test(`${agent} shows redrawn output as a terminal would leave it`, async ({ api, seed, model }) => {
    const frames = (last: number) =>
      `for n in $(seq ${last}); do printf '\\r\\033[32mbuilding module %s of 3000\\033[0m' $n; done`;
    const talk = new Talk(api, await seed.scene(agent), { access: "no_approvals" });
    const run = `${frames(agent === "berth" ? 1500 : 150)}; printf '\\nerror: %s\\n' $((6 * 7)); ${frames(agent === "berth" ? 1500 : 150)}; echo`;
    const { tools } = await talk.turn(script({ run }));
    expect(tools[0].output.trim()).toMatch(
      /^building module 1500? of 3000\nerror: 42\nbuilding module 1500? of 3000$/,
    );
    expect(lastHeard(model)).toContain("error: 42");
  });
}
