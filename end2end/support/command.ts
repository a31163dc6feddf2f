// A `berth` command that talks to a server, run through pipes or on a terminal.
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { expect } from "@playwright/test";
import type { Berth } from "./berth.ts";
import { BINARY } from "./paths.ts";

export interface Outcome {
  code: number | null;
  stdout: string;
  stderr: string;
}

export class Command {
  readonly process: ChildProcessWithoutNullStreams;
  readonly ended: Promise<Outcome>;
  /** Both streams, as they came. */
  output = "";
  #seen = 0;

  constructor(program: string, args: string[], env: NodeJS.ProcessEnv) {
    this.process = spawn(program, args, { env });
    // A command that ends without reading breaks the pipe.
    this.process.stdin.on("error", () => {});
    const printed = { stdout: "", stderr: "" };
    for (const name of ["stdout", "stderr"] as const) {
      this.process[name].setEncoding("utf8").on("data", (text: string) => {
        printed[name] += text;
        this.output += text;
      });
    }
    this.ended = new Promise((resolve, reject) => {
      this.process.on("error", reject).on("close", (code) => resolve({ code, ...printed }));
    });
  }

  /** Waits for `text`, after what was waited for before. */
  async shows(text: string): Promise<void> {
    await expect.poll(() => this.output.slice(this.#seen), { intervals: [25] }).toContain(text);
    this.#seen = this.output.indexOf(text, this.#seen) + text.length;
  }

  /** Types a line at the next `prompt`. */
  async answer(prompt: string, line: string): Promise<void> {
    await this.shows(prompt);
    this.process.stdin.write(`${line}\n`);
  }

  /** The id in the link that `run` and `chat` print. */
  async chat(): Promise<string> {
    const find = (): string => /\/chats\/([0-9a-f-]{36})/.exec(this.output)?.[1] ?? "";
    await expect.poll(find, { intervals: [25] }).not.toBe("");
    return find();
  }
}

export class CommandLine {
  readonly env: NodeJS.ProcessEnv;
  readonly #started: Command[] = [];

  constructor(berth: Berth, token: string) {
    this.env = { PATH: process.env.PATH, BERTH_URL: berth.url, BERTH_TOKEN: token };
  }

  start(args: string[], env: NodeJS.ProcessEnv = {}): Command {
    return this.#start(BINARY, args, env);
  }

  run(args: string[], input = "", env: NodeJS.ProcessEnv = {}): Promise<Outcome> {
    const command = this.start(args, env);
    command.process.stdin.end(input);
    return command.ended;
  }

  /** Its standard output, if it succeeds. */
  async ok(args: string[], input = ""): Promise<string> {
    const { code, stdout, stderr } = await this.run(args, input);
    expect(code, stderr).toBe(0);
    return stdout.trim();
  }

  /** util-linux's `script` gives it a pseudo-terminal. */
  onTerminal(args: string[]): Command {
    const quoted = [BINARY, ...args].map((word) => `'${word.replaceAll("'", "'\\''")}'`);
    return this.#start("script", ["-qefc", `exec ${quoted.join(" ")}`, "/dev/null"], {});
  }

  endAll(): void {
    for (const command of this.#started) command.process.kill("SIGKILL");
  }

  #start(program: string, args: string[], env: NodeJS.ProcessEnv): Command {
    const command = new Command(program, args, { ...this.env, ...env });
    this.#started.push(command);
    return command;
  }
}
