// In Plan no project file changes before the plan is approved, whatever is allowed or was running.
import { AGENTS, expect, script, test } from "../fixtures.ts";
import { fileIn, filesBelow } from "./support/host.ts";
import { lastHeard, Talk } from "./support/talk.ts";

const WRITER = "(while :; do echo tick >>log.txt; sleep 0.05; done) >/dev/null 2>&1 &";
/** Holds its file open, which a remount cannot take away. */
const HOLDER = "(while :; do echo tick; sleep 0.05; done) >>log.txt 2>&1 &";

for (const agent of AGENTS) {
  test(`nothing that ${agent} runs writes in Plan, and the session goes on`, async ({ seed, api, model }) => {
    const scene = await seed.scene(agent, { "a.txt": "one\n" });
    const talk = new Talk(api, scene, { access: "no_approvals" });
    /** Allows all that is asked until the turn ends or a plan is shown. */
    const allowAll = async (): Promise<void> => {
      for (;;) {
        const { state } = await talk.until(({ turn, approvals }) => !turn || approvals.length > 0);
        if (!state.turn || state.approvals[0].subject.plan) return;
        if (state.choices.access === "plan")
          await expect(talk.answer("allow_always")).rejects.toThrow("malformed");
        await talk.answer();
      }
    };

    for (const background of [WRITER, HOLDER]) {
      await talk.turn(`The word is gannet. ${script({ run: `: >log.txt; setsid sh -c '${background}'` })}`);
      await expect.poll(() => fileIn(scene.project, "log.txt")).toContain("tick");
      await talk.setAccess("plan");
      const before = filesBelow(scene.project.path);
      await talk.send(
        script({ run: "sleep 0.3; echo early >a.txt" }, { plan: "# A plan" }, { run: "echo planned >a.txt" }),
      );
      await allowAll();
      expect(filesBelow(scene.project.path)).toEqual(before);

      await talk.answer();
      await allowAll();
      expect(await talk.ended()).toMatchObject({ reason: "completed" });
      expect(fileIn(scene.project, "a.txt")).toBe("planned\n");
      expect(await talk.entries("notice")).not.toContain("session_lost");
      expect(lastHeard(model)).toContain("gannet");
      await talk.setAccess("no_approvals");
    }
  });
}
