import { randomUUID } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ADMIN, test as base, expect, KEYS, PLAIN_ANSWER, script, visit } from "../fixtures.ts";
import { commitFiles } from "../scripted/git.ts";
import { CommandLine } from "../support/command.ts";
import { handOver } from "./support/host.ts";

const test = base.extend<{ cli: CommandLine }>({
  cli: async ({ berth }, use) => {
    const cli = new CommandLine(berth, await berth.createToken(ADMIN.name));
    await use(cli);
    cli.endAll();
  },
});

const RUN = ["run", "test BOT"];
const failure = (code: number, words: string) => ({ code, stderr: expect.stringContaining(words) });

test("the documented commands work on a fresh server", async ({ cli, model, api }, testInfo) => {
  const bot = await cli.ok(["bot", "create", "Helper"]);
  expect(await cli.ok(["bot", "list"])).toBe(`${bot}\tHelper`);
  expect(await cli.run(["run", "helper", "Hi"])).toMatchObject(failure(1, "no agent that is ready"));

  const agent = ["agent", "set", "helper", "codex", "--api-key-stdin", "--base-url", `${model.url}/v1`];
  await cli.ok(agent, `${KEYS.codex}\r\n`);
  const write = script({ write: "a.txt", content: "by Codex\n" }, { say: "Written." });
  expect(await cli.ok(["run", "helper", "--access", "no-approvals", write])).toBe("Written.");
  expect(await cli.ok(["exec", "helper", "--", "cat", "/workspace/main/a.txt"])).toBe("by Codex");

  const connect = ["model", "add", "Local", "--base-url", `${model.url}/v1`, "--model", "scripted"];
  await cli.ok([...connect, "--api-key-stdin", "--reasoning-levels", "low,high"], "sk-local\n");
  expect(await api("connected_models")).toMatchObject([
    { name: "Local", has_api_key: true, context_size: 32768, efforts: ["low", "high"] },
  ]);
  const local = ["run", bot, "--agent", "berth", "--model", "LOCAL", "--project", "Main"];
  expect(await cli.ok([...local, "--reasoning", "low"], "From a pipe, привет")).toBe(PLAIN_ANSWER);
  expect(model.requests.at(-1)?.body).toMatchObject({ reasoning_effort: "low" });
  expect(JSON.stringify(model.requests.at(-1))).toContain("From a pipe, привет");

  const file = testInfo.outputPath("мои notes.txt");
  writeFileSync(file, "attached words");
  const held = script({ say: "Begun." }, { hold: "detached" });
  const chat = await cli.ok([...local, "--detach", "--attach", file, "-"], held);
  await model.reached("detached");
  expect(JSON.stringify(model.requests.at(-1))).toContain("notes.txt");
  await cli.ok(["stop", chat]);
  expect(await cli.ok(["show", chat])).toMatch(/- Attached: мои notes.txt[\s\S]*\*Stopped: by user\*$/);
  expect(JSON.parse(await cli.ok(["show", chat, "--json"]))).toMatchObject({ format: 1, chat: { id: chat } });

  await cli.ok([...agent, "--model", "own-id"], KEYS.codex);
  expect(await api("agents", { bot })).toContainEqual(expect.objectContaining({ model: "own-id" }));
  await cli.ok(["project", "add", "helper", "second"]);
  for (const [args, code, words] of [
    [["run", "nobody", "Hi"], 1, `Choose from:\n  Helper (${bot})`],
    [["run", "helper", "Hi"], 1, "Choose a project with --project:\n  main"],
    [["run", "helper", "--project", "main", "--model", "other", "Hi"], 1, "Choose from:\n  Local"],
    [[...local, "--attach", `${file}.gone`, "Hi"], 1, "notes.txt.gone cannot be attached"],
    [[...local, "--access", "all", "Hi"], 2, "no-approvals"],
    [local, 1, "Message cannot be empty."],
    [["bot", "create", "HELPER"], 1, "That name is taken."],
    [["show", randomUUID()], 1, "This does not exist"],
    [[...local, script({ fail: 401 })], 3, "The provider rejected the credential"],
    [[...local, "--max-wait", "8s", script({ fail: 500 })], 3, "Waiting for the model service to recover"],
    [[...local, "--max-wait", "0", script({ fail: 429 })], 3, "limit did not reset"],
    [[...local, "--max-wait", "5", "Hi"], 2, "with its unit"],
    [["fork", chat, "--turn", "9"], 1, "not part of the conversation"],
  ] as const) {
    expect(await cli.run([...args]), args.join(" ")).toMatchObject(failure(code, words));
  }
  await cli.ok([...connect.with(2, "Other"), "--protocol", "messages"]);
  expect(await api("connected_models")).toContainEqual(expect.objectContaining({ protocol: "messages" }));
  expect(await cli.run(["bot", "list"], "", { BERTH_TOKEN: "wrong" })).toMatchObject(
    failure(1, "does not accept BERTH_TOKEN"),
  );
  await cli.ok([
    "exec",
    bot,
    "--",
    "sh",
    "-c",
    "cd /workspace/main; git -c user.name=n -c user.email=n@example.test commit -q --allow-empty -m first",
  ]);
  expect(await cli.ok(["show", await cli.ok(["fork", chat])])).toContain("notes.txt");
  expect(await cli.ok(["usage"])).toMatch(/^Total .* tokens {2}unknown\n[\s\S]*\n {2}Helper \/ main /);
  expect(JSON.parse(await cli.ok(["usage", "--json", "--days", "2"])).days).toHaveLength(2);
  expect(await cli.ok(["completions", "bash"])).toContain("--detach");
});

