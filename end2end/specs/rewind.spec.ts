// A rewind takes back what the agent did, and nothing of anyone else's.
import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { ADMIN, AGENTS, expect, script, visit } from "../fixtures.ts";
import { commitFiles, runGit, writeFiles } from "../scripted/git.ts";
import { CommandLine } from "../support/command.ts";
import { button } from "../support/composer.ts";
import { crash } from "./support/crash.ts";
import { fileIn, filesBelow, handOver } from "./support/host.ts";
import { dialog, footers, previewRewind, test } from "./support/review.ts";
import { preview, rewind, WHOLE_CHAT } from "./support/rewinding.ts";
import { Talk } from "./support/talk.ts";

const FREE = { access: "no_approvals" };
const GIT = "git -c user.name=n -c user.email=n@example.test";

for (const agent of [...AGENTS, "berth"] as const) {
  test(`what a person does while ${agent} waits, or between turns, is not its work`, async ({
    seed,
    api,
    clonePrivate,
    privateGit,
  }) => {
    const { bot } = await seed.scene(agent);
    const project = await clonePrivate(bot, { "a.txt": "one\n", "b.txt": "one\n" });
    await api("save_git_identity", { identity: { name: "Test Author", email: "author@example.test" } });
    const place = { project: project.id };
    const save = async (path: string, text: string) => {
      const { version } = (await api("read_file", { bot, place, path })).Text;
      await api("save_file", { bot, place, path, text, version });
    };
    const talk = new Talk(api, { bot, agent, project });
    await talk.send(script({ run: "echo agent >first.txt" }, { run: "echo agent >second.txt" }));
    await talk.answer();
    await talk.asked();
    await save("a.txt", "edited\n");
    privateGit.commit("site", { "pulled.txt": "a colleague's\n" });
    await api("pull", { bot, place });
    await talk.answer();
    await talk.ended();
    await save("b.txt", "between\n");
    await talk.send(script({ run: "echo agent >third.txt" }));
    await talk.answer();
    await talk.ended();

    const own = ["first.txt", "second.txt", "third.txt"];
    expect((await talk.call("changes", { scope: "chat" })).map(({ path }) => path)).toEqual(own);
    expect(await rewind(talk)).toEqual(own);
    expect(readdirSync(project.path).sort()).toEqual([".git", "a.txt", "b.txt", "pulled.txt"]);
    expect([fileIn(project, "a.txt"), fileIn(project, "b.txt")]).toEqual(["edited\n", "between\n"]);
  });
}

test("the agent's pull stays, and the preview says what it leaves", async ({
  page,
  seed,
  api,
  clonePrivate,
  privateGit,
}) => {
  const { bot, agent } = await seed.scene("berth");
  const files = { "a.txt": "one\n", "b.txt": "one\n", ".gitignore": ".env\nnode_modules\n" };
  const project = await clonePrivate(bot, files);
  writeFiles(project.path, { ".env": "KEY=mine\n", "node_modules/x/index.js": "1\n" });
  chmodSync(join(project.path, ".env"), 0o600);
  handOver(project);
  privateGit.commit("site", { "b.txt": "a colleague's\n", "c.txt": "new\n" });
  const talk = new Talk(api, { bot, agent, project }, FREE);
  await talk.turn(script({ run: "git pull -q && echo two >a.txt && rm .env && echo KEY= >.env; rm -rf ~" }));

  await visit(page, talk.path);
  await expect(footers(page)).toContainText(".env");
  await expect(footers(page)).not.toContainText("b.txt");
  await previewRewind(page, 0);
  await expect(dialog(page)).toContainText("The folder has moved from commit");
  await expect(dialog(page)).toContainText(/not covered.*node_modules/s);
  await button(dialog(page), /^Rewind/).click();
  await expect(dialog(page)).toBeHidden();
  expect(["a.txt", "b.txt", "c.txt", ".env"].map((name) => fileIn(project, name))).toEqual([
    "one\n",
    "a colleague's\n",
    "new\n",
    "KEY=mine\n",
  ]);
  expect(statSync(join(project.path, ".env")).mode & 0o777).toBe(0o600);
});

