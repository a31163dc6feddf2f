// Runs in each container on Docker and Kubernetes, at the far end of link.rs. It runs one command
// at a time, and carries its stdio and its connections to the gateway.
//
// It has the command's own rights, so the server relies on it for no guarantee.

import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import { constants } from "node:os";
import type { Readable, Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";

type Size = { rows: number; columns: number };
type Start = {
  type: "start";
  // Carries stdin and stdout. The next one carries stderr.
  channel: number;
  command: string[];
  env: Record<string, string>;
  directory: string;
  gateway: boolean;
  terminal: Size | null;
};
type Request =
  Start | { type: "resize"; size: Size } | { type: "environment" | "ping" | "processes" | "kills" };
type Source = { stream: Readable; credit: number };

const Kind = { message: 0, data: 1, end: 2, credit: 3, refusal: 4 };
const HEADER = 9;
const WINDOW = 256 * 1024;
const LIFELINE = 3;
const GATEWAY_PORT = 3128;
const CONNECTION_LIMIT = 128;

// Not process.stdout, which would block.
const server = new net.Socket({ fd: 1, readable: false });
const sources = new Map<number, Source>();
const sinks = new Map<number, Writable>();
// The server numbers its channels from 1.
let nextConnection = 2 ** 31;
let terminal: { device: string; pid: number | undefined } | undefined;
let earlierKills = 0;

function send(kind: number, channel: number, payload: Buffer = Buffer.alloc(0)): void {
  const header = Buffer.alloc(HEADER, kind);
  header.writeUInt32BE(channel, 1);
  header.writeUInt32BE(payload.length, 5);
  server.write(Buffer.concat([header, payload]));
}

function tell(message: object): void {
  send(Kind.message, 0, Buffer.from(JSON.stringify(message)));
}

function ignore(): void {}

function attempt<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}

function addSource(channel: number, stream: Readable): Promise<void> {
  const source = { stream, credit: WINDOW };
  sources.set(channel, source);
  stream.on("error", ignore).on("data", (chunk: Buffer) => {
    if (!sources.has(channel)) return;
    send(Kind.data, channel, chunk);
    source.credit -= chunk.length;
    if (source.credit <= 0) stream.pause();
  });
  stream.resume();
  return new Promise<void>((done) => stream.on("end", done).on("close", done)).then(() => {
    sources.delete(channel);
    send(Kind.end, channel);
  });
}

function addSink(channel: number, stream: Writable): void {
  sinks.set(channel, stream);
  stream.on("error", ignore).on("close", () => {
    sinks.delete(channel);
    send(Kind.refusal, channel);
  });
}

function grant(channel: number, credit: number): void {
  const source = sources.get(channel);
  if (!source) return;
  source.credit += credit;
  if (source.credit > 0) source.stream.resume();
}

function stopSending(channel: number): void {
  const stream = sources.get(channel)?.stream;
  const socket = sinks.get(channel);
  sources.delete(channel);
  // The answer to a refused upload must still arrive.
  if (socket instanceof net.Socket && socket === stream && !socket.writableFinished) {
    socket.resume().on("finish", () => socket.destroy());
  } else {
    stream?.destroy();
  }
}

async function openGateway(): Promise<void> {
  const waiting: net.Socket[] = [];
  let open = 0;
  const admit = (): void => {
    const socket = open < CONNECTION_LIMIT ? waiting.shift() : undefined;
    if (!socket) return;
    const channel = nextConnection++;
    open++;
    tell({ type: "connection", channel });
    addSink(channel, socket);
    void addSource(channel, socket);
    socket.on("close", () => {
      open--;
      admit();
    });
  };
  const listener = net.createServer(
    { allowHalfOpen: true, noDelay: true, pauseOnConnect: true },
    (socket) => {
      waiting.push(socket);
      admit();
    },
  );
  await once(listener.listen(GATEWAY_PORT, "127.0.0.1"), "listening");
}

function read(file: string): string {
  return attempt(() => fs.readFileSync(file, "utf8")) ?? "";
}

function memoryKills(): number {
  const events = read("/sys/fs/cgroup/memory.events") + read("/sys/fs/cgroup/memory/memory.oom_control");
  return Number(/^oom_kill (\d+)/m.exec(events)?.[1] ?? 0);
}

function processes(): string[] {
  const own = [1, process.pid, terminal?.pid];
  return fs
    .readdirSync("/proc")
    .filter((name) => /^\d+$/.test(name) && !own.includes(Number(name)))
    .sort((one, other) => Number(one) - Number(other))
    .map((pid) => read(`/proc/${pid}/cmdline`).slice(0, 4096).replaceAll("\0", " ").trimEnd())
    .filter((line) => line !== "");
}

function quote(word: string): string {
  return `'${word.replaceAll("'", "'\\''")}'`;
}