test("exec carries input, both outputs and the exit code", async ({ cli, seed }) => {
  const bot = await seed.bot();
  const exec = (line: string): string[] => ["exec", bot, "--", "sh", "-c", line];
  const input = "строка\n".repeat(100_000);
  expect(await cli.run(exec("cat; echo oops >&2; exit 7"), input)).toEqual({
    code: 7,
    stdout: input,
    stderr: "oops\n",
  });
  expect(await cli.run(exec("head -1"), input.repeat(10))).toMatchObject({ code: 0, stdout: "строка\n" });
  expect(await cli.run(["exec", "nobody", "--", "true"])).toMatchObject({ code: 125 });
  expect((await cli.run(["exec", bot, "--", "no-such-program"])).code).not.toBe(0);

  const endless = cli.start(exec("yes"));
  await endless.shows("y\n");
  endless.process.stdout.destroy();
  expect(await endless.ended).toMatchObject({ code: 141, stderr: "" });
});

test("run follows its own message, and Ctrl-C stops only that", async ({ cli, seed, model, api }) => {
  const { project } = await seed.scene("berth");
  const first = cli.start([...RUN, script({ say: "First " }, { hold: "first" }, { say: "done." })]);
  await first.shows("First");
  const again = [...RUN, "--chat", await first.chat()];
  const second = cli.start([...again, script({ say: "Second \u001b[2Jclean\u001b]0;title\u0007." })]);
  const third = cli.start([...again, "Never mind"]);
  await second.shows("The chat is busy");
  await third.shows("The chat is busy");
  third.process.kill("SIGINT");
  expect(await third.ended).toMatchObject({ code: 130, stdout: "" });
  model.release("first");
  expect(await first.ended).toMatchObject({ code: 0, stdout: "First done.\n" });
  expect(await second.ended).toMatchObject({ code: 0, stdout: "Second clean.\n" });

  const stopped = cli.start([...again, script({ say: "Working " }, { hold: "forever" })]);
  await stopped.shows("Working");
  const behind = cli.start([...again, "Later"]);
  await behind.shows("The chat is busy");
  stopped.process.kill("SIGINT");
  expect(await stopped.ended).toMatchObject(failure(130, "Stopped by you."));
  expect(await behind.ended).toMatchObject(failure(3, "waits for Send now"));

  const asking = cli.start([...RUN, script({ run: "touch allowed" })]);
  await asking.shows("Waiting for your answer at http");
  const chat = await asking.chat();
  const [{ id }] = (await api("chat_page", { chat })).state.approvals;
  await api("answer", { chat, approval: id, answer: "allow_once" });
  expect(await asking.ended).toMatchObject({ code: 0, stdout: "Done.\n" });
  expect(existsSync(join(project.path, "allowed"))).toBe(true);
});

test("--json has each event once across a killed server", async ({ cli, seed, model, berth }) => {
  await seed.scene("berth");
  const run = cli.start([...RUN, "--json", script({ count: 50 }, { hold: "cut" }, { say: "End." })]);
  await run.shows('50 "');
  await berth.kill();
  await run.shows("No connection");
  expect(await cli.run(["bot", "list"])).toMatchObject(failure(1, "cannot be reached"));
  model.release("cut");
  await berth.start();

  const { code, stdout } = await run.ended;
  const printed = stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  const chat = await run.chat();
  const { events } = JSON.parse(await cli.ok(["show", chat, "--json"]));
  expect(code).toBe(0);
  const stored = events.slice(0, printed.length);
  expect(printed).toMatchObject(stored.map(({ seq, event }) => ({ chat, seq, event })));
  expect(printed.map(({ event }) => event)).toContainEqual({ notice: "interrupted" });
  expect(printed.at(-1).event).toEqual({ turn_ended: { reason: "completed" } });
});

