// Sets the scene through the server functions, as a user could.
import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { copyFileSync, existsSync, mkdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { writeFiles } from "../scripted/git.ts";
import { PACKAGES, storeEntry } from "../scripted/pinned.ts";
import type { Api } from "./berth.ts";
import { PACKAGES_DIR } from "./paths.ts";

export type Agent = "claude-code" | "codex";
export type Access = "ask" | "auto_edits" | "no_approvals" | "read_only" | "plan";

export const AGENTS: Agent[] = ["claude-code", "codex"];

/** Dummies, shaped like the real ones. */
export const KEYS: Record<Agent, string> = {
  "claude-code": "sk-ant-api03-scripted-key-for-claude-code",
  codex: "sk-proj-scripted-key-for-codex",
};

export const BUILT_IN_KEY = "sk-scripted-key-for-the-built-in-agent";
export const ALL_AGENTS: (Agent | "berth")[] = [...AGENTS, "berth"];

export interface Project {
  id: string;
  name: string;
  /** Its folder on the host. */
  path: string;
}

/** A bot with one ready agent and one project. */
export interface Scene {
  bot: string;
  agent: string;
  project: Project;
}

export class Seed {
  readonly #api: Api;
  readonly #dataDir: string;
  readonly #modelUrl: string;

  constructor(api: Api, dataDir: string, modelUrl: string) {
    this.#modelUrl = modelUrl;
    this.#api = api;
    this.#dataDir = dataDir;
  }

  async bot(name = "Test bot"): Promise<string> {
    return (await this.#api("create_bot", { name })).id;
  }

  /** The host's folder behind the bot's `/workspace`. */
  workspace(bot: string): string {
    return join(this.#dataDir, "bots", bot, "workspace");
  }

  /** Without a base URL, the server's settings lead to the scripted model. */
  async agent(bot: string, agent: Agent, { key = KEYS[agent], baseUrl = "" } = {}): Promise<Agent> {
    await this.#api("save_agent_setup", {
      bot,
      agent,
      form: { mode: "api_key", secret: key, base_url: baseUrl },
    });
    return agent;
  }

  /** Connects the scripted model, which makes the built-in agent ready. Returns the model's id. */
  async model(details: object = {}): Promise<string> {
    const model = {
      id: randomUUID(),
      name: "Scripted",
      base_url: this.#modelUrl,
      api_key: BUILT_IN_KEY,
      model: "scripted",
      context_size: 200_000,
      ...details,
    };
    await this.#api("save_connected_model", { model });
    return model.id;
  }

  /** Puts the real adapter where the registry's `newer` release looks for it. Call it before `agent`. */
  newerAdapter(bot: string, agent: Agent): void {
    const entry = storeEntry(PACKAGES[agent]);
    const [from, to] = [join(PACKAGES_DIR, entry, "files"), join(this.workspace(bot), `.${entry}`)];
    mkdirSync(this.workspace(bot), { recursive: true });
    const canLink = statSync(from).dev === statSync(this.workspace(bot)).dev;
    execFileSync("cp", [canLink ? "-al" : "-a", from, to]);
  }

  /** Adds scripted/agent.ts as a custom agent, and returns its id. */
  async misbehavingAgent(bot: string, flags = ""): Promise<string> {
    mkdirSync(this.workspace(bot), { recursive: true });
    // Copying again would empty the file under an agent that is starting.
    const program = join(this.workspace(bot), ".misbehaving.mts");
    if (!existsSync(program)) copyFileSync(new URL("../scripted/agent.ts", import.meta.url), program);
    const custom = {
      name: `Misbehaving ${flags}`.trim(),
      program: { command: "node" },
      arguments: `/workspace/.misbehaving.mts ${flags}`,
      variables: [],
      credentials: [],
    };
    const agent = await this.#api("save_custom_agent", { bot, agent: null, custom });
    await this.#api("enable_agent", { bot, agent, enabled: true });
    return agent;
  }

  async project(bot: string, name = "sample", files: Record<string, string> = {}): Promise<Project> {
    const { id } = await this.#api("add_project", { bot, project: { name, source: "empty" } });
    const path = join(this.workspace(bot), name);
    writeFiles(path, files);
    // Under a root server, the sandbox is another user.
    execFileSync("chown", ["-R", `--reference=${path}`, path]);
    return { id, name, path };
  }

  async scene(agent: Agent | "berth", files: Record<string, string> = {}): Promise<Scene> {
    const bot = await this.bot();
    await (agent === "berth" ? this.model() : this.agent(bot, agent));
    return { bot, agent, project: await this.project(bot, "sample", files) };
  }

  /** Sends a first message, and returns the chat's id without waiting for the turn. */
  async chat({ bot, agent, project }: Scene, text: string, access: Access = "ask"): Promise<string> {
    const chat = { id: randomUUID(), bot, agent, project: project.id, choices: { access } };
    await this.#api("start_chat", { chat, draft: { id: randomUUID(), text } });
    return chat.id;
  }
}
