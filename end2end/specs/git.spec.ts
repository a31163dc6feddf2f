// Git tokens, an agent's pushes, branches and worktrees.
import { randomBytes } from "node:crypto";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, script, visit } from "../fixtures.ts";
import { commitFiles, GIT_TOKEN, runGit, writeFiles } from "../scripted/git.ts";
import { button, completed, send } from "../support/composer.ts";
import { handOver } from "./support/host.ts";
import { dialog, footers, test, textOf, treeRow } from "./support/review.ts";

const PUSHING_AGENT = `
while IFS= read -r frame; do
  case $frame in *session/prompt*) git push origin HEAD:refs/heads/unasked >&2 </dev/null ;; esac
  printf '%s\\n' "$frame"
done | node /workspace/.misbehaving.mts
`;

test("the token stays out of the workspace, and serves git's own requests only", async ({
  page,
  berth,
  seed,
  privateGit,
  clonePrivate,
}) => {
  const bot = await seed.bot();
  await seed.model();
  const project = await clonePrivate(bot, { "a.txt": "one\n" });
  const repository = `${privateGit.url}/site.git`;
  const commands = [
    "git fetch; echo fetch=$?",
    'header=$(git config --get-urlmatch http.extraHeader "$(git remote get-url origin)")',
    ...["/api/user", "/site.git/info/refs?as=api", "/site.git/git-upload-pack"].map(
      (path) => `curl -s -o /dev/null -w 'status=%{http_code}\\n' -H "$header" '${privateGit.url}${path}'`,
    ),
    "env; git config --list",
  ];
  writeFiles(project.path, { "look.sh": commands.join("\n") });
  privateGit.authorized.length = 0;
  const task = script({ run: "sh look.sh >seen 2>&1" });
  await visit(page, `/chats/${await seed.chat({ bot, agent: "berth", project }, task, "no_approvals")}`);
  await completed(page, 1);

  expect(textOf(project, "seen")).toMatch(/^fetch=0\n(status=40[13]\n){3}/);
  expect(textOf(project, "seen")).toContain(repository);
  expect(new Set(privateGit.authorized)).toEqual(
    new Set(["GET /site.git/info/refs?service=git-upload-pack", "POST /site.git/git-upload-pack"]),
  );
  const forms = [GIT_TOKEN, Buffer.from(`x-access-token:${GIT_TOKEN}`).toString("base64")];
  const files = readdirSync(join(berth.dataDir, "bots"), { recursive: true, withFileTypes: true });
  const paths = files.filter((file) => file.isFile()).map((file) => join(file.parentPath, file.name));
  expect(paths.filter((path) => forms.some((form) => readFileSync(path).includes(form)))).toEqual([]);
});

test("an agent's push follows the access mode", async ({ page, api, seed, privateGit, clonePrivate }) => {
  const bot = await seed.bot();
  await seed.model();
  const project = await clonePrivate(bot, { "a.txt": "one\n" });
  writeFileSync(join(project.path, "large.bin"), randomBytes(6 << 20));
  commitFiles(project.path, {});
  handOver(project);
  const push = async (access: "ask" | "no_approvals" | "plan", branch: string, agent = "berth") => {
    // Approving a command that does not show its push approves no push.
    const task = script({ run: `git -c alias.up=push up origin HEAD:refs/heads/${branch}` }, { echo: true });
    await visit(page, `/chats/${await seed.chat({ bot, agent, project }, task, access)}`);
  };
  const branches = () => privateGit.git("site", "branch", "--format=%(refname:short)").split("\n");

  // In Read-only a well-behaved agent never gets as far as the push, so this one does not ask.
  const agent = await seed.misbehavingAgent(bot);
  writeFiles(seed.workspace(bot), { ".pushing.sh": PUSHING_AGENT });
  const custom = {
    name: "Pushing",
    program: { command: "sh" },
    arguments: "/workspace/.pushing.sh",
    variables: [],
    credentials: [],
  };
  await api("save_custom_agent", { bot, agent, custom });
  const refusal = /Refused by the access mode\s*http\S+site\.git/;
  await visit(page, `/chats/${await seed.chat({ bot, agent, project }, "Look around", "read_only")}`);
  await expect(page.locator(".feed")).toContainText(refusal);
  await push("plan", "planned", await seed.agent(bot, "claude-code"));
  await button(page, "Allow once").click();
  await expect(page.locator(".feed")).toContainText(refusal);

  for (const [branch, answer] of [
    ["denied", "Deny"],
    ["approved", "Allow once"],
  ] as const) {
    await push("ask", branch);
    await button(page, "Allow once").click();
    await expect(page.getByText("The agent wants to push")).toBeVisible();
    await expect(page.getByText(`refs/heads/${branch}`, { exact: true })).toBeVisible();
    expect(branches()).toEqual(["main"]);
    await button(page, answer).click();
    await completed(page, 1);
  }
  await push("no_approvals", "unasked");
  await completed(page, 1);
  expect(branches()).toEqual(["approved", "main", "unasked"]);
  expect(privateGit.git("site", "cat-file", "-s", "approved:large.bin")).toBe(`${6 << 20}`);
});

