// A kill at any moment of an operation leaves it finished or undone after the next start.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { type TestContext, test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { timed } from "../bench/measure.ts";
import { commitFiles, runGit, startGitHost, writeFiles } from "../scripted/git.ts";
import type { Json } from "../scripted/loopback.ts";
import { handOver } from "../specs/support/host.ts";
import { BINARY, removeFolder } from "../support/paths.ts";
import { berth, eventually, folder, seeded } from "./scene.ts";

const KILLS = 12;
const NAMES = Array.from({ length: 3000 }, (_, n) => `f${n}.txt`);
const filled = (text: string): Record<string, string> =>
  Object.fromEntries(NAMES.map((name) => [name, `${name} ${text}\n`]));
const textsIn = (path: string): string[] => [
  ...new Set(NAMES.map((name) => readFileSync(join(path, name), "utf8").slice(name.length).trim())),
];

interface Operation {
  prepare?: (round: number) => unknown;
  run: (round: number) => Promise<unknown>;
  kill?: () => Promise<void>;
  /** Throws while it is neither finished nor undone. Returns whether it is finished. */
  check: (round: number) => boolean | Promise<boolean>;
}

async function crash(): Promise<void> {
  await berth.server.kill();
  await berth.server.start();
  // What was interrupted is taken up in the background.
  const database = new DatabaseSync(join(berth.server.dataDir, "berth.db"), { readOnly: true });
  await eventually(() => assert.deepEqual(database.prepare("SELECT kind FROM intents").all(), []));
  database.close();
}

/** Round 0 is not killed. It shows how long the operation takes, and so when the kills can fall. */
async function killDuring(
  context: TestContext,
  { prepare, run, kill = crash, check }: Operation,
): Promise<void> {
  const random = seeded(15);
  await prepare?.(0);
  const ms = await timed(() => run(0));
  assert.ok(await eventually(() => check(0)));
  let finished = 0;
  for (let round = 1; round <= KILLS; round += 1) {
    await prepare?.(round);
    const running = run(round).then(
      () => true,
      () => false,
    );
    await setTimeout((ms * 1.1 * (round - random())) / KILLS);
    await kill();
    const wasAcknowledged = await running;
    const isFinished = await eventually(async () => {
      const isFinished = await check(round);
      assert.ok(isFinished || !wasAcknowledged, `round ${round} was acknowledged and undone`);
      return isFinished;
    });
    finished += Number(isFinished);
  }
  context.diagnostic(`${finished} of ${KILLS} were finished, in ${Math.round(ms)} ms unkilled`);
}

function fillRepository(): string {
  commitFiles(berth.scene.project.path, filled("first"));
  handOver(berth.scene.project);
  return berth.scene.project.path;
}

test("kills during a commit", async (context) => {
  const { bot, project } = berth.scene;
  const path = fillRepository();
  await berth.api("save_git_identity", { identity: { name: "Stress", email: "stress@example.test" } });
  await killDuring(context, {
    prepare: (round) => writeFiles(path, filled(`${round}`)),
    run: (round) =>
      berth.api("commit", { bot, place: { project: project.id }, paths: NAMES, message: `${round}` }),
    check(round) {
      const isFinished = runGit(path, "log", "-1", "--format=%s") === `${round}`;
      const status = runGit(path, "--no-optional-locks", "status", "--porcelain");
      assert.equal(
        status,
        isFinished
          ? ""
          : NAMES.toSorted()
              .map((name) => ` M ${name}`)
              .join("\n"),
      );
      assert.deepEqual(
        readdirSync(join(path, ".git")).filter((name) => name.endsWith(".lock")),
        [],
      );
      return isFinished;
    },
  });
});

test("kills during a rewind", async (context) => {
  const path = fillRepository();
  const scope = { from: 0 };
  let [chat, chosen] = ["", []];
  await killDuring(context, {
    async prepare() {
      writeFiles(path, filled("first"));
      chat = await berth.newChat("bench-rewrite t0");
      berth.leave(chat);
      chosen = await berth.api("preview_rewind", { chat, scope });
      assert.equal(chosen.length, NAMES.length);
    },
    run: () => berth.api("rewind", { chat, scope, chosen }),
    async check() {
      const isFinished = JSON.stringify((await berth.api("chat_page", { chat })).feed).includes("rewound");
      assert.deepEqual(textsIn(path), [isFinished ? "first" : "second"]);
      return isFinished;
    },
  });
});

test("kills while a worktree is made", async (context) => {
  const { bot, project } = berth.scene;
  const path = fillRepository();
  let id = "";
  await killDuring(context, {
    run(round) {
      id = randomUUID();
      return berth.begin(`bench-turn t${round}`, { id, worktree_branch: `round${round}` });
    },
    async check(round) {
      const chats: Json[] = await berth.api("chats", { bot, kind: null, limit: 50 });
      const worktree = chats.find((chat) => chat.id === id)?.worktree;
      const listed: Json[] = await berth.api("worktrees", { bot, project: project.id });
      assert.equal(listed.length, chats.length);
      assert.equal(runGit(path, "branch", "--list", `round${round}`) !== "", Boolean(worktree));
      if (worktree)
        assert.deepEqual(textsIn(worktree.replace("/workspace", berth.seed.workspace(bot))), ["first"]);
      return Boolean(worktree);
    },
  });
});

