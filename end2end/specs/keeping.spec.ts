// What a person typed, chose or was shown is what takes effect, and nothing else is dropped.
import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { credentialOf, expect, KEYS, reload, script, test, visit } from "../fixtures.ts";
import { commitFiles, runGit, writeFiles } from "../scripted/git.ts";
import type { Json } from "../scripted/loopback.ts";
import { button, completed, field } from "../support/composer.ts";
import { agentRow } from "./support/controls.ts";
import { fileIn, handOver } from "./support/host.ts";
import { installMcpServer } from "./support/mcp_server.ts";
import { dialog, footers, pane, treeRow } from "./support/review.ts";
import { choose, fill, pressAndConfirm, row } from "./support/settings.ts";
import { lastRequest, Talk } from "./support/talk.ts";

test("Test saves nothing, and another row's opening drops nothing", async ({
  page,
  api,
  seed,
  model,
  browserErrors,
}) => {
  browserErrors.allowRequest(502, "/api/test_agent");
  const scene = await seed.scene("codex");
  const [codex, wrong] = [agentRow(page, "Codex"), "sk-proj-a-wrong-key"];
  const key = codex.getByLabel("API key", { exact: true });
  model.reject([wrong]);
  await visit(page, `/bots/${scene.bot}/agents?agent=codex`);
  await key.fill(wrong);
  await agentRow(page, "Claude Code").getByRole("button").first().click();
  await codex.getByRole("button").first().click();
  await expect(key).toHaveValue(wrong);
  await button(codex, "Test").click();
  await expect(codex.getByRole("alert")).toContainText("rejected", { timeout: 60_000 });

  expect(await new Talk(api, scene).turn("Hello")).toMatchObject({ reason: "completed" });
  expect(credentialOf(lastRequest(model))).toBe(KEYS.codex);
});

test("two saves of different fields both hold", async ({ page, api, seed, model }) => {
  const { bot } = await seed.scene("berth");
  const settings = async () => (await api("bots"))[0].settings;
  await visit(page, `/bots/${bot}/network`);
  const hosts = page.getByLabel("Allowed hosts");
  await hosts.fill(`${await hosts.inputValue()}\ntyped.example`);
  const before = await settings();
  const allowed = { ...before, hosts: [...before.hosts, "allowed.example"] };
  await api("save_bot_settings", { bot, settings: allowed, before });
  await api("save_bot_settings", { bot, settings: { ...before, default_agent: "berth" }, before });
  await button(page, "Save").click();
  await expect.poll(settings).toMatchObject({
    default_agent: "berth",
    hosts: expect.arrayContaining(["typed.example", "allowed.example"]),
  });

  const role = { id: randomUUID(), name: "Terse", instructions: "Be terse." };
  await api("save_role", { role });
  await Promise.all([
    api("save_role", { role: { ...role, name: "Brief" }, before: role }),
    api("save_role", { role: { ...role, instructions: "Be brief." }, before: role }),
  ]);
  expect(await api("roles")).toMatchObject([{ name: "Brief", instructions: "Be brief." }]);

  await test.step("a renamed key variable keeps its secret", async () => {
    const credential = {
      variable: "OLD",
      address: model.url,
      base_url_variable: "",
      secret: "s3cret",
      saved: false,
    };
    const custom = {
      name: "Own",
      program: { command: "false" },
      arguments: "",
      variables: [],
      credentials: [credential],
    };
    const agent = await api("save_custom_agent", { bot, agent: null, custom });
    await visit(page, `/bots/${bot}/agents?agent=${agent}`);
    await agentRow(page, "Own").getByLabel("Key variable").fill("NEW");
    await button(agentRow(page, "Own"), "Save").click();
    const saved = async () =>
      (await api("agents", { bot })).find(({ id }: Json) => id === agent).custom.credentials;
    await expect.poll(saved).toMatchObject([{ variable: "NEW", saved: true }]);
  });
});

