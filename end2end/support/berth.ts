// A `berth serve` process, its command line and its server functions.
import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import type { Json } from "../scripted/loopback.ts";
import { BINARY } from "./paths.ts";

const SHUTDOWN_LIMIT_MS = 10_000;
const LOGGED_ERROR = /^\S+ +ERROR |"level":"ERROR"|panicked at/;

export interface Account {
  name: string;
  password: string;
}

export type Api = (name: string, args?: object) => Promise<Json>;

export class ApiError extends Error {
  readonly status: number;
  /** The reply's text: the JSON of a `Problem`. */
  readonly body: string;

  constructor(name: string, status: number, body: string) {
    super(`${name} answered ${status}: ${body}`);
    this.status = status;
    this.body = body;
  }
}

export class Berth {
  readonly dataDir: string;
  /** The server's whole environment. A change takes hold at the next start. */
  readonly env: NodeJS.ProcessEnv;
  /** The binary that the next start runs. */
  program = BINARY;
  /** Without a trailing slash. It stays the same across restarts. */
  url = "";
  /** The address printed at the last start: the setup link while there is no user. */
  link = "";
  /** Both output streams of every start. */
  log = "";
  /** Where the log is also written as it comes. */
  echo: NodeJS.WritableStream | undefined;
  /** Whether it has been stopped or killed at some time. */
  interrupted = false;
  readonly #expectedErrors: RegExp[] = [];
  #listen: string;
  #process: ChildProcess | undefined;

  constructor(dataDir: string, env: NodeJS.ProcessEnv, listen = "127.0.0.1:0") {
    this.dataDir = dataDir;
    this.env = env;
    this.#listen = listen;
  }

  async start(): Promise<void> {
    const args = ["serve", "--data-dir", this.dataDir, "--listen", this.#listen];
    const server = spawn(this.program, args, { env: this.env, stdio: ["ignore", "pipe", "pipe"] });
    this.#process = server;
    for (const stream of [server.stdout, server.stderr]) {
      stream.setEncoding("utf8").on("data", (text: string) => {
        this.log += text;
        this.echo?.write(text);
      });
    }
    this.link = await new Promise((resolve, reject) => {
      createInterface({ input: server.stdout }).on("line", (line) => {
        const link = /http:\/\/\S+/.exec(line)?.[0];
        if (link) resolve(link);
      });
      server.on("error", reject);
      server.on("close", (code) => reject(new Error(`berth serve ended with ${code}:\n${this.log}`)));
    });
    const { origin, host } = new URL(this.link);
    this.url = origin;
    if (this.#listen.endsWith(":0")) this.#listen = host;
  }

  get pid(): number | undefined {
    return this.#running()?.pid;
  }

  get exitCode(): number | null | undefined {
    return this.#process?.exitCode;
  }

  /** Resolves when the server has ended, for whatever reason. */
  async ended(): Promise<void> {
    const server = this.#running();
    if (server) await once(server, "exit");
  }

  /** Fails unless the server shuts down cleanly. */
  async stop(): Promise<void> {
    const server = this.#running();
    if (!server) return;
    const limit = setTimeout(() => server.kill("SIGKILL"), SHUTDOWN_LIMIT_MS);
    await this.#signal("SIGTERM");
    clearTimeout(limit);
    if (server.exitCode !== 0)
      throw new Error(`berth serve shut down with ${server.exitCode ?? server.signalCode}.`);
  }

  kill(): Promise<void> {
    return this.#signal("SIGKILL");
  }

  /** Starts it again on the same port, after `stop` unless it has ended already. */
  async restart(): Promise<void> {
    await this.stop();
    await this.start();
  }

  /** Runs `berth ARGS` and returns its output. A failure is thrown, with its error output. */
  async cli(args: string[], input = ""): Promise<string> {
    const run = promisify(execFile)(BINARY, args, { env: this.env });
    // A command that ends without reading breaks the pipe; its exit code tells the rest.
    run.child.stdin?.on("error", () => {}).end(input);
    return (await run).stdout.trim();
  }

  async addUser({ name, password }: Account, { admin = false } = {}): Promise<void> {
    await this.cli(
      ["user", "add", name, ...(admin ? ["--admin"] : []), "--password-stdin", "--data-dir", this.dataDir],
      password,
    );
  }

  createToken(user: string): Promise<string> {
    return this.cli(["token", "create", user, "--data-dir", this.dataDir]);
  }

  /** Calls server functions as this user. */
  apiFor(user: string): Api {
    let token: Promise<string> | undefined;
    return async (name, args = {}) => {
      token ??= this.createToken(user);
      const response = await fetch(`${this.url}/api/${name}`, {
        method: "POST",
        // No connection is kept, as one would be dead after a restart.
        headers: {
          authorization: `Bearer ${await token}`,
          "content-type": "application/json",
          connection: "close",
        },
        body: JSON.stringify(args),
      });
      const text = await response.text();
      if (!response.ok) throw new ApiError(name, response.status, text);
      return text === "" ? null : JSON.parse(text);
    };
  }

  /** Says that the test makes the server log this error. It then must be logged. */
  expectError(pattern: RegExp): void {
    this.#expectedErrors.push(pattern);
  }

  /** The log's panics and unexpected errors, and the expected errors that it lacks. */
  logFaults(): string[] {
    const errors = this.log.split("\n").filter((line) => LOGGED_ERROR.test(line));
    const missing = this.#expectedErrors.filter((pattern) => !errors.some((line) => pattern.test(line)));
    return [
      ...errors.filter((line) => !this.#expectedErrors.some((pattern) => pattern.test(line))),
      ...missing.map((pattern) => `never logged: ${pattern}`),
    ];
  }

  #running(): ChildProcess | undefined {
    const server = this.#process;
    return server?.pid !== undefined && server.exitCode === null && server.signalCode === null
      ? server
      : undefined;
  }

  async #signal(signal: NodeJS.Signals): Promise<void> {
    this.interrupted = true;
    const ended = this.ended();
    this.#running()?.kill(signal);
    await ended;
  }
}

/** The settings that lead all vendor traffic to the scripted model. */
export function modelSettings(modelUrl: string): NodeJS.ProcessEnv {
  return { BERTH_ANTHROPIC_URL: modelUrl, BERTH_OPENAI_URL: `${modelUrl}/v1`, BERTH_CHATGPT_URL: modelUrl };
}
