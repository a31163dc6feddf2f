// Berth, driven as its command line drives it: server functions, and a socket for each viewer.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import type { BrowserContext } from "@playwright/test";
import type { Json } from "../scripted/loopback.ts";
import { Berth } from "../support/berth.ts";
import { PACKAGES_DIR } from "../support/paths.ts";
import { type Scene, Seed } from "../support/seed.ts";
import type { Contender } from "./contender.ts";
import { timed, untilAnswers } from "./measure.ts";
import { prose } from "./model.ts";

const ACCOUNT = { name: "bench", password: "bench password" };

export class BerthContender implements Contender {
  readonly server: Berth;
  readonly seed: Seed;
  scene!: Scene;
  token = "";
  readonly #viewers = new Map<string, Viewer>();

  constructor(folder: string, modelUrl: string, env: NodeJS.ProcessEnv = {}) {
    mkdirSync(join(folder, "home"), { recursive: true });
    const settings = {
      PATH: process.env.PATH,
      HOME: join(folder, "home"),
      BERTH_PACKAGES_DIR: PACKAGES_DIR,
      ...env,
    };
    this.server = new Berth(join(folder, "data"), settings);
    this.seed = new Seed((name, args) => this.api(name, args), this.server.dataDir, modelUrl);
  }

  async furnish(): Promise<void> {
    await this.server.addUser(ACCOUNT, { admin: true });
    this.token = await this.server.createToken(ACCOUNT.name);
    await this.start();
    const bot = await this.seed.bot();
    await this.seed.model({ context_size: 2_000_000 });
    this.scene = {
      bot,
      agent: "berth",
      project: await this.seed.project(bot, "sample", { "notes.txt": prose(400, 0) }),
    };
  }

  async api(name: string, args: object = {}): Promise<Json> {
    const headers = { authorization: `Bearer ${this.token}`, "content-type": "application/json" };
    const response = await fetch(`${this.server.url}/api/${name}`, {
      method: "POST",
      headers,
      body: JSON.stringify(args),
    });
    if (!response.ok) throw new Error(`${name} answered ${response.status}: ${await response.text()}`);
    return response.json();
  }

  get program(): string {
    return this.server.program;
  }

  get pid(): number {
    return this.server.pid ?? 0;
  }

  start(): Promise<number> {
    return timed(async () => {
      await this.server.start();
      await untilAnswers(`${this.server.url}/login`);
    });
  }

  async stop(): Promise<void> {
    for (const chat of [...this.#viewers.keys()]) this.leave(chat);
    await this.server.stop();
  }

  /** Returns without waiting for the turn. */
  async begin(
    text: string,
    details: object = {},
    { bot, agent, project }: Scene = this.scene,
  ): Promise<string> {
    const chat = {
      id: randomUUID(),
      bot,
      agent,
      project: project.id,
      choices: { access: "no_approvals" },
      ...details,
    };
    await this.api("start_chat", { chat, draft: { id: randomUUID(), text } });
    return chat.id;
  }

  async newChat(prompt: string, details: object = {}): Promise<string> {
    const chat = await this.begin(prompt, details);
    await (await this.viewer(chat)).completed();
    return chat;
  }

  async send(chat: string, text: string): Promise<void> {
    await this.api("send", { chat, draft: { id: randomUUID(), text } });
  }

  async turn(chat: string, text: string): Promise<void> {
    const viewer = await this.viewer(chat);
    await this.send(chat, text);
    await viewer.completed();
  }

  /** The chat's one viewer, which reads it from the start. */
  async viewer(chat: string): Promise<Viewer> {
    const viewer = this.#viewers.get(chat) ?? (await Viewer.open(this.server.url, this.token, chat));
    this.#viewers.set(chat, viewer);
    return viewer;
  }

  leave(chat: string): void {
    this.#viewers.get(chat)?.close();
    this.#viewers.delete(chat);
  }

  address(chat: string): string {
    return `${this.server.url}/chats/${chat}`;
  }

  admit(context: BrowserContext): Promise<void> {
    return context.addCookies([{ name: "berth_login", value: this.token, url: this.server.url }]);
  }
}

export class Viewer {
  onText: (text: string) => void = () => {};
  readonly #socket: WebSocket;
  readonly #stops: Json[] = [];
  #wake: () => void = () => {};

  private constructor(socket: WebSocket) {
    this.#socket = socket;
    socket.addEventListener("close", () => this.#end({ reason: "the socket closed" }));
    socket.addEventListener("message", ({ data }) => {
      const frame = JSON.parse(data);
      if (frame === "heartbeat") socket.send(data);
      for (const { event } of frame.events?.events ?? []) {
        if (event.text) this.onText(event.text);
        if (event.turn_ended) this.#end(event.turn_ended);
      }
    });
  }

  static async open(url: string, token: string, chat: string): Promise<Viewer> {
    // Node takes headers where a browser takes protocols.
    const options = { headers: { authorization: `Bearer ${token}` } } as unknown as string[];
    const socket = new WebSocket(`${url.replace("http", "ws")}/socket`, options);
    const viewer = new Viewer(socket);
    await once(socket, "open");
    socket.send(JSON.stringify({ watch: { chat, after: 0 } }));
    return viewer;
  }

  /** How the next turn ends. */
  async ended(): Promise<Json> {
    while (this.#stops.length === 0)
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
    return this.#stops.shift();
  }

  async completed(): Promise<void> {
    const stop = await this.ended();
    if (stop.reason !== "completed") throw new Error(`A turn ended with ${JSON.stringify(stop)}.`);
  }

  close(): void {
    this.#socket.close();
  }

  #end(stop: Json): void {
    this.#stops.push(stop);
    this.#wake();
  }
}
