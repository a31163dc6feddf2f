import { existsSync } from "node:fs";
import { expect, script, test, visit } from "../fixtures.ts";
import { button } from "./support/controls.ts";
import { descendants, survivors } from "./support/host.ts";
import { fill, openTab, pressAndConfirm, row } from "./support/settings.ts";
import { Talk } from "./support/talk.ts";

test("the Workspace tab shows the state, takes limits and restarts", async ({
  page,
  api,
  berth,
  seed,
  browserErrors,
}) => {
  browserErrors.allowRequest(400, "/api/save_bot_settings");
  const scene = await seed.scene("berth");
  const state = await api("workspace", { bot: scene.bot });
  await visit(page, `/bots/${scene.bot}/workspace`);
  await expect(page.getByText("bubblewrap")).toBeVisible();
  const unenforced = [state.enforces_memory, state.enforces_cpus, state.enforces_processes].filter(
    (does) => !does,
  );
  await expect(page.getByText("Not enforced", { exact: true })).toHaveCount(unenforced.length);
  await expect(page.getByRole("region", { name: "Image" })).toBeHidden();

  await fill(page, { "Memory, MiB": "12", "CPU cores": "1,5" });
  await button(page, "Save").click();
  await expect(page.getByRole("alert")).toContainText("128 to");
  await fill(page, { "Memory, MiB": "2 048" });
  await button(page, "Save").click();
  await expect(page.getByText("Saved", { exact: true })).toBeVisible();
  expect((await api("bots"))[0].settings.limits).toEqual({ memory_mib: 2048, cpus: 1.5, processes: null });

  const talk = new Talk(api, scene, { access: "no_approvals" });
  await talk.send(script({ run: "tail -f /dev/null" }, { say: "Went on." }));
  const waiting = () => descendants(berth.pid).filter(({ command }) => command.startsWith("tail -f"));
  await expect.poll(waiting).toHaveLength(1);
  await expect(page.getByText(/^Running\. Containers: \d/)).toBeVisible();
  const before = waiting();
  await pressAndConfirm(page, "Restart");
  await expect(page.getByText("Restarted")).toBeVisible();
  expect(survivors(before)).toEqual([]);
  expect(await talk.ended()).toMatchObject({ reason: "completed", text: "Went on." });
});

test("git tokens are kept, and deleting names the work that would be lost", async ({ page, api, seed }) => {
  const { bot, project } = await seed.scene("berth", { "draft.txt": "only here\n" });
  await seed.project(bot, "other", { "notes.txt": "also only here\n" });
  const dialog = page.getByRole("dialog");
  await visit(page, `/bots/${bot}/projects`);

  await button(page, "Add git token").click();
  await fill(dialog, { Host: "https://git.example.com/team/app.git", Token: "a-git-token" });
  await button(dialog, "Save").click();
  await expect(row(page, "https://git.example.com")).toBeVisible();
  expect(await api("git_tokens", { bot })).toEqual([
    { host: "https://git.example.com", user: "", token: "" },
  ]);
  await pressAndConfirm(row(page, "https://git.example.com"), "Remove");
  await expect(page.getByText("No git tokens.")).toBeVisible();

  await button(row(page, "sample"), "Remove project").click();
  await expect(dialog).toContainText("draft.txt");
  await expect(dialog).not.toContainText("notes.txt");
  await button(dialog, "Remove").click();
  await expect.poll(() => existsSync(project.path)).toBe(false);

  await openTab(page, "General");
  await button(page, "Delete bot").click();
  await expect(dialog).toContainText("notes.txt");
  await page.keyboard.press("Escape");
  expect(await api("bots")).toHaveLength(1);
});
