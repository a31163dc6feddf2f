// Work goes on after the server is killed, and idle agents make way.
import { join } from "node:path";
import { AGENTS, expect, script, test, visit } from "../fixtures.ts";
import { removeFolder } from "../support/paths.ts";
import { ALL_AGENTS } from "../support/seed.ts";
import { answers, button } from "./support/controls.ts";
import { callSaved, crash, waitsIn } from "./support/crash.ts";
import { fileIn } from "./support/host.ts";
import { lastHeard, Talk } from "./support/talk.ts";

for (const agent of ALL_AGENTS) {
  test(`a turn of ${agent} goes on once after kill -9`, async ({ seed, api, berth, model, page }) => {
    const scene = await seed.scene(agent);
    const talk = new Talk(api, scene, { access: "no_approvals" });
    await talk.send(
      script(
        { run: "echo once >>count; echo result-$((6*7))" },
        { run: "[ -e waited ] || { touch waited; tail -n1 -f /dev/null; }" },
        { say: "Went on." },
      ),
    );
    await talk.send(script({ say: "From the queue." }));
    await visit(page, talk.path);
    await waitsIn(berth, "tail -n1");
    await callSaved(berth, talk);
    await crash(berth);
    await expect(page.getByText("The server restarted during this turn.")).toBeVisible();
    await expect(answers(page).getByText("Went on.", { exact: true })).toBeVisible();
    await expect(answers(page).getByText("From the queue.", { exact: true })).toBeVisible();
    await talk.ended();
    expect(await talk.entries("notice")).toEqual(["interrupted"]);
    expect((await talk.entries("tool")).filter(({ call }) => call.status === "running")).toEqual([]);
    expect(fileIn(scene.project, "count")).toBe("once\n");
    expect(lastHeard(model)).toContain("result-42");

    await talk.send(script({ say: "Holding. " }, { hold: "forever" }));
    await model.reached("forever");
    await crash(berth);
    await talk.until(({ turn }) => turn.interrupted);
    await crash(berth);
    expect(await talk.ended()).toMatchObject({ reason: "interrupted" });
    await expect(page.getByText("The server stopped twice")).toBeVisible();
  });

  test(`${agent}'s pending approval survives, and a stopped turn stays stopped`, async ({
    seed,
    api,
    berth,
    page,
  }) => {
    const scene = await seed.scene(agent);
    const talk = new Talk(api, scene);
    await talk.send(
      script({ run: "echo ran >>count" }, { write: "a.txt", content: "one\n" }, { run: "touch other" }),
    );
    const pending = await talk.asked();
    await callSaved(berth, talk);
    await crash(berth);
    expect(await talk.asked()).toEqual(pending);
    await visit(page, talk.path);
    await button(page, "Allow once").click();
    await talk.until(({ approvals }) => approvals[0]?.id !== pending.id);
    expect((await talk.asked()).subject.action.call.paths).toEqual(["a.txt"]);
    await callSaved(berth, talk);
    await berth.restart();
    await talk.answer();
    expect((await talk.asked()).subject.action.call.command).toBe("touch other");
    expect([fileIn(scene.project, "count"), fileIn(scene.project, "a.txt")]).toEqual(["ran\n", "one\n"]);

    await talk.call("stop");
    await crash(berth);
    expect(await talk.state()).toMatchObject({
      turn: null,
      last_stop: "by_user",
      approvals: [],
      agent_live: false,
    });
  });
}

test.describe(() => {
  test.use({ settings: { BERTH_AGENT_IDLE_LIMIT: "1" } });

  for (const agent of ALL_AGENTS) {
    test(`an idle ${agent} ends unless it has background work`, async ({ seed, api, berth, model }) => {
      const scene = await seed.scene(agent);
      const talk = new Talk(api, scene);
      const work = "sleep 4; echo finished >work";
      await talk.send(
        script({ run: `setsid sh -c '${work}' >/dev/null 2>&1 & sleep 0.2` }, { say: "The word is gannet." }),
      );
      await talk.asked();
      await talk.until(({ agent_live }) => !agent_live);
      await talk.setAccess("no_approvals");
      expect(await talk.ended()).toMatchObject({ reason: "completed" });
      expect(lastHeard(model)).not.toMatch(/user denied this|tool use was rejected|rejected by user/);
      await talk.until(({ agent_live }) => !agent_live);
      expect(fileIn(scene.project, "work")).toBe("finished\n");

      if (!AGENTS.some((each) => each === agent)) return;
      removeFolder(
        join(
          berth.dataDir,
          "bots",
          scene.bot,
          "private/sessions",
          talk.id,
          agent === "codex" ? ".codex/sessions" : ".claude/projects",
        ),
      );
      expect(await talk.turn(script({ say: "Still here." }))).toMatchObject({
        reason: "completed",
        notices: ["session_lost"],
      });
      expect(lastHeard(model)).toMatch(/<earlier_conversation>.*gannet/);
    });
  }
});

test.describe(() => {
  test.use({ settings: { BERTH_MAX_LIVE_AGENTS: "1" } });

  test("a turn above the cap waits visibly, and an idle agent makes way", async ({ seed, api, page }) => {
    const bot = await seed.bot();
    const scene = { bot, agent: await seed.misbehavingAgent(bot), project: await seed.project(bot) };
    const [busy, waiting] = [new Talk(api, scene), new Talk(api, scene)];
    await busy.send("misbehave: silence");
    await busy.until(({ turn }) => turn.phase === "answering");
    await waiting.send("Hello");
    await visit(page, waiting.path);
    await expect(page.getByText("Waiting for another agent to finish…")).toBeVisible();
    await busy.call("stop");
    expect(await waiting.ended()).toMatchObject({ reason: "completed" });
    expect(await busy.turn("Again")).toMatchObject({ reason: "completed" });
    expect(await waiting.state()).toMatchObject({ agent_live: false });
  });
});