test("a schedule's times survive a look at another repeat, and a deletion names it", async ({
  page,
  api,
  seed,
}) => {
  const scene = await seed.scene("berth");
  const { bot } = scene;
  await api("save_role", { role: { id: randomUUID(), name: "Auditor", instructions: "Audit." } });
  await visit(page, `/bots/${bot}/schedules`);
  await button(page, "Add schedule").click();
  await fill(dialog(page), { Name: "Nightly", Prompt: "Look" });
  await choose(dialog(page), { Role: "Auditor", Repeat: "Cron" });
  await fill(dialog(page), { "Cron expression": "5 4 1,15 * *" });
  await choose(dialog(page), { Repeat: "Every week" });
  await choose(dialog(page), { Repeat: "Cron" });
  await expect(dialog(page).getByLabel("Cron expression")).toHaveValue("5 4 1,15 * *");
  await button(dialog(page), "Save").click();
  await expect(row(page, "Nightly")).toContainText("Next:");

  await visit(page, "/settings/roles");
  await button(row(page, "Auditor"), "Delete").click();
  await expect(dialog(page)).toContainText(/Schedules that will be paused.*Nightly/s);
  await button(dialog(page), "Delete").click();
  await expect.poll(() => api("schedules", { bot })).toMatchObject([{ schedule: { paused: true } }]);
});

test("a deleted model or MCP server is inherited by nothing", async ({ page, api, seed, model }) => {
  const scene = await seed.scene("berth");
  const talk = new Talk(api, scene);
  await talk.turn("Hello");
  await talk.call("rename_chat", { title: "On the first" });
  await seed.model({ name: "Costly", model: "costly" });
  await visit(page, "/settings/models");
  await button(row(page, "Scripted"), "Remove").click();
  await expect(dialog(page)).toContainText(/Chats that will ask for another model.*On the first/s);
  await button(dialog(page), "Remove").click();
  await expect(row(page, "Scripted")).toBeHidden();
  expect(await talk.turn("Again")).toMatchObject({ reason: "model_unavailable" });
  expect(model.requests.filter(({ body }) => body?.model === "costly")).toEqual([]);

  const { bot } = scene;
  const transport = { stdio: { command: installMcpServer(seed.workspace(bot)), variables: [] } };
  await api("save_mcp_server", {
    bot,
    server: { id: randomUUID(), name: "local", enabled: true, transport },
  });
  const calling = new Talk(api, scene);
  await calling.send(script({ tool: "mcp__local__get-env", input: {} }));
  await calling.answer("allow_always");
  await calling.ended();
  expect(await api("rules", { bot })).toHaveLength(1);
  await visit(page, `/bots/${bot}/mcp`);
  await pressAndConfirm(row(page, "local"), "Remove");
  await expect.poll(() => api("rules", { bot })).toEqual([]);
});

test("a new chat's choices are part of its draft", async ({ page, api, seed }) => {
  const { bot } = await seed.scene("claude-code");
  await seed.model();
  const large = await seed.model({ name: "Large", model: "large" });
  const pick = async (chip: RegExp, item: RegExp) => {
    await button(page, chip).click();
    await page.getByRole("menuitemradio", { name: item }).click();
  };
  await visit(page, `/bots/${bot}`);
  await field(page).fill("Only look");
  await pick(/^Agent/, /^Berth/);
  await pick(/^Model/, /^Large/);
  await pick(/^Access mode/, /^Read-only/);
  await reload(page);
  await expect(button(page, /^Access mode/)).toContainText("Read-only");
  await button(page, "Send").click();
  await completed(page, 1);
  const [{ id: chat, agent }] = await api("chats", { bot, kind: null, limit: 9 });
  expect(agent).toBe("berth");
  expect((await api("chat_page", { chat })).state.choices).toMatchObject({
    access: "read_only",
    model: large,
  });
});

