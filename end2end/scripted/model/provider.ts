// What differs between providers: the wire format, and the tools of the agent that speaks it.
import type { ServerResponse } from "node:http";
import { type Json, sendJson } from "../loopback.ts";
import type { Conversation } from "./conversation.ts";
import type { Failure, ToolStep } from "./script.ts";

export interface Provider {
  read(body: Json): Conversation;
  reply(body: Json, wire: Wire): Reply;
  refuse(failure: HttpFailure): { status: number; body: unknown };
  /** The agent's way of doing a step. Its length must depend on the step alone. */
  actions(step: ToolStep, scene: Scene): Action[];
}

export type HttpFailure = 401 | 429 | 500 | "quota";
export type Ending = "done" | "call" | "output_limit" | "refusal";

export interface Reply {
  say(piece: string): void;
  think(piece: string): void;
  call(id: string, call: Call): void;
  end(ending: Ending): void;
}

export interface Call {
  name: string;
  input: unknown;
  namespace?: string;
}

export type Action =
  | { kind: "say" | "think"; text: string }
  /** Text that ends the reply, to be taken up again once the user has approved it. */
  | { kind: "propose"; text: string }
  /** `again` is a further call that is made in its place while the tool is not done. */
  | { kind: "call"; call: Call; again?: Call }
  | { kind: "hold"; name: string }
  | { kind: "fail"; failure: Failure }
  | { kind: "skip" };

export interface Scene {
  context: string;
  /** Every tool result of the conversation, oldest first. */
  results: string[];
}

export function call(name: string, input: unknown, namespace?: string): Action {
  return { kind: "call", call: { name, input, namespace } };
}

/** Sends events as they come if the request asked for a stream, otherwise only the whole. */
export class Wire {
  readonly #response: ServerResponse;
  readonly #streams: boolean;

  constructor(response: ServerResponse, streams: boolean) {
    this.#response = response;
    this.#streams = streams;
    if (streams) response.writeHead(200, { "content-type": "text/event-stream" });
  }

  event(type: string, fields: object = {}): void {
    this.data(JSON.stringify({ type, ...fields }), `event: ${type}\n`);
  }

  data(text: string, heading = ""): void {
    if (this.#streams) this.#response.write(`${heading}data: ${text}\n\n`);
  }

  end(whole: unknown): void {
    if (this.#streams) this.#response.end();
    else sendJson(this.#response, 200, whole);
  }
}
