// OpenCode's own server and web page, on the same model, with all its outside traffic switched off.
import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Json } from "../scripted/loopback.ts";
import { PACKAGES, storeEntry } from "../scripted/pinned.ts";
import { PACKAGES_DIR } from "../support/paths.ts";
import type { Contender } from "./contender.ts";
import { freePort, timed, untilAnswers } from "./measure.ts";
import { prose } from "./model.ts";

/** The program of a package in Berth's store. */
export function installedProgram(name: string): string {
  const entry = join(PACKAGES_DIR, storeEntry(name));
  return join(entry, "files", readFileSync(join(entry, "program"), "utf8").trim());
}

export class OpenCode implements Contender {
  readonly program: string = installedProgram(PACKAGES.opencode);
  readonly #project: string;
  readonly #env: NodeJS.ProcessEnv;
  #url = "";
  #process: ChildProcess | undefined;

  constructor(folder: string, modelUrl: string) {
    this.#project = join(folder, "sample");
    mkdirSync(this.#project, { recursive: true });
    writeFileSync(join(this.#project, "notes.txt"), prose(400, 0));
    execFileSync("git", ["init", "-q"], { cwd: this.#project });
    const provider = {
      npm: "@ai-sdk/openai-compatible",
      options: { baseURL: `${modelUrl}/v1`, apiKey: "dummy" },
      models: { m: { limit: { context: 2_000_000, output: 100_000 } } },
    };
    const config = {
      share: "disabled",
      enabled_providers: ["mock"],
      model: "mock/m",
      small_model: "mock/m",
      provider: { mock: provider },
    };
    const switchedOff = ["AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS"];
    this.#env = {
      PATH: process.env.PATH,
      HOME: join(folder, "home"),
      OPENCODE_CONFIG_CONTENT: JSON.stringify(config),
      ...Object.fromEntries(switchedOff.map((name) => [`OPENCODE_DISABLE_${name}`, "1"])),
    };
  }

  get pid(): number {
    return this.#process?.pid ?? 0;
  }

  async start(): Promise<number> {
    const port = await freePort();
    this.#url = `http://127.0.0.1:${port}`;
    return timed(() => {
      const args = ["serve", "--pure", "--hostname", "127.0.0.1", "--port", `${port}`];
      this.#process = spawn(this.program, args, {
        cwd: this.#project,
        env: this.#env,
        stdio: "ignore",
      });
      return untilAnswers(this.#url);
    });
  }

  async stop(): Promise<void> {
    if (this.#process?.kill("SIGKILL")) await once(this.#process, "exit");
  }

  async newChat(prompt: string): Promise<string> {
    const { id } = await this.#post("/session", {});
    await this.turn(id, prompt);
    return id;
  }

  async turn(chat: string, text: string): Promise<void> {
    const { info } = await this.#post(`/session/${chat}/message`, { parts: [{ type: "text", text }] });
    if (info.error) throw new Error(`A turn of OpenCode failed: ${JSON.stringify(info.error)}`);
  }

  address(chat: string): string {
    return `${this.#url}/${Buffer.from(this.#project).toString("base64url")}/session/${chat}`;
  }

  async admit(): Promise<void> {}

  async #post(path: string, body: object): Promise<Json> {
    const headers = { "content-type": "application/json" };
    const response = await fetch(this.#url + path, { method: "POST", headers, body: JSON.stringify(body) });
    if (!response.ok) throw new Error(`OpenCode answered ${response.status}: ${await response.text()}`);
    return response.json();
  }
}
