// Tokens are counted where they pass, and a budget stops the turn.
import { randomUUID } from "node:crypto";
import { expect, script, test, visit } from "../fixtures.ts";
import { button, completed } from "../support/composer.ts";
import { ALL_AGENTS } from "../support/seed.ts";
import { fill } from "./support/settings.ts";
import { Talk } from "./support/talk.ts";

/** What the scripted model reports for each request. */
const TOKENS = 1240;
const total = (tokens: Record<string, number>) => Object.values(tokens).reduce((sum, count) => sum + count);

for (const agent of ALL_AGENTS) {
  test(`${agent}'s requests are counted, its subagent's too, and stop at a budget`, async ({
    page,
    api,
    seed,
    model,
  }) => {
    const scene = await seed.scene(agent);
    const talk = new Talk(api, scene, { access: "no_approvals" });
    const uncounted = async () => {
      const made = model.requests.filter(
        ({ method, path }) => method === "POST" && !path.includes("count_tokens"),
      );
      return made.length * TOKENS - total((await api("usage", { days: 1 })).total.tokens);
    };
    await talk.turn(script({ subagent: [{ say: "Found it." }] }, { say: "Done." }));
    await expect.poll(uncounted).toBe(0);
    await talk.call("stop");

    const [{ spent }] = await api("budgets", { bot: scene.bot, scope: { chat: talk.id } });
    const budget = { tokens: total(spent.tokens) + 2 * TOKENS };
    await api("set_budget", { bot: scene.bot, scope: { chat: talk.id }, budget });
    const stopped = await talk.turn(script({ repeat: 6, step: { run: "echo {n}" } }, { say: "All six." }));
    expect(stopped.reason).toBe("budget");
    expect(stopped.tools.length).toBeLessThan(4);

    await visit(page, talk.path);
    await button(page, "Raise the budget").click();
    const own = page.getByRole("group", { name: "This chat" });
    await expect(own).toContainText("used up");
    await own.getByRole("textbox", { name: "Budget" }).fill("1 M");
    await button(own, "Save").click();
    await expect(own).toContainText("(budget 1M)");
    await page.keyboard.press("Escape");
    await button(page, "Continue").click();
    await completed(page, 2);
    await expect(page.getByRole("log")).toContainText("All six.");
  });
}

test("Usage names what has no price, and a price brings a bot's month to its end", async ({
  page,
  api,
  seed,
}) => {
  const scene = await seed.scene("berth");
  const { bot } = scene;
  const first = new Talk(api, scene);
  await first.turn("Hello");
  await visit(page, "/settings/usage");
  const row = (table: string) => page.getByRole("table", { name: table }).getByRole("row").nth(1);
  await expect(row("Model")).toContainText(/scripted.*k.*unknown/);
  await expect(row("Project")).toContainText("Test bot / sample");

  await api("set_budget", { bot, scope: { bot }, budget: { dollars: 1 } });
  expect(await first.turn("Again")).toMatchObject({ reason: "unpriced", detail: "scripted" });
  await button(page, "Price: scripted").click();
  await fill(page.getByRole("dialog"), { Input: "1 000", Output: "0,5" });
  await button(page.getByRole("dialog"), "Save").click();
  await expect(row("Bot")).toContainText(/Test bot.*\$[12]\.[24]0/);

  await first.call("delete_chat");
  expect((await new Talk(api, scene).turn("Hello")).reason).toBe("budget");
});

test("a schedule's budget holds for each of its runs", async ({ api, seed }) => {
  const { bot, agent, project } = await seed.scene("berth");
  const prompt = script({ repeat: 6, step: { run: "echo {n}" } });
  const timing = { repeat: { cron: "0 0 1 1 *" }, time_zone: "UTC" };
  const choices = { access: "no_approvals" };
  const schedule = { id: randomUUID(), name: "Night", prompt, project: project.id, agent, choices, timing };
  await api("save_schedule", { bot, schedule });
  await api("set_budget", { bot, scope: { schedule: schedule.id }, budget: { tokens: 3 * TOKENS } });
  const last = async () => (await api("schedule_runs", { bot, schedule: schedule.id }))[0];
  for (const _ of [1, 2]) {
    await api("run_schedule", { bot, schedule: schedule.id });
    await expect.poll(async () => (await last()).outcome?.reason).toBe("budget");
    expect((await Talk.existing(api, (await last()).chat).ended()).tools.length).toBeGreaterThan(0);
  }
});
