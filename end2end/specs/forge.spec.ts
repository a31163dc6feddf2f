// Submodules, Git LFS and SSH-style addresses, against a real Gitea over HTTPS.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, script, visit } from "../fixtures.ts";
import { commitFiles, runGit } from "../scripted/git.ts";
import { startGitea } from "../support/gitea.ts";
import { fileIn, filesBelow } from "./support/host.ts";
import { test, useChannel } from "./support/online.ts";
import { row } from "./support/settings.ts";
import { Talk } from "./support/talk.ts";

const PUBLISH = `
publish() { git add -A; git commit -qm "$1"; git push -q "https://forge.test/team/$1.git" main; cd ~; }
for name in inner lib site; do git init -q $name; done
cd inner; git lfs track '*.bin'; echo inner >inner.bin; publish inner
cd lib; echo one >lib.txt; git submodule -q add https://forge.test/team/inner.git inner; publish lib
cd site; git lfs track '*.bin'; echo first >a.bin; git submodule -q add git@forge.test:team/lib.git lib; publish site
`;

test("submodules and Git LFS work in clone, worktree, pull and push", async ({
  api,
  berth,
  seed,
  internet,
  after,
  page,
}) => {
  test.slow();
  const gitea = await startGitea(internet, ["inner", "lib", "site", "broken"]);
  after(() => gitea.close());
  await gitea.shell(PUBLISH);
  const bot = await seed.bot();
  await seed.model();
  await useChannel(api, bot);
  await api("save_git_token", { bot, token: { host: "forge.test", token: gitea.token } });
  await api("save_git_identity", { identity: { name: "Admin", email: "admin@example.test" } });
  const url = "https://team@forge.test/team/site.git";
  const { id } = await api("add_project", { bot, project: { name: "", source: { git: { url } } } });
  const listed = async () => (await api("projects", { bot }))[0];
  await expect.poll(async () => (await listed()).state, { timeout: 120_000 }).toBe("ready");
  expect(await listed()).toMatchObject({ incomplete: null });
  const project = { id, name: "site", path: join(seed.workspace(bot), "site") };
  const place = { project: id };
  const contents = (...paths: string[]) => paths.map((path) => fileIn(project, path));
  expect(contents("a.bin", "lib/lib.txt", "lib/inner/inner.bin")).toEqual(["first\n", "one\n", "inner\n"]);
  expect((await api("git_status", { bot, place })).uncommitted).toEqual([]);

  await gitea.shell(`
    cd lib; echo two >lib.txt; git commit -qam two; git push -q https://forge.test/team/lib.git main
    cd ../site; git -C lib pull -q; echo second >a.bin; git commit -qam second; git push -q https://forge.test/team/site.git main`);
  await api("pull", { bot, place });
  expect(contents("a.bin", "lib/lib.txt")).toEqual(["second\n", "two\n"]);

  const scene = { bot, agent: "berth", project };
  const side = new Talk(api, scene, { access: "no_approvals" }, { worktree_branch: "side" });
  const { text } = await side.turn(
    script({ run: "cat a.bin lib/lib.txt lib/inner/inner.bin; echo page >b.bin" }, { echo: true }),
  );
  expect(text).toContain("second\ntwo\ninner");
  const worktree = { project: id, worktree: (await side.call("chat_summary")).worktree };
  await api("commit", { bot, place: worktree, paths: ["b.bin"], message: "From the page" });
  await api("push", { bot, place: worktree });

  const talk = new Talk(api, scene);
  const work =
    "git remote set-url origin git@forge.test:team/site.git && echo agent >c.bin && git add . && git commit -qm mine";
  // The command does not show that it pushes, so the gateway asks.
  const push = "GIT_TRACE=1 GIT_CURL_VERBOSE=1 LFS_DEBUG_HTTP=1 git -c alias.up=push up";
  await talk.send(script({ run: `${work} && ${push} >../trace 2>&1` }));
  await talk.answer();
  expect(await talk.answer()).toMatchObject({ push: { lfs_files: 1, updates: [] } });
  expect(await talk.answer()).toMatchObject({ push: { updates: [{ name: "refs/heads/main" }] } });
  await talk.ended();
  const fresh =
    "git clone -q git@forge.test:team/site.git fresh; cd fresh; cat c.bin; git log -1 --format=%an; git switch -q side; cat b.bin";
  expect(await gitea.shell(fresh)).toBe("agent\nAdmin\npage");
  const kept = ["workspace", "home"]
    .flatMap((name) => Object.values(filesBelow(join(berth.dataDir, "bots", bot, name))))
    .join();
  expect(kept).not.toContain(gitea.token);
  expect(readFileSync(join(seed.workspace(bot), "trace"), "utf8")).not.toMatch(/Bearer \w/);

  await talk.setAccess("no_approvals");
  await talk.turn(
    script({ run: "git -C lib commit -q --allow-empty -m local && git commit -qam 'Move lib'" }),
  );
  await expect(api("push", { bot, place })).rejects.toThrow(/UnpushedSubmodules.*lib/);

  await gitea.shell(`git init -q broken; cd broken; git submodule -q add git@forge.test:team/lib.git lib
    git config -f .gitmodules submodule.lib.url ../gone.git; git commit -qam broken; git push -q https://forge.test/team/broken.git main`);
  await api("add_project", {
    bot,
    project: { name: "", source: { git: { url: "git@forge.test:team/broken.git" } } },
  });
  await visit(page, `/bots/${bot}/projects`);
  await expect(row(page, "broken")).toContainText(/submodules or Git LFS files are missing.*gone\.git/s);
});

test("an agent's git reaches an SSH address of a host that Berth has never heard of", async ({
  api,
  seed,
  git,
  internet,
}) => {
  git.addRepository("open", { "a.txt": "one\n" });
  internet.host("other.test", git.url);
  const scene = await seed.scene("berth");
  const talk = new Talk(api, scene, { access: "no_approvals" });
  await talk.send(script({ run: "git clone -q git@other.test:open.git" }));
  expect(await talk.answer()).toEqual({ host: { host: "other.test", port: 443 } });
  await talk.ended();
  expect(fileIn(scene.project, "open/a.txt")).toBe("one\n");
});

test("a part or a worktree of a repository names the folder to attach", async ({
  api,
  seed,
  scratch,
  page,
}) => {
  const bot = await seed.bot();
  const repository = join(scratch, "monorepo");
  commitFiles(repository, { "packages/web/a.txt": "" });
  runGit(repository, "worktree", "add", "../linked");
  if (process.getuid?.() === 0) execFileSync("chown", ["-R", "1234:1234", scratch]);
  for (const folder of [join(repository, "packages/web"), join(scratch, "linked")]) {
    const { id, name } = await api("add_project", {
      bot,
      project: { name: "", source: { host: { folder } } },
    });
    await expect(api("git_status", { bot, place: { project: id } })).rejects.toThrow(`"${repository}"`);
    await visit(page, `/bots/${bot}/projects`);
    await expect(row(page, name)).toContainText(`Attach this folder instead:${repository}`);
  }
});
