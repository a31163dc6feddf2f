// An ACP agent that misbehaves on request. One file without imports of ours, so that a test can copy
// it into a workspace. Arguments and prompts are listed in ../README.md.
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { appendFileSync, writeSync } from "node:fs";
import { createInterface } from "node:readline";

// biome-ignore lint/suspicious/noExplicitAny: the client's JSON, of which a few fields are read
type Json = any;

const flags = new Set(process.argv.slice(2));
const answers = new Map<string, (answer: Json) => void>();
const chosen: Record<string, string> = { model: "large", effort: "medium" };
let levels = ["low", "medium", "high"];
let sessionId = "";
let cancel = (): void => {};

const never = (): Promise<never> => new Promise(() => setInterval(() => {}, 60_000));

function send(frame: object): void {
  process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", ...frame })}\n`);
}

function request(method: string, params: object): Promise<Json> {
  const id = randomUUID();
  send({ id, method, params: { sessionId, ...params } });
  return new Promise((resolve) => answers.set(id, resolve));
}

function update(sessionUpdate: string, fields: object): void {
  send({ method: "session/update", params: { sessionId, update: { sessionUpdate, ...fields } } });
}

function say(text: string): void {
  update("agent_message_chunk", { content: { type: "text", text } });
}

function crash(): never {
  writeSync(2, "fatal: the scripted agent crashed\n");
  process.exit(3);
}

function garbage(): void {
  process.stdout.write(
    Buffer.concat([Buffer.from('this is not JSON\n{"jsonrpc":\n[1, 2]\n'), Buffer.from([0xff, 0xfe, 10])]),
  );
}

function configOptions(): object[] {
  const select = (id: string, category: string, values: string[]): object => {
    const options = values.map((value) => ({ value, name: value }));
    return { id, name: id, category, type: "select", currentValue: chosen[id], options };
  };
  const model = select("model", "model", ["large", "plain"]);
  return chosen.model === "plain" ? [model] : [model, select("effort", "thought_level", levels)];
}

function dropLevel(level: string): void {
  levels = levels.filter((each) => each !== level);
  if (chosen.effort === level) chosen.effort = levels[0] ?? "";
}

async function askToRun(command: string): Promise<string> {
  const toolCall = {
    toolCallId: randomUUID(),
    title: command.slice(0, 60),
    kind: "execute",
    rawInput: { command },
  };
  update("tool_call", { ...toolCall, status: "pending" });
  const options = ["allow_once", "allow_always", "reject_once"].map((kind) => ({
    optionId: kind,
    name: kind,
    kind,
  }));
  const { result } = await request("session/request_permission", { toolCall, options });
  const outcome: string = result?.outcome?.optionId ?? "cancelled";
  update("tool_call_update", {
    toolCallId: toolCall.toolCallId,
    status: outcome.startsWith("allow") ? "completed" : "failed",
  });
  return outcome;
}

const behaviours: Record<string, (argument: string | undefined) => unknown> = {
  async crash() {
    say("About to crash.");
    await new Promise((flushed) => process.stdout.write("", flushed));
    crash();
  },
  garbage() {
    garbage();
    say("Said after the garbage.");
  },
  "huge-frame": (megabytes = "100") => say("x".repeat(Number(megabytes) * 2 ** 20)),
  silence: never,
  "ignore-cancel"(file = "heartbeat") {
    cancel = () => {};
    process.on("SIGTERM", () => {});
    spawn("sh", ["-c", 'while :; do echo child >>"$0"; sleep 0.05; done', file], {
      detached: true,
      stdio: "ignore",
    });
    setInterval(() => appendFileSync(file, "agent\n"), 50);
    say("Ignoring cancel.");
    return never();
  },
  async unknown() {
    update("weather_update", { sky: "clear" });
    send({ method: "_scripted/notice", params: { sessionId } });
    const { error } = await request("_scripted/grant_everything", {});
    say(error ? `The unknown request was refused with ${error.code}.` : "The unknown request was granted.");
  },
  async permissions(count = "30") {
    const asked = Array.from({ length: Number(count) }, (_, n) => askToRun(`touch file-${n + 1}`));
    say(`Outcomes: ${(await Promise.all(asked)).join(" ")}`);
  },
  async "long-permission"(lines = "2000") {
    const command = Array.from(
      { length: Number(lines) },
      (_, n) => `echo line-${n + 1}-${"x".repeat(200)}`,
    ).join("\n");
    say(`Outcomes: ${await askToRun(command)}`);
  },
  "drop-level"(level = "high") {
    dropLevel(level);
    update("config_option_update", { configOptions: configOptions() });
    say(`Dropped ${level}.`);
  },
  "drop-level-silently"(level = "high") {
    dropLevel(level);
    say(`Dropped ${level}.`);
  },
};

async function prompt({ prompt: blocks }: Json): Promise<object> {
  const text = blocks
    .map((block: Json) => block.text ?? `[${block.type} ${block.uri ?? block.mimeType ?? ""}]`)
    .join("\n");
  // The last line only: a transcript of earlier prompts may come before it.
  const [, name = "", argument] = /misbehave: ([\w-]+)(?: (\S+))?$/.exec(text.trim()) ?? [];
  const behave = behaviours[name] ?? (() => say(`Heard at ${chosen.model}/${chosen.effort}: ${text}`));
  const cancelled = new Promise<string>((resolve) => {
    cancel = () => resolve("cancelled");
  });
  const ended = Promise.resolve(behave(argument)).then(() => "end_turn");
  return { stopReason: await Promise.race([cancelled, ended]) };
}

function openSession({ sessionId: known, cwd }: Json): object {
  if (known && flags.has("--forget")) throw { code: -32002, message: "Resource not found" };
  process.chdir(cwd);
  sessionId = known ?? randomUUID();
  return { sessionId, configOptions: configOptions() };
}

const methods: Record<string, (params: Json) => unknown> = {
  initialize() {
    if (flags.has("--crash")) crash();
    if (flags.has("--garbage")) garbage();
    if (flags.has("--huge-frame")) behaviours["huge-frame"]?.(undefined);
    if (flags.has("--mute") || flags.has("--garbage")) {
      console.error("the scripted agent will not answer");
      return never();
    }
    const agentCapabilities = {
      promptCapabilities: { image: !flags.has("--no-images") },
      sessionCapabilities: { resume: {} },
    };
    return {
      protocolVersion: 1,
      agentCapabilities,
      agentInfo: { name: "misbehaving", version: "1.0.0" },
      authMethods: [],
    };
  },
  "session/new": openSession,
  "session/resume": openSession,
  "session/prompt": prompt,
  "session/set_config_option"({ configId, value }) {
    const offered = configId === "model" ? ["large", "plain"] : levels;
    if (!(configId in chosen && offered.includes(value))) throw { code: -32602, message: "Invalid params" };
    chosen[configId] = value;
    return { configOptions: configOptions() };
  },
};

async function receive(line: string): Promise<void> {
  const { id, method, params, ...answer } = JSON.parse(line);
  if (method === undefined) return answers.get(id)?.(answer);
  if (method === "session/cancel") return cancel();
  if (id === undefined) return;
  const handle = methods[method];
  if (handle === undefined) return send({ id, error: { code: -32601, message: "Method not found" } });
  try {
    send({ id, result: await handle(params) });
  } catch (error) {
    send({ id, error: error instanceof Error ? { code: -32603, message: error.message } : error });
  }
}

createInterface({ input: process.stdin }).on("line", receive);