test("chats work in parallel in worktrees, and deleting names unsaved work", async ({
  page,
  api,
  seed,
  model,
  browserErrors,
}) => {
  browserErrors.allowRequest(400, "/api/switch_branch", "/api/remove_worktree");
  browserErrors.allowRequest(404, "/api/read_file", "/api/list_files");
  const scene = await seed.scene("berth");
  const { bot, project } = scene;
  commitFiles(project.path, { "a.txt": "one\n" });
  handOver(project);
  const head = () => runGit(project.path, "branch", "--show-current");
  const choose = async (current: string, item: string) => {
    await button(page, current).click();
    await page.getByRole("menu").getByText(item, { exact: true }).click();
  };

  await visit(page, `/bots/${bot}`);
  await choose(`Branch: ${head()}`, "New branch");
  await dialog(page).getByLabel("Branch name").fill("no spaces");
  await page.keyboard.press("Enter");
  await expect(dialog(page)).toContainText("Git does not accept that branch name");
  await dialog(page).getByLabel("Branch name").fill(" правка/1 ");
  await page.keyboard.press("Enter");
  await expect(button(page, "Branch: правка/1")).toBeVisible();
  await choose("Branch: правка/1", "main");
  await expect.poll(head).toBe("main");

  await choose("Branch: main", "Own worktree");
  await dialog(page).getByLabel("Branch name").fill("apart");
  await button(dialog(page), "Use a worktree").click();
  await send(page, script({ hold: "apart" }, { write: "a.txt", content: "apart\n" }));
  await model.reached("apart");
  await seed.chat(scene, script({ write: "a.txt", content: "shared\n" }, { hold: "shared" }), "no_approvals");
  await model.reached("shared");
  const place = { project: project.id };
  await expect(api("switch_branch", { bot, place, name: "правка/1", create: false })).rejects.toThrow(/409/);
  model.release("apart");
  await button(page, "Allow once").click();
  await expect(footers(page)).toContainText("a.txt");
  await expect(footers(page)).not.toContainText("may not be the agent’s");
  model.release("shared");
  expect(textOf(project, "a.txt")).toBe("shared\n");
  await choose("Worktree: apart", "main");
  await expect(dialog(page)).toContainText("Another worktree has this branch open");
  const chat = new URL(page.url()).pathname;

  await visit(page, `/bots/${bot}/general`);
  await button(page, "Delete bot").click();
  await expect(dialog(page).locator(".unsaved-folder")).toContainText([
    "Unpushed commits",
    "Uncommitted files: a.txt",
  ]);

  await visit(page, `/bots/${bot}/files`);
  await button(page, "apart").click();
  await treeRow(page, "a.txt").click();
  await expect(page.locator(".code-line")).toHaveText("1apart");
  const [{ directory }] = await api("worktrees", { bot, project: project.id });
  const folder = directory.replace("/workspace", seed.workspace(bot));
  await button(page, "Delete the worktree: apart").click();
  await button(dialog(page), "Delete").click();
  await expect(dialog(page)).toContainText("Uncommitted files: a.txt");
  expect(existsSync(folder)).toBe(true);
  await button(dialog(page), "Delete anyway").click();
  await expect(button(page, "apart")).toBeHidden();
  expect(existsSync(folder)).toBe(false);

  await visit(page, chat);
  await expect(button(page, "Branch: main")).toBeVisible();
});
