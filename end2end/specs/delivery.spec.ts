// What the page says of a message or an approved action is what the real agents did with it.
import { expect, script, TITLE, test, visit } from "../fixtures.ts";
import type { Model } from "../scripted/model.ts";
import { ALL_AGENTS } from "../support/seed.ts";
import { answers, button } from "./support/controls.ts";
import { callSaved, crash, waitsIn } from "./support/crash.ts";
import { fileIn } from "./support/host.ts";
import { lastHeard, Talk } from "./support/talk.ts";

const timesHeard = (model: Model, words: string): number => lastHeard(model).split(words).length - 1;

for (const agent of ALL_AGENTS) {
  test(`a message that ${agent} kept after a failure shows as sent, with Retry`, async ({
    seed,
    api,
    model,
    page,
  }) => {
    const scene = await seed.scene(agent, { "a.txt": "one\n" });
    const talk = new Talk(api, scene, { access: "no_approvals" });
    await talk.turn("Hello");
    // The title is a request of its own, whose refusal would mark the key before the next message.
    if (agent !== "berth") await expect.poll(async () => (await talk.call("chat_summary")).title).toBe(TITLE);
    const { headers } = model.requests.findLast(({ method }) => method === "POST") ?? { headers: {} };
    model.reject([String(headers["x-api-key"] ?? headers.authorization).replace("Bearer ", "")]);
    const failed = await talk.turn(`A gannet.\n${script({ run: "rm a.txt" }, { say: "Removed." })}`);
    expect(failed).toMatchObject({ reason: "credential_rejected" });
    expect((await talk.state()).queue).toEqual([]);

    model.reject([]);
    await visit(page, talk.path);
    await expect(page.getByRole("log")).toContainText("A gannet.");
    if (agent !== "berth") {
      await expect(button(page, "Retry")).toBeHidden();
      await seed.agent(scene.bot, agent);
    }
    await button(page, "Retry").click();
    await expect(answers(page).getByText("Removed.", { exact: true })).toBeVisible();
    expect([fileIn(scene.project, "a.txt"), timesHeard(model, "A gannet.")]).toEqual([undefined, 1]);
  });

  test(`a message sent into ${agent}'s command reaches the model once, however the turn ends`, async ({
    seed,
    api,
    berth,
    model,
  }) => {
    test.slow();
    const scene = await seed.scene(agent);
    const endings: Record<string, (talk: Talk) => Promise<void>> = {
      stop: (talk) => talk.call("stop"),
      mode: (talk) => talk.setAccess("read_only"),
      crash: () => crash(berth),
    };
    for (const [name, end] of Object.entries(endings)) {
      const talk = new Talk(api, scene, { access: "no_approvals" });
      await talk.send(script({ run: "tail -n1 -f /dev/null" }));
      await waitsIn(berth, "tail -n1");
      // Until the agent reports something, the first message counts as unconfirmed too, and would be told again.
      await talk.until((state) => state.running_calls.length > 0);
      await callSaved(berth, talk);
      await talk.call("send_now", { message: await talk.send("Steer to starboard") });
      await end(talk);
      await talk.ended();
      await talk.turn("Where to?");
      expect.soft(timesHeard(model, "Steer to starboard"), name).toBe(1);
      expect.soft((await talk.state()).queue, name).toEqual([]);
      await talk.call("stop");
    }

    const talk = new Talk(api, scene);
    await talk.send(script({ run: "touch asked" }));
    await talk.asked();
    await talk.call("send_now", { message: await talk.send("Steer to port") });
    if ((await talk.state()).approvals.length > 0) await talk.deny();
    await talk.ended();
    await talk.turn("Where to?");
    expect(timesHeard(model, "Steer to port")).toBe(1);
  });

  test(`an action that ${agent} was allowed runs once, though the server dies in it`, async ({
    seed,
    api,
    berth,
    model,
    page,
  }) => {
    const scene = await seed.scene(agent);
    const talk = new Talk(api, scene);
    await talk.send(script({ run: "echo ran >>count; tail -n1 -f /dev/null" }, { say: "Went on." }));
    await talk.answer();
    await waitsIn(berth, "tail -n1");
    await callSaved(berth, talk);
    await crash(berth);
    expect(await talk.ended()).toMatchObject({ reason: "completed" });
    expect(fileIn(scene.project, "count")).toBe("ran\n");
    expect(lastHeard(model)).toContain("may have taken effect");
    await visit(page, talk.path);
    await expect(page.getByText(/may have run: echo ran >>count/)).toBeVisible();
  });
}

test("a queued message waits while it is edited", async ({ seed, api, model, page, newDevice }) => {
  const talk = new Talk(api, await seed.scene("berth"));
  const queue = page.getByRole("list", { name: "Queue" });
  const field = page.getByRole("textbox", { name: "Queued text" });
  const editPastTheTurn = async (hold: string) => {
    await talk.send(script({ hold }));
    await talk.send(script({ say: "Old words." }));
    await visit(page, talk.path);
    await button(queue, "Edit").click();
    await field.fill(script({ say: "New words." }));
    model.release(hold);
    await talk.ended();
    expect((await talk.state()).queue).toMatchObject([{ editors: 1 }]);
  };

  await editPastTheTurn("saved");
  await button(queue, "Save").click();
  await expect(answers(page).getByText("New words.", { exact: true })).toBeVisible();
  await talk.ended();
  expect(lastHeard(model)).not.toContain("Old words.");

  await editPastTheTurn("cancelled");
  await field.press("Escape");
  await expect(answers(page).getByText("Old words.", { exact: true })).toBeVisible();
  await talk.ended();

  await editPastTheTurn("reloaded");
  await visit(page, talk.path);
  await expect(field).toHaveValue(/New words/);

  const phone = await newDevice();
  const other = phone.getByRole("list", { name: "Queue" });
  await visit(phone, talk.path);
  await button(other, "Edit").click();
  await button(other, "Cancel").click();
  await expect.poll(async () => (await talk.state()).queue).toMatchObject([{ editors: 1 }]);
  await expect(other).toContainText("Being edited");
  await button(other, "Send now").click();
  await expect(queue).toBeHidden();
  await expect(page.getByRole("textbox", { name: "Message" })).toHaveValue(/New words/);
});

test("a queued message does not hide Retry", async ({ seed, api, model, page }) => {
  const talk = new Talk(api, await seed.scene("berth"));
  await talk.send(script({ hold: "failing" }, { fail: "quota" }));
  await model.reached("failing");
  await talk.send("And then this");
  model.release("failing");
  await visit(page, talk.path);
  await expect(page.getByRole("list", { name: "Queue" })).toContainText("Not sent");
  await expect(button(page, "Retry")).toBeVisible();
});

test("a question that is answered after a restart is told with its answer", async ({
  seed,
  api,
  berth,
  model,
}) => {
  const talk = new Talk(api, await seed.scene("claude-code"));
  await talk.send(script({ ask: "Which colour?", options: ["Red", "Blue"] }));
  const { subject } = await talk.asked();
  await callSaved(berth, talk);
  await crash(berth);
  await talk.answer({ reply: [[subject.questions.questions[0].id, ["Blue"]]] });
  await talk.ended();
  expect(lastHeard(model)).toMatch(/answered your questions: Which colour\?[^"]*Blue/);
});
