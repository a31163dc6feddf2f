// A chat, driven through the server functions that the page calls.
import { randomUUID } from "node:crypto";
import { setTimeout } from "node:timers/promises";
import type { Json, Recorded } from "../../scripted/loopback.ts";
import type { Model } from "../../scripted/model.ts";
import type { Api } from "../../support/berth.ts";
import type { Scene } from "../../support/seed.ts";

const POLL_MS = 100;

/** What one turn left in the feed. */
export interface Turn {
  reason: string;
  detail: string;
  /** All that the agent said. */
  text: string;
  tools: Json[];
  requests: Json[];
  notices: Json[];
}

export class Talk {
  id: string = randomUUID();
  readonly #api: Api;
  /** What `start_chat` needs, until the first message has gone. */
  #unstarted: object | undefined;

  constructor(api: Api, { bot, agent, project }: Scene, choices: object = {}, more: object = {}) {
    this.#api = api;
    this.#unstarted = { id: this.id, bot, agent, project: project.id, choices, ...more };
  }

  static existing(api: Api, id: string): Talk {
    const talk = new Talk(api, { project: {} } as Scene);
    [talk.id, talk.#unstarted] = [id, undefined];
    return talk;
  }

  get path(): string {
    return `/chats/${this.id}`;
  }

  call(name: string, args: object = {}): Promise<Json> {
    return this.#api(name, { chat: this.id, ...args });
  }

  /** Returns the message's id without waiting for the turn. */
  async send(text: string, more: object = {}): Promise<string> {
    const draft = { id: randomUUID(), text, ...more };
    await (this.#unstarted
      ? this.#api("start_chat", { chat: this.#unstarted, draft })
      : this.call("send", { draft }));
    this.#unstarted = undefined;
    return draft.id;
  }

  /** A whole turn that needs no answer. */
  async turn(text: string, more: object = {}): Promise<Turn> {
    await this.send(text, more);
    return this.ended();
  }

  async state(): Promise<Json> {
    return (await this.call("chat_page")).state;
  }

  /** The feed's entries of one kind, such as `text` or `notice`. */
  async entries(kind: string): Promise<Json[]> {
    return ofKind((await this.call("chat_page")).feed.entries, kind);
  }

  async until(holds: (state: Json) => unknown): Promise<Json> {
    for (;;) {
      const page = await this.call("chat_page");
      if (holds(page.state)) return page;
      await setTimeout(POLL_MS);
    }
  }

  /** Waits for the last turn's end. A request that waits for the user is an error. */
  async ended(): Promise<Turn> {
    const { state, feed } = await this.until((state) => !state.turn || state.approvals.length > 0);
    if (state.turn) throw new Error(`The turn waits for an answer: ${JSON.stringify(state.approvals)}`);
    return lastTurn(feed.entries);
  }

  /** Waits until the turn waits for an outage or a limit, and returns that wait. */
  async waits(): Promise<Json> {
    const { state, feed } = await this.until((state) => !state.turn || state.turn.phase.waiting);
    if (!state.turn) throw new Error(`The turn ended: ${JSON.stringify(lastTurn(feed.entries))}`);
    return state.turn.phase.waiting;
  }

  /** Waits for a request. A turn that ends instead is an error. */
  async asked(): Promise<Json> {
    const { state, feed } = await this.until((state) => !state.turn || state.approvals.length > 0);
    if (!state.turn) throw new Error(`The turn ended unasked: ${JSON.stringify(lastTurn(feed.entries))}`);
    return state.approvals[0];
  }

  /** Answers the next request, and returns its subject. */
  async answer(answer: string | object = "allow_once"): Promise<Json> {
    const { id, subject } = await this.asked();
    await this.call("answer", { approval: id, answer });
    return subject;
  }

  deny(comment = ""): Promise<Json> {
    return this.answer({ deny: { comment } });
  }

  setAccess(access: string): Promise<void> {
    return this.call("set_access", { access });
  }
}

function ofKind(entries: Json[], kind: string): Json[] {
  return entries.filter((entry) => kind in entry.kind).map((entry) => entry.kind[kind]);
}

function lastTurn(all: Json[]): Turn {
  const end = all.findLastIndex(({ kind }) => kind.stop);
  const entries = all.slice(all.slice(0, end).findLastIndex(({ kind }) => kind.stop) + 1);
  return {
    detail: "",
    ...all[end]?.kind.stop,
    text: ofKind(entries, "text").join("\n"),
    tools: ofKind(entries, "tool").map(({ call, output }) => ({ ...call, output })),
    requests: ofKind(entries, "request"),
    notices: ofKind(entries, "notice"),
  };
}

/** The requests that belong to turns, without those for a title. */
export function turnRequests(model: Model): Recorded[] {
  return model.requests.filter(
    ({ method, path, body }) =>
      method === "POST" &&
      /\/(messages|responses|completions)(\?|$)/.test(path) &&
      !body.text?.format &&
      !body.output_config?.format,
  );
}

export function lastRequest(model: Model): Recorded {
  const request = turnRequests(model).at(-1);
  if (!request) throw new Error("The model has had no request.");
  return request;
}

/** Everything that the model was last told. */
export function lastHeard(model: Model): string {
  return JSON.stringify(lastRequest(model).body);
}