test("on a terminal, approvals, plans and questions are asked", async ({ cli, seed }) => {
  const { project } = await seed.scene("berth");
  const run = cli.onTerminal([...RUN, script({ run: "touch denied #\u001b[2K" }, { echo: true })]);
  await run.shows("$ touch denied #\\u{1b}[2K");
  await run.answer("Allow?", "no Not that file");
  await run.shows("(denied)");
  await run.ended;
  expect(existsSync(join(project.path, "denied"))).toBe(false);

  const chat = cli.onTerminal(["chat", "test bot"]);
  await chat.answer("> ", script({ write: "a.txt", content: "approved\n" }));
  await chat.shows("+approved");
  await chat.answer("Allow?", "perhaps");
  await chat.answer("Allow?", "Y");
  await chat.shows("Done.");
  expect(readFileSync(join(project.path, "a.txt"), "utf8")).toBe("approved\n");

  await chat.answer("> ", script({ ask: "Which colour?", options: ["Red", "Green"] }, { echo: true }));
  await chat.shows("2. Green");
  await chat.answer("/skip: ", "2");
  await chat.shows("Green");
  await chat.answer("> ", "/mode plan");
  await chat.shows("Mode: plan");
  await chat.answer("> ", script({ plan: "Paint it" }, { say: "Painting " }, { hold: "paint" }));
  await chat.answer("Approve?", "y");
  await chat.shows("Painting");
  chat.process.stdin.write("\u0003");
  await chat.shows("Stopped by you.");
  await chat.answer("> ", "/quit");
  expect((await chat.ended).code).toBe(0);
});

test("/reasoning and the composer share each model's level", async ({ cli, seed, page, model }) => {
  const { bot } = await seed.scene("berth");
  await seed.model({ name: "Deep", efforts: ["low", "medium", "high"] });
  await visit(page, `/bots/${bot}`);
  await page.getByRole("button", { name: /^Model/ }).click();
  await page.getByRole("menuitemradio", { name: "Deep" }).click();
  const menu = page.getByRole("button", { name: /^Reasoning/ });
  await expect(menu).toContainText(/medium/i);

  const chat = cli.onTerminal(["chat", bot]);
  await chat.answer("> ", "/reasoning");
  await chat.shows("Scripted has no reasoning levels.");
  await chat.answer("> ", "/model deep");
  await chat.answer("> ", "/reasoning HIGH");
  await expect(menu).toContainText(/high/i);

  await menu.click();
  await page.getByRole("menuitemradio", { name: "low" }).click();
  await expect
    .poll(() => cli.ok(["chat", bot, "--model", "deep"], "/reasoning\n"))
    .toMatch(/^Reasoning: low\n/i);
  await chat.answer("> ", "Hello");
  await chat.shows(PLAIN_ANSWER);
  expect(model.requests.at(-1)?.body).toMatchObject({ reasoning_effort: "low" });

  await chat.answer("> ", "/reasoning extreme");
  await chat.shows("There is no level “extreme”");
  await chat.answer("> ", "/reasoning medium");
  await chat.shows("Reasoning: ");
  await visit(page, `/bots/${bot}`);
  await page.getByRole("button", { name: /^Model/ }).click();
  await page.getByRole("menuitemradio", { name: "Deep" }).click();
  await expect(menu).toContainText(/medium/i);
});

test.describe("below a sub-path", () => {
  test.use({ settings: { BERTH_BASE_PATH: "/tools/berth" } });

  test("calls and sockets follow BERTH_URL", async ({ cli, berth, model }) => {
    cli.env.BERTH_URL = ` ${new URL(berth.url).origin}/tools/berth/\n`;
    await cli.ok(["bot", "create", "helper"]);
    await cli.ok(["model", "add", "Local", "--base-url", model.url, "--model", "scripted"]);
    expect(await cli.run(["run", "helper", "Hi"])).toMatchObject({
      code: 0,
      stdout: `${PLAIN_ANSWER}\n`,
      stderr: expect.stringContaining("/tools/berth/chats/"),
    });
    expect(await cli.ok(["exec", "helper", "--", "pwd"])).toBe("/workspace");
  });
});

test("run shares the project's folder unless it is given --worktree", async ({ cli, seed, model }) => {
  const scene = await seed.scene("berth");
  commitFiles(scene.project.path, { "a.txt": "one\n" });
  handOver(scene.project);
  await seed.chat(scene, script({ hold: "busy" }));
  await model.reached("busy");
  const where = [
    ...RUN,
    "--access",
    "no-approvals",
    `Look around ${script({ run: "pwd; git branch --show-current" }, { echo: true })}`,
  ];
  expect(await cli.ok(where)).toContain("/workspace/sample");
  expect(await cli.ok([...where, "--worktree"])).toMatch(/\/workspace\/\.worktrees\/\S+\s+\S*look-around/);
  model.release("busy");
});