test("a commit holds what was ticked and seen", async ({ page, api, seed }) => {
  const scene = await seed.scene("berth");
  const { bot, project } = scene;
  commitFiles(project.path, { "a.txt": "one\n" });
  handOver(project);
  await api("save_git_identity", { identity: { name: "Test Author", email: "author@example.test" } });
  const talk = new Talk(api, scene, { access: "no_approvals" });
  await talk.turn(script({ run: "echo two >a.txt; echo b >b.txt" }));
  const open = async () => {
    await button(footers(page).first(), "Review").click();
    await pane(page).getByRole("radio", { name: "Uncommitted" }).check();
  };
  const tick = (name: string) => pane(page).getByRole("checkbox", { name: `Include: ${name}` });
  await visit(page, talk.path);
  await open();
  await tick("b.txt").uncheck();
  await pane(page).getByLabel("Commit message").fill("Only a");
  await talk.turn(script({ run: "echo c >c.txt" }));
  await expect(tick("c.txt")).not.toBeChecked();
  await reload(page);
  await open();
  await expect(pane(page).getByLabel("Commit message")).toHaveValue("Only a");

  const place = { project: project.id };
  const shown = await talk.call("changes", { scope: "uncommitted" });
  writeFiles(project.path, { "b.txt": "never seen\n" });
  const unseen = api("commit", { bot, place, paths: ["b.txt"], message: "b", shown });
  await expect(unseen).rejects.toThrow("ChangedMeanwhile");
  await button(pane(page), "Commit (1)").click();
  await expect.poll(() => runGit(project.path, "show", "--name-only", "--format=%s")).toBe("Only a\n\na.txt");
});

test("a renamed file keeps its unsaved edit", async ({ page, seed, browserErrors }) => {
  browserErrors.allowRequest(404, "/api/read_file");
  const { bot, project } = await seed.scene("berth", { "a.txt": "one\n" });
  await visit(page, `/bots/${bot}/files`);
  await treeRow(page, "a.txt").click();
  await button(page, "Edit").click();
  await page.getByLabel("Text of the file").fill("mine\n");
  await button(page, "Rename").click();
  await dialog(page).getByLabel("Path in the project").fill("b.txt");
  await page.keyboard.press("Enter");
  await expect(treeRow(page, "b.txt")).toBeVisible();
  await expect(page.getByLabel("Text of the file")).toHaveValue("mine\n");
  await button(page, "Save").click();
  await expect.poll(() => fileIn(project, "b.txt")).toBe("mine\n");
});

test("a chat beside one at work gets a worktree, whose deletion is checked again", async ({
  page,
  api,
  seed,
  model,
  browserErrors,
}) => {
  browserErrors.allowRequest(400, "/api/remove_worktree");
  browserErrors.allowRequest(404, "/api/list_files");
  const scene = await seed.scene("berth");
  const { bot, project } = scene;
  commitFiles(project.path, { "a.txt": "one\n" });
  handOver(project);
  await seed.chat(scene, script({ hold: "first" }));
  await model.reached("first");

  await visit(page, `/bots/${bot}`);
  await expect(button(page, /^Worktree/)).toBeVisible();
  await field(page).fill(`Fix the login form\n${script({ write: "b.txt", content: "b\n" })}`);
  await button(page, "Send").click();
  await button(page, "Allow once").click();
  await completed(page, 1);
  const [{ directory, branch }] = await api("worktrees", { bot, project: project.id });
  expect(branch).toContain("fix-the-login-form");
  const folder = directory.replace("/workspace", seed.workspace(bot));
  expect([existsSync(join(folder, "b.txt")), fileIn(project, "b.txt")]).toEqual([true, undefined]);

  await visit(page, `/bots/${bot}/files`);
  await button(page, branch).click();
  await button(page, `Delete the worktree: ${branch}`).click();
  await button(dialog(page), "Delete").click();
  await expect(dialog(page)).toContainText("b.txt");
  writeFiles(folder, { "late.txt": "late\n" });
  await button(dialog(page), "Delete anyway").click();
  await expect(dialog(page)).toContainText(/late\.txt/);
  expect(existsSync(folder)).toBe(true);
  await button(dialog(page), "Delete anyway").click();
  await expect.poll(() => existsSync(folder)).toBe(false);
  model.release("first");
});
