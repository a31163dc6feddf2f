// An outage or a limit is a wait.
import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, script, test, visit } from "../fixtures.ts";
import { button, completed, PNG, send } from "../support/composer.ts";
import { ALL_AGENTS } from "../support/seed.ts";
import { crash } from "./support/crash.ts";
import { lastHeard, Talk } from "./support/talk.ts";

const HOUR = 3_600_000;

for (const agent of ALL_AGENTS) {
  test(`${agent} gets a scheduled task through a bad night`, async ({ api, berth, seed, model }) => {
    test.setTimeout(240_000);
    const { bot, project } = await seed.scene(agent, { status: "building\n" });
    // The model sees `after-1` only in a result.
    const step = (n: number) => ({ run: `echo ${n} >> ran; echo after-$((${n}))` });
    const prompt = script(
      step(1),
      step(2),
      { run: "echo 3 >> ran; until [ -e enough ]; do sleep 0.2; done; echo built >> ran", background: true },
      { repeat: 10, step: { run: "sleep 1.2; cat status" } },
      { run: "touch enough; until grep -q built ran; do sleep 0.2; done" },
    );
    const timing = { repeat: { cron: "0 0 1 1 *" }, time_zone: "UTC" };
    const choices = { access: "no_approvals" };
    const schedule = { id: randomUUID(), name: "Night", prompt, project: project.id, agent, choices, timing };
    model.trouble((body) => (body.includes("after-1") ? "overloaded" : undefined));
    await api("save_schedule", { bot, schedule });
    await api("run_schedule", { bot, schedule: schedule.id });
    const run = async () => (await api("schedule_runs", { bot, schedule: schedule.id }))[0];
    await expect.poll(async () => (await run()).chat).toBeTruthy();
    const talk = Talk.existing(api, (await run()).chat);
    await talk.until((state) => state.turn);

    expect((await talk.waits()).cause.reason).toBe("overloaded");
    model.trouble(() => "reset");
    await talk.until((state) => state.turn.phase.waiting?.cause.reason === "network");

    let limitUntil: number | undefined;
    model.trouble((body) => {
      if (!body.includes("after-2")) return undefined;
      limitUntil ??= Date.now() + 15_000;
      return Date.now() < limitUntil ? { limitUntil } : undefined;
    });
    await talk.call("retry_now");
    await talk.until((state) => state.turn.phase.waiting?.cause.resets_at && !state.agent_live);
    await crash(berth);

    expect((await talk.ended()).reason).toBe("completed");
    expect(readFileSync(join(project.path, "ran"), "utf8")).toBe("1\n2\n3\nbuilt\n");
    await expect.poll(async () => (await run()).outcome).toEqual({ reason: "completed" });
  });
}

test("a wait says what it is for, and can be cut short or given to another agent", async ({
  page,
  api,
  seed,
  model,
}) => {
  const scene = await seed.scene("claude-code");
  await seed.model({ takes_images: true });
  const talk = new Talk(api, scene, { access: "no_approvals" });
  const wait = page.getByRole("group", { name: "Waiting for the provider" });

  model.trouble(() => "overloaded");
  await talk.send(script({ say: "Back again." }));
  await visit(page, talk.path);
  await expect(wait).toContainText(/Anthropic is overloaded; trying again in \d+ s/, { timeout: 60_000 });
  await button(wait, "Stop").click();
  expect((await talk.ended()).reason).toBe("by_user");

  model.trouble((body) => (body.includes('"scripted"') ? undefined : { limitUntil: Date.now() + 3 * HOUR }));
  await page
    .getByRole("group", { name: "Composer" })
    .locator("input[type=file]")
    .setInputFiles({ name: "dot.png", mimeType: "image/png", buffer: Buffer.from(PNG, "base64") });
  await send(page, "Remember the word quince.");
  await expect(wait).toContainText(/limit is reached; the chat goes on by itself on .*\d:\d\d/, {
    timeout: 60_000,
  });
  await talk.until((state) => !state.agent_live);
  const asked = model.requests.length;
  await button(wait, "Retry now").click();
  await expect.poll(() => model.requests.length).toBeGreaterThan(asked);
  await talk.waits();

  await button(wait, "Continue with").click();
  await page.getByRole("menuitem", { name: "Berth" }).click();
  await completed(page, 1);
  await expect(page.getByText("The provider’s limit was reached")).toHaveCount(1);
  await expect(page.getByText("Berth takes over")).toBeVisible();
  await expect(button(page, "Agent: Berth")).toBeVisible();
  expect(lastHeard(model)).toMatch(/quince.*\/attachments\/[^"]*dot\.png/);
  expect(lastHeard(model)).toContain(PNG);
  expect(await talk.call("chat_summary")).toMatchObject({ agent: "berth", kind: "chat" });
});

test("a long limit is told to a person who is elsewhere", async ({ page, api, seed, model }) => {
  const scene = await seed.scene("berth");
  const talk = new Talk(api, scene);
  await talk.turn("Hello");
  await visit(page, `/bots/${scene.bot}`);
  // The new name shows that the page's socket is open.
  await talk.call("rename_chat", { title: "Night" });
  await expect(page.getByRole("list", { name: "Chats" })).toContainText("Night");
  model.trouble(() => ({ limitUntil: Date.now() + HOUR }));
  await talk.send("Go on");
  await expect(page.getByRole("region", { name: "Notifications" })).toContainText(
    "Waiting for a limit to reset",
  );
});

test("a subscription's meter shows its reset, and warns before it runs out", async ({
  page,
  api,
  seed,
  model,
}) => {
  const scene = await seed.scene("claude-code");
  const form = { mode: "oauth", secret: "sk-ant-oat01-scripted-token", base_url: "" };
  await api("save_agent_setup", { bot: scene.bot, agent: scene.agent, form });
  const [talk, resetsAt] = [new Talk(api, scene), Date.now() + HOUR];
  model.meter({ percent: 40, resetsAt });
  await talk.turn("Hello");
  await visit(page, talk.path);
  await button(page, /^Context: /).click();
  await expect(page.getByRole("group", { name: "5-hour limit" })).toContainText(/40% used, resets .*\d:\d\d/);
  await expect(page.getByRole("group", { name: "This chat" })).toContainText("subscription");
  await page.keyboard.press("Escape");

  model.meter({ percent: 93, resetsAt });
  await talk.turn("Again");
  await expect(page.getByText(/5-hour limit: 93% used, resets/)).toBeVisible();
});
