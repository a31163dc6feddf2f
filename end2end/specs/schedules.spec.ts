import { expect, script, test, visit } from "../fixtures.ts";
import { answers, button } from "./support/controls.ts";
import { choose, fill, pressAndConfirm, row } from "./support/settings.ts";

test.use({ timezoneId: "Asia/Tokyo" });

test("a schedule is made, run, paused, changed and removed on its tab", async ({
  page,
  api,
  seed,
  model,
  browserErrors,
}) => {
  browserErrors.allowRequest(400, "/api/preview_runs", "/api/save_schedule");
  browserErrors.allowRequest(409, "/api/run_schedule");
  const { bot } = await seed.scene("berth");
  const project = await seed.project(bot, "second");
  const large = await seed.model({ name: "Large", model: "large", efforts: ["low", "high"] });
  const role = { id: crypto.randomUUID(), name: "Auditor", instructions: "Look for outdated packages." };
  await api("save_role", { role });
  const [dialog, weekly] = [page.getByRole("dialog"), row(page, "Weekly check")];
  const previewed = dialog.getByRole("list", { name: "Next runs" }).getByRole("listitem");
  const runs = weekly.getByRole("group", { name: "History" }).getByRole("listitem");
  const saved = async () => (await api("schedules", { bot }))[0].schedule;
  await visit(page, `/bots/${bot}/schedules`);

  await button(page, "Add schedule").click();
  await expect(dialog.getByLabel("Time zone")).toHaveValue("Asia/Tokyo");
  await fill(dialog, { Name: "Weekly check", Prompt: script({ hold: "run" }, { say: "All is current." }) });
  await choose(dialog, {
    Project: "second",
    Model: "Large",
    Reasoning: "Low",
    Role: "Auditor",
    "Access mode": "Read-only",
    Repeat: "Cron",
  });
  await fill(dialog, { "Cron expression": "every day" });
  await expect(dialog.getByRole("alert")).toContainText("five fields");
  await choose(dialog, { Repeat: "Every week", "Day of the week": "Sunday" });
  await fill(dialog, { Time: "07:30" });
  await expect(previewed).toHaveText(Array(5).fill(/^Sun, .* 07:30$/));
  await button(dialog, "Save").click();
  await expect(weekly).toContainText(/Every week, Sunday, 07:30 · Asia\/Tokyo.*Next: .* 7:30/);
  await button(weekly, "Pause").click();
  await expect(weekly).toContainText("Paused");
  expect(await saved()).toMatchObject({
    project: project.id,
    agent: "berth",
    role: role.id,
    choices: { access: "read_only", model: large, effort: "low" },
    timing: { repeat: { cron: "30 7 * * 7" }, time_zone: "Asia/Tokyo" },
  });

  await button(weekly, "Run now").click();
  await model.reached("run");
  await expect(runs).toHaveText([/Running/]);
  await button(weekly, "Run now").click();
  await expect(weekly.getByRole("alert")).toContainText("still working");
  model.release("run");
  await expect(runs).toHaveText([/Done/]);
  expect(model.requests.at(-1)?.body).toMatchObject({ model: "large", reasoning_effort: "low" });
  expect(JSON.stringify(model.requests)).toContain(role.instructions);

  const before = await saved();
  const prompt = script({ say: "Half an" }, { fail: "output_limit" });
  await button(weekly, "Edit").click();
  await expect(dialog.getByRole("combobox", { name: "Day of the week" })).toHaveValue("7");
  await dialog.getByRole("textbox", { name: "Prompt" }).fill(prompt);
  await button(dialog, "Save").click();
  await expect(dialog).toBeHidden();
  expect(await saved()).toEqual({ ...before, prompt });
  await button(weekly, "Run now").click();
  await expect(runs).toHaveText([/Failed.*output limit/, /Done/]);

  await runs.last().getByRole("link", { name: "Open chat" }).click();
  await expect(answers(page).getByText("All is current.")).toBeVisible();
  await page.goBack();

  await button(weekly, "Resume").click();
  await expect(weekly).toContainText("Next:");
  await button(weekly, "Edit").click();
  await choose(dialog, { Repeat: "Once" });
  await fill(dialog, { "Date and time": "2020-01-01T09:00" });
  await expect(dialog.getByRole("alert")).toContainText("That time has passed.");
  await fill(dialog, { "Date and time": "2099-03-01T09:00", "Time zone": "Europe/Berlin" });
  await expect(previewed).toHaveText([/Mar 1, 2099.* 09:00/]);
  await button(dialog, "Save").click();
  await expect(weekly).toContainText(/Next: Mar 1, 2099.* 5:00\sPM/);

  await pressAndConfirm(weekly, "Remove");
  await expect(page.getByText("No schedules yet")).toBeVisible();
});

test("a run that falls due while the server is down is made up, once", async ({ api, berth, seed }) => {
  const { bot, agent, project } = await seed.scene("berth");
  const due = Date.now() + 5000;
  const timing = { repeat: { once: new Date(due).toISOString().slice(0, 19) }, time_zone: "UTC" };
  const schedule = {
    id: crypto.randomUUID(),
    name: "Missed",
    prompt: "Hello",
    project: project.id,
    agent,
    timing,
  };
  const runs = () => api("schedule_runs", { bot, schedule: schedule.id });
  await api("save_schedule", { bot, schedule });
  await berth.kill();
  await expect.poll(Date.now).toBeGreaterThan(due);

  await berth.start();
  await expect.poll(runs).toMatchObject([{ outcome: { reason: "completed" } }]);
  await berth.restart();
  expect(await api("schedules", { bot })).toMatchObject([{ next_at: null }]);
  expect(await runs()).toHaveLength(1);
});