test("kills during a clone", async (context) => {
  const { bot } = berth.scene;
  const host = await startGitHost();
  context.after(() => host.close());
  const url = host.addRepository("large", filled("cloned"));
  const workspace = berth.seed.workspace(bot);
  const stateOf = async (round: number): Promise<Json> =>
    (await berth.api("projects", { bot })).find(({ name }: Json) => name === `round${round}`)?.state;
  await killDuring(context, {
    async run(round) {
      await berth.api("add_project", { bot, project: { name: `round${round}`, source: { git: { url } } } });
      while ((await stateOf(round)) !== "ready") await setTimeout(10);
    },
    async check(round) {
      const [state, path] = [await stateOf(round), join(workspace, `round${round}`)];
      assert.equal(state, existsSync(path) ? "ready" : undefined);
      assert.deepEqual(
        readdirSync(workspace).filter((name) => name.startsWith(".clone")),
        [],
      );
      if (state) assert.deepEqual(textsIn(path), ["cloned"]);
      return Boolean(state);
    },
  });
});

test("kills during a backup and a restore", async (context) => {
  fillRepository();
  const [shelf, target] = [join(folder, "shelf"), join(folder, "restored")];
  const file = join(shelf, "backup");
  mkdirSync(shelf);
  let kill = async (): Promise<void> => {};
  const command = async (...args: string[]): Promise<void> => {
    const child = spawn(BINARY, args, { env: berth.server.env, stdio: "ignore" });
    const ended = once(child, "exit");
    kill = async () => {
      child.kill("SIGKILL");
      await ended;
    };
    assert.equal((await ended)[0], 0);
  };
  await killDuring(context, {
    run: () => command("backup", file, "--data-dir", berth.server.dataDir, "--with-key"),
    kill: () => kill(),
    // The last whole one stays until the next is whole.
    check() {
      assert.deepEqual(readdirSync(shelf), ["backup"]);
      return execFileSync("tar", ["-tzf", file], { encoding: "utf8" }).includes(berth.scene.bot);
    },
  });
  const restore = () => command("restore", file, "--data-dir", target);
  await killDuring(context, {
    prepare: () => removeFolder(target),
    run: restore,
    kill: () => kill(),
    async check() {
      const isFinished =
        existsSync(join(target, "berth.db")) && !existsSync(join(target, "restore.unfinished"));
      if (!isFinished) await restore();
      assert.deepEqual(textsIn(join(target, "bots", berth.scene.bot, "workspace/sample")), ["first"]);
      return isFinished;
    },
  });
});

test("kills while settings are saved", async (context) => {
  const { bot, project } = berth.scene;
  const id = randomUUID();
  const address = (mark: string): string => `https://${mark}.invalid/`;
  const timing = { repeat: { cron: "0 0 1 1 *" }, time_zone: "UTC" };
  const credentials = (mark: string): object[] => [
    { variable: "KEY", address: address(mark), base_url_variable: "", secret: "s", saved: false },
  ];
  const custom = (mark: string) => ({
    name: mark,
    program: { command: mark },
    arguments: "",
    variables: [],
    credentials: credentials(mark),
  });
  const agent = await berth.api("save_custom_agent", { bot, agent: null, custom: custom("m0x") });
  // Each save puts its round's mark into several fields, which are stored in one place or in several.
  const forms: [save: string, read: string, form: (mark: string) => object][] = [
    [
      "save_bot_settings",
      "bots",
      (mark) => ({ settings: { hosts: [`${mark}.invalid`], private_hosts: [`${mark}.invalid:1`] } }),
    ],
    ["save_role", "roles", (mark) => ({ role: { id, name: mark, instructions: mark } })],
    [
      "save_git_identity",
      "git_identity",
      (mark) => ({ identity: { name: mark, email: `${mark}@example.test` } }),
    ],
    ["save_custom_agent", "agents", (mark) => ({ agent, custom: custom(mark) })],
    [
      "save_mcp_server",
      "mcp_servers",
      (mark) => ({
        server: {
          id,
          name: mark,
          enabled: false,
          transport: { http: { url: address(mark), header: "bearer", secret: "s" } },
        },
      }),
    ],
    [
      "save_schedule",
      "schedules",
      (mark) => ({ schedule: { id, name: mark, prompt: mark, project: project.id, agent: "berth", timing } }),
    ],
    [
      "save_variables",
      "variables",
      (mark) => ({ variables: ["A", "B"].map((name) => ({ name, value: mark })) }),
    ],
    [
      "save_connected_model",
      "connected_models",
      (mark) => ({
        model: {
          id,
          name: `Z${mark}`,
          base_url: address(mark),
          api_key: "k",
          model: mark,
          context_size: 9000,
        },
      }),
    ],
  ];
  for (const [save, read, form] of forms) {
    await killDuring(context, {
      run: (round) => berth.api(save, { bot, ...form(`m${round}x`) }),
      async check(round) {
        const marks = new Set(JSON.stringify(await berth.api(read, { bot })).match(/m\d+x/g));
        assert.equal(marks.size, 1, save);
        return marks.has(`m${round}x`);
      },
    });
  }
});
