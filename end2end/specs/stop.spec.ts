// Stop is a kill, and the chat goes on afterwards.
import { AGENTS, expect, script, test, visit } from "../fixtures.ts";
import { answers, button } from "./support/controls.ts";
import { descendants, fileIn, survivors } from "./support/host.ts";
import { lastHeard, Talk } from "./support/talk.ts";

for (const agent of AGENTS) {
  test(`Stop ends all that ${agent} started, and its context stays`, async ({ seed, api, berth, model }) => {
    const talk = new Talk(api, await seed.scene(agent), { access: "no_approvals" });
    await talk.send(script({ hold: "never" }));
    await talk.call("stop");
    expect(await talk.ended()).toMatchObject({ reason: "by_user" });
    // The message is back in the queue if the agent was still starting.
    for (const { message } of (await talk.state()).queue)
      await talk.call("remove_queued", { message: message.id });

    const steps = script(
      { run: "setsid nohup tail -f /dev/null /dev/null >/dev/null 2>&1 & echo result-$((6*7))" },
      { run: "tail -n1 -f /dev/null", background: true },
      { subagent: [{ run: "tail -n2 -f /dev/null" }], background: true },
      { run: "tail -n3 -f /dev/null" },
    );
    await talk.send(steps);
    const tails = () => descendants(berth.pid).filter(({ command }) => command.startsWith("tail "));
    await expect.poll(() => tails().length, { timeout: 60_000 }).toBe(4);
    await talk.send("A queued message");
    const running = descendants(berth.pid).filter(({ command }) => /tail |packages/.test(command));
    await talk.call("stop");
    expect(survivors(running)).toEqual([]);
    const stopped = await talk.ended();
    expect(stopped.reason).toBe("by_user");
    expect(stopped.tools.filter(({ status }) => status === "running")).toEqual([]);
    expect(await talk.state()).toMatchObject({ agent_live: false, queue: [{ held: true }] });

    expect(await talk.turn(script({ say: "After the stop." }))).toMatchObject({
      reason: "completed",
      notices: [],
    });
    expect(lastHeard(model)).toContain("result-42");
    await berth.restart();
    expect(await talk.turn("And after a restart?")).toMatchObject({ reason: "completed", notices: [] });
    expect(lastHeard(model)).toContain("result-42");
    expect(lastHeard(model)).not.toContain("A queued message");
  });
}

test("Stop ends an agent that ignores it", async ({ seed, api, berth, page }) => {
  const bot = await seed.bot();
  const scene = { bot, agent: await seed.misbehavingAgent(bot), project: await seed.project(bot) };
  const talk = new Talk(api, scene);
  await talk.send("misbehave: ignore-cancel");
  await visit(page, talk.path);
  await expect(answers(page)).toContainText("Ignoring cancel.");
  await expect.poll(() => fileIn(scene.project, "heartbeat")).toContain("child");
  const running = descendants(berth.pid).filter(({ command }) => /heartbeat|misbehaving/.test(command));
  await button(page, "Stop").click();
  await expect(page.getByText("Stopped by you.")).toBeVisible();
  expect(running.length).toBeGreaterThan(1);
  expect(survivors(running)).toEqual([]);
});