// Node cannot open a pseudo-terminal, so script(1) does. It names the device on descriptor 3.
function spawnCommand({ command, env, directory, terminal: size }: Start): ChildProcess {
  const options = { cwd: directory, detached: true };
  if (!size) return spawn("/bin/sh", ["-c", 'exec "$@"', "sh", ...command], { ...options, env });
  const line = `stty rows ${size.rows} cols ${size.columns} iutf8; tty >&3; exec 3>&-
    SHELL=${quote(env.SHELL ?? "")}; exec ${command.map(quote).join(" ")}`;
  return spawn("/usr/bin/script", ["--quiet", "--return", "--flush", "--command", line, "/dev/null"], {
    ...options,
    env: { ...env, SHELL: "/bin/sh" },
    stdio: ["pipe", "pipe", "pipe", "pipe"],
  });
}

async function start(order: Start): Promise<void> {
  for (const folder of ["/workspace", "/home/agent"]) {
    // The agent may have locked itself out.
    attempt(() => (fs.statSync(folder).mode & 0o700) === 0o700 || fs.chmodSync(folder, 0o700));
  }
  fs.accessSync(`${order.directory}/`, fs.constants.X_OK);
  if (order.gateway) await openGateway();
  earlierKills = memoryKills();

  const child = spawnCommand(order);
  await once(child, "spawn");
  const [stdin, stdout, stderr, device] = child.stdio as unknown as [Writable, Readable, Readable, Readable?];
  addSink(order.channel, stdin);
  const drained = [addSource(order.channel, stdout), addSource(order.channel + 1, stderr)];
  child.on("exit", async (code, signal) => {
    await killEverything();
    // What is left fits in a pipe, and the exit must not wait for a reader.
    for (const channel of [order.channel, order.channel + 1]) grant(channel, Infinity);
    await Promise.all(drained);
    for (const name of attempt(() => fs.readdirSync("/tmp")) ?? []) {
      attempt(() => fs.rmSync(`/tmp/${name}`, { recursive: true }));
    }
    const status = signal ? 128 + constants.signals[signal] : code;
    tell({ type: "exit", code: status, kills: memoryKills() - earlierKills });
  });
  if (device) {
    const name = await new Promise((done) => device.on("data", done).on("close", done));
    terminal = { device: String(name).trim(), pid: child.pid };
  }
}

// The signal reaches all but this process and the first, and fails once there are no others.
async function killEverything(): Promise<void> {
  for (let round = 0; attempt(() => process.kill(-1, "SIGKILL")); round++) {
    if (round === 5000) process.exit(1);
    await sleep(2);
  }
}

async function answer(request: Request): Promise<unknown> {
  switch (request.type) {
    case "environment":
      return process.env;
    case "ping":
      return fs.writeSync(LIFELINE, "\n");
    case "processes":
      return processes();
    case "kills":
      return memoryKills() - earlierKills;
    case "start":
      return start(request);
    case "resize": {
      const size = ["rows", `${request.size.rows}`, "cols", `${request.size.columns}`];
      // Waits, so that the next keys meet the new size.
      if (terminal) execFileSync("stty", ["-F", terminal.device, ...size], { stdio: "ignore" });
    }
  }
}

function receive(kind: number, channel: number, payload: Buffer): void {
  switch (kind) {
    case Kind.message:
      // The channel's place holds the request's number.
      answer(JSON.parse(payload.toString())).then(
        (value) => tell({ type: "reply", request: channel, result: { Ok: value ?? null } }),
        (error: Error) => tell({ type: "reply", request: channel, result: { Err: error.message } }),
      );
      break;
    case Kind.data:
      sinks.get(channel)?.write(payload, () => {
        const credit = Buffer.alloc(4);
        credit.writeUInt32BE(payload.length);
        send(Kind.credit, channel, credit);
      });
      break;
    case Kind.end:
      // A terminal has no end of input, only a key for it.
      if (!terminal || channel >= 2 ** 31) sinks.get(channel)?.end();
      break;
    case Kind.credit:
      grant(channel, payload.readUInt32BE());
      break;
    case Kind.refusal:
      stopSending(channel);
  }
}

// Keeps `pkill node` from ending the container.
process.title = "berth-supervisor";
fs.writeSync(LIFELINE, "\n");
let unread = Buffer.alloc(0);
for await (const chunk of process.stdin) {
  unread = Buffer.concat([unread, chunk]);
  while (unread.length >= HEADER && unread.length >= HEADER + unread.readUInt32BE(5)) {
    const end = HEADER + unread.readUInt32BE(5);
    receive(unread.readUInt8(0), unread.readUInt32BE(1), unread.subarray(HEADER, end));
    unread = unread.subarray(end);
  }
}
// The lifeline closes, and the container's first process takes all others along.
process.exit(0);
