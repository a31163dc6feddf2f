// Agents and connections that fail.
import type { WebSocketRoute } from "@playwright/test";
import { expect, script, test, visit } from "../fixtures.ts";
import { answers } from "./support/controls.ts";
import { Talk } from "./support/talk.ts";

test.describe(() => {
  test.use({ settings: { BERTH_AGENT_START_LIMIT: "8" } });

  test("a failing agent gets a clear entry and harms no other chat", async ({ seed, api, model, page }) => {
    const scene = await seed.scene("berth");
    const bystander = new Talk(api, scene);
    await bystander.send(script({ say: "Before " }, { hold: "bystander" }, { say: "and after." }));
    const talkTo = async (flags: string) =>
      new Talk(api, { ...scene, agent: await seed.misbehavingAgent(scene.bot, flags) });

    const starts = {
      "--mute": { reason: "unresponsive", detail: expect.stringContaining("will not answer") },
      "--garbage": { reason: "unresponsive", detail: expect.stringContaining("not JSON") },
      "--crash": { reason: "crashed", detail: expect.stringContaining("the scripted agent crashed") },
      "--huge-frame": { reason: "garbled" },
    };
    const failing: [Talk, object][] = [];
    for (const [flags, stop] of Object.entries(starts)) {
      const talk = await talkTo(flags);
      await talk.send("Hello");
      failing.push([talk, stop]);
    }
    for (const [talk, stop] of failing) {
      expect.soft(await talk.ended()).toMatchObject(stop);
      expect.soft((await talk.state()).queue).toMatchObject([{ message: { text: "Hello" }, held: true }]);
    }

    const talk = await talkTo("");
    expect((await talk.turn("misbehave: unknown")).text).toContain("refused with -32601");
    expect(await talk.turn("misbehave: garbage")).toMatchObject({ text: "Said after the garbage." });
    await talk.send("misbehave: permissions");
    const { state } = await talk.until((state) => state.approvals.length === 30);
    expect(state.approvals).toMatchObject(
      Array.from({ length: 30 }, (_, n) => ({
        subject: { action: { call: { command: `touch file-${n + 1}` } } },
      })),
    );
    const first = await talk.asked();
    await talk.deny();
    await expect(talk.call("answer", { approval: first.id, answer: "allow_once" })).rejects.toThrow(
      "already_answered",
    );
    await talk.setAccess("no_approvals");
    expect((await talk.ended()).text.match(/allow_once/g)).toHaveLength(29);
    expect(await talk.turn("misbehave: huge-frame")).toMatchObject({ reason: "garbled" });
    expect(await talk.turn("misbehave: crash")).toMatchObject({ reason: "crashed", text: "About to crash." });
    await visit(page, talk.path);
    await expect(page.getByRole("log")).toContainText("The agent crashed");
    await expect(page.getByRole("log")).toContainText("fatal: the scripted agent crashed");

    model.release("bystander");
    expect(await bystander.ended()).toMatchObject({ reason: "completed", text: "Before and after." });
  });
});

test("a level that is no longer offered is asked for again", async ({ seed, api }) => {
  const bot = await seed.bot();
  const scene = { bot, agent: await seed.misbehavingAgent(bot), project: await seed.project(bot) };
  const talk = new Talk(api, scene, { effort: "high" });
  expect((await talk.turn("One")).text).toMatch(/^Heard at large\/high: .*One$/s);
  await talk.call("set_model", { model: "plain" });
  expect((await talk.turn("Two")).text).toContain("plain/");
  await talk.call("set_model", { model: "large" });
  await talk.turn("misbehave: drop-level");
  expect(await talk.turn("Kept")).toMatchObject({ reason: "effort_unavailable", text: "" });
  const { models } = await api("catalog", { bot, agent: scene.agent });
  expect(models[0].efforts).toMatchObject([{ id: "low" }, { id: "medium" }]);
  await talk.call("set_effort", { effort: "medium" });
  expect((await talk.ended()).text).toBe("Heard at large/medium: Kept");

  const remembering = new Talk(api, scene, { starting_effort: "gone" });
  expect((await remembering.turn("New")).text).toMatch(/^Heard at large\/medium: .*New$/s);

  await talk.turn("misbehave: drop-level-silently medium");
  expect(await talk.turn("Kept too")).toMatchObject({ reason: "effort_unavailable", text: "" });
  expect((await api("catalog", { bot, agent: scene.agent })).models[0].efforts).toMatchObject([
    { id: "low" },
  ]);
});

test("a viewer that is cut off during 500 numbers gets each once", async ({ seed, api, model, page }) => {
  let online = true;
  const sockets: WebSocketRoute[] = [];
  await page.routeWebSocket(/\/socket/, (socket) => {
    if (online) sockets.push(socket.connectToServer(), socket);
    else socket.close();
  });
  const talk = new Talk(api, await seed.scene("claude-code"));
  await talk.send(
    script(
      { count: 150 },
      { hold: "cut" },
      { count: 150, from: 151 },
      { hold: "back" },
      { count: 200, from: 301 },
    ),
  );
  await visit(page, talk.path);
  await expect(answers(page)).toContainText("149 150");
  model.release("cut");
  online = false;
  await Promise.all(sockets.map((socket) => socket.close()));
  await model.reached("back");
  online = true;
  model.release("back");
  await expect(page.locator(".turn-end")).toHaveCount(1);
  await expect(answers(page).locator("p").first()).toHaveText(
    Array.from({ length: 500 }, (_, n) => n + 1).join(" "),
  );
});