test("a project whose folder is gone comes back from the page", async ({ page, seed, api }) => {
  const files = { "a.txt": "one\n", "src/b.txt": "two\n" };
  const scene = await seed.scene("berth", files);
  const talk = new Talk(api, scene, FREE);
  const { tools } = await talk.turn(
    script({ run: "ls /var/berth/snapshots; rm -rf /workspace/sample ~/.local" }),
  );
  expect(tools[0].output).toContain("No such file");
  expect(existsSync(scene.project.path)).toBe(false);

  await visit(page, talk.path);
  await previewRewind(page, 0);
  await button(dialog(page), /^Rewind/).click();
  await expect(dialog(page)).toBeHidden();
  expect(filesBelow(scene.project.path)).toEqual(files);
  expect(await talk.turn(script({ run: "cat a.txt" }))).toMatchObject({ tools: [{ output: "one\n" }] });
});

test("background work belongs to its turn", async ({ seed, api }) => {
  const scene = await seed.scene("claude-code");
  const talk = new Talk(api, scene, FREE);
  const gate = join(seed.workspace(scene.bot), "gate");
  const late = "until [ -e ../gate ]; do sleep 0.1; done; echo late >late.txt";
  await talk.turn(script({ run: `(${late}) >/dev/null 2>&1 &` }));
  writeFiles(gate, {});
  await expect.poll(() => fileIn(scene.project, "late.txt")).toBe("late\n");
  await talk.turn(script({ run: "echo next >next.txt" }));
  const turns = () => talk.call("turn_changes", { from: 0 });
  await expect
    .poll(async () => (await turns()).map(({ files }) => files.map(({ path }) => path)))
    .toEqual([["late.txt"], ["next.txt"]]);
});

test("a turn that changed 20,000 files is rewound", async ({ seed, api }) => {
  test.slow();
  const scene = await seed.scene("berth");
  const talk = new Talk(api, scene, FREE);
  await talk.turn(
    script({ run: "mkdir generated && seq -f generated/a-rather-long-name-%g.txt 20000 | xargs touch" }),
  );
  expect(await rewind(talk)).toHaveLength(20_000);
  expect(readdirSync(scene.project.path)).toEqual([".git"]);
});

const ROUNDS = 3;
const STEPS = 14;
const SHARED = ["a.txt", "b.txt", "c.txt"];

test("after random work, git and kills, the default ticks lose no line of anyone else's", async ({
  berth,
  seed,
  api,
  model,
}) => {
  test.slow();
  const { bot, agent } = await seed.scene("berth");
  let state = 20_270;
  const below = (limit: number): number => {
    state = (state * 48_271) % 2_147_483_647;
    return state % limit;
  };
  let takenBack = 0;

  for (let round = 0; round < ROUNDS; round += 1) {
    const project = await seed.project(bot, `round${round}`);
    const spacious = Array.from({ length: 30 }, (_, line) => `base ${line}\n`).join("");
    commitFiles(project.path, Object.fromEntries(SHARED.map((name) => [name, spacious])));
    handOver(project);
    const remote = { ...project, path: join(project.path, `../remote${round}`) };
    execFileSync("cp", ["-a", project.path, remote.path]);
    const place = { project: project.id };
    const chats = {
      mine: new Talk(api, { bot, agent, project }, FREE),
      other: new Talk(api, { bot, agent, project }, FREE),
    };
    const story: string[] = [];
    let count = 0;

    /** Each edit adds a line that names its author. */
    const edit = (who: string): string => {
      const line = `${who} ${++count}`;
      return below(3) === 0
        ? `echo '${line}' >${who}${count}.txt`
        : `sed -i '${1 + below(30)}i ${line}' ${SHARED[below(3)]}`;
    };
    const byPerson = async (): Promise<void> => {
      const path = SHARED[below(3)];
      const { version } = (await api("read_file", { bot, place, path })).Text;
      const lines = (fileIn(project, path) ?? "").split("\n");
      lines.splice(below(30), 0, `person ${++count}`);
      await api("save_file", { bot, place, path, text: lines.join("\n"), version });
    };
    const gitWork = (): string => {
      commitFiles(remote.path, { [`colleague${++count}.txt`]: `colleague ${count}\n` });
      handOver(remote);
      const branch = `b${count}`;
      const commit = `git add -A && ${GIT} commit -qm work`;
      return [
        `${GIT} pull -q --no-rebase --no-edit ../remote${round} main`,
        `${commit}; ${GIT} pull -q --rebase ../remote${round} main`,
        `git switch -qc ${branch}; ${commit}`,
        `${GIT} stash -q && git stash pop -q`,
      ][below(4)];
    };
    const meanwhile: Record<string, () => Promise<unknown>> = {
      person: byPerson,
      other: () => chats.other.turn(script({ run: edit("other") })),
      kill: () => crash(berth),
    };
    const anyone = () => Object.keys(meanwhile)[below(5) % 3];

    await chats.mine.turn(script({ run: edit("mine") }));
    for (let step = 0; step < STEPS; step += 1) {
      const [kind, name, hold] = [below(4), anyone(), `${round}-${step}`];
      if (kind === 0) {
        story.push(name);
        await meanwhile[name]();
      } else if (kind === 1) {
        const run = [edit("mine"), gitWork(), edit("mine")].slice(below(2), 2 + below(2)).join("; ");
        story.push(run);
        await chats.mine.turn(script({ run }));
      } else {
        const [first, second] = [edit("mine"), edit("mine")];
        story.push(`${first} | ${name} | ${second}`);
        await chats.mine.send(script({ run: first }, { hold }, { run: second }));
        await model.reached(hold);
        await meanwhile[name]();
        model.release(hold);
        await chats.mine.ended();
      }
    }

    const lines = (pattern: RegExp): string[] =>
      Object.entries(filesBelow(project.path))
        .filter(([path]) => !path.startsWith(".git/"))
        .flatMap(([path, text]) =>
          text.split("\n").flatMap((line) => (pattern.test(line) ? [`${path}: ${line}`] : [])),
        );
    const [others, mine] = [lines(/^(?!mine)./), lines(/^mine/)];
    const told = `round ${round}:\n${story.join("\n")}\n${JSON.stringify(await preview(chats.mine, WHOLE_CHAT))}`;
    await rewind(chats.mine);
    expect(lines(/^(?!mine)./), told).toEqual(others);
    takenBack += mine.length - lines(/^mine/).length;
  }
  // A rewind that ticked nothing would lose nothing either.
  expect(takenBack).toBeGreaterThan(3 * ROUNDS);
});

test("a command that runs in a terminal from before the turn casts doubt", async ({ berth, seed, api }) => {
  const scene = await seed.scene("berth");
  const cli = new CommandLine(berth, await berth.createToken(ADMIN.name));
  const command = cli.start([
    "exec",
    scene.bot,
    "--",
    "sh",
    "-c",
    "echo waits; read _; echo mine >sample/mine.txt",
  ]);
  await command.shows("waits");
  const talk = new Talk(api, scene, FREE);
  await talk.turn(script({ run: "touch alone.txt" }));
  expect(await preview(talk)).toEqual({ "alone.txt": "Clean" });
  await talk.send(script({ run: "touch begun; until [ -e mine.txt ]; do sleep 0.1; done" }));
  await expect.poll(() => fileIn(scene.project, "begun")).toBe("");
  command.process.stdin.end("\n");
  await talk.ended();
  await command.ended;
  expect((await preview(talk))["mine.txt"]).toMatchObject({ Unattributed: { doubt: "person" } });
});

test("the agent's own branch is its work, a squashed one is doubted, and losses are named", async ({
  seed,
  api,
}) => {
  const scene = await seed.scene("berth");
  const { path } = scene.project;
  commitFiles(path, { ".gitignore": "*.db\n" });
  runGit(path, "switch", "-c", "theirs");
  commitFiles(path, { "theirs.txt": "a colleague's\n" });
  runGit(path, "switch", "main");
  writeFiles(path, { "dev.db": "x".repeat(2 << 20) });
  handOver(scene.project);
  const after = async (run: string): Promise<Talk> => {
    const talk = new Talk(api, scene, FREE);
    await talk.turn(script({ run }));
    return talk;
  };
  const own = `git switch -c t; echo t >t.txt; git add .; ${GIT} commit -m t; git switch main; git merge t`;
  expect(await preview(await after(own))).toEqual({ "t.txt": "Clean" });
  const squash = await after(`${GIT} merge --squash theirs; ${GIT} commit -m squashed; touch own.txt`);
  expect(await preview(squash)).toMatchObject({
    "own.txt": "Clean",
    "theirs.txt": { Unattributed: { doubt: "git" } },
  });
  const notes = await (await after("rm dev.db")).call("rewind_notes", { scope: WHOLE_CHAT });
  expect(notes.uncovered).toEqual(["dev.db"]);
});
