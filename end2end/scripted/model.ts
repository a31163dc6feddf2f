// A model server that plays the script in the user's prompt. See ../README.md.
import type { ServerResponse } from "node:http";
import { pathOf, type Recorded, runAsProgram, type Service, sendJson, serve } from "./loopback.ts";
import { anthropic } from "./model/anthropic.ts";
import { completions } from "./model/completions.ts";
import type { Improviser } from "./model/conversation.ts";
import { play, refuse, type Stage } from "./model/play.ts";
import type { Provider } from "./model/provider.ts";
import { responses } from "./model/responses.ts";
import { causeTrouble, type Meter, showMeter, type Troubles } from "./model/trouble.ts";
import { accountIdOf } from "./tokens.ts";

export { type Step, script } from "./model/script.ts";

export const PLAIN_ANSWER = "This is the scripted model.";
export const TITLE = "Scripted chat";
const ENDPOINTS = /\/(v1\/(messages|responses|chat\/completions)|codex\/responses)$/;

export interface Model extends Service {
  /** Resolves once a reply has come to the `hold` step of this name. */
  reached(name: string): Promise<void>;
  release(name: string): void;
  /** From now on exactly these keys or tokens get 401. */
  reject(keys: string[]): void;
  /** From now on this decides which model requests fail. With nothing, none does. */
  trouble(troubles?: Troubles): void;
  /** From now on every answer reports this of the subscription. */
  meter(meter: Meter): void;
}

export interface ModelOptions {
  improvise?: Improviser;
  pace?: number;
  title?: string;
  /** The one endpoint that answers prompts, such as `/v1/openai/responses`. */
  only?: string;
  port?: number;
  /** Another loopback address. In a workspace, 127.0.0.1 is the workspace itself. */
  host?: string;
}

export async function startModel(options: ModelOptions = {}): Promise<Model> {
  const arrivals = new Signals();
  const releases = new Signals();
  let rejected: string[] = [];
  let troubles: Troubles | undefined;
  let meter: Meter | undefined;
  const stage: Stage = {
    improvise: options.improvise ?? (() => [{ say: PLAIN_ANSWER }]),
    pace: options.pace ?? 0,
    title: options.title ?? TITLE,
    hold(name) {
      arrivals.get(name).resolve();
      return releases.get(name).promise;
    },
  };
  const controls: Omit<Model, keyof Service> = {
    reached: (name) => arrivals.get(name).promise,
    release: (name) => releases.get(name).resolve(),
    reject(keys) {
      rejected = keys;
    },
    trouble(wanted) {
      troubles = wanted;
    },
    meter(wanted) {
      meter = wanted;
    },
  };

  const service = await serve(
    async (request, response) => {
      const [, area, verb, name = ""] = pathOf(request).split("/").map(decodeURIComponent);
      if (area !== "_control") {
        if (rejected.includes(credentialOf(request))) return refuse(providerOf(request), 401, response);
        if (meter) showMeter(meter, response);
        const trouble = request.method === "POST" && troubles?.(JSON.stringify(request.body));
        return trouble
          ? causeTrouble(trouble, request, response)
          : answer(request, response, stage, options.only);
      }
      if (verb === "release") controls.release(name);
      else if (verb === "reached") await controls.reached(name);
      else if (verb === "reject") controls.reject(request.body.keys);
      else return sendJson(response, 404, { error: { message: "No such control." } });
      sendJson(response, 200, {});
    },
    options.port,
    options.host,
  );
  return { ...service, ...controls };
}

/** The API key or bearer token that a request carries. */
export function credentialOf({ headers }: Recorded): string {
  return String(headers["x-api-key"] ?? headers.authorization?.replace(/^Bearer /i, "") ?? "");
}

function providerOf(request: Recorded): Provider {
  const path = pathOf(request);
  if (path.includes("/v1/messages") || request.headers["anthropic-version"]) return anthropic;
  return path.endsWith("/chat/completions") ? completions : responses;
}

async function answer(
  request: Recorded,
  response: ServerResponse,
  stage: Stage,
  only?: string,
): Promise<void> {
  const path = pathOf(request);
  if (request.headers.upgrade) return sendJson(response, 426, { error: { message: "Use HTTP." } });
  if (request.method === "POST" && (only ? path === only : ENDPOINTS.test(path))) {
    return play(providerOf(request), request.body, response, stage);
  }
  const body = fixedAnswer(path, request);
  sendJson(
    response,
    body ? 200 : 404,
    body ?? { error: { type: "not_found_error", message: `No ${path} here.` } },
  );
}

function fixedAnswer(path: string, request: Recorded): object | undefined {
  if (path.endsWith("/v1/messages/count_tokens")) return { input_tokens: 1200 };
  // With an empty `models`, Codex keeps the list that it ships with.
  if (path.endsWith("/backend-api/codex/models")) return { models: [] };
  if (path.endsWith("/v1/models")) {
    const model = { id: "scripted", object: "model", type: "model", display_name: "Scripted" };
    return { object: "list", data: [model], has_more: false, models: [] };
  }
  if (path.endsWith("/backend-api/wham/settings/user")) return {};
  if (path.endsWith("/backend-api/wham/accounts/check")) {
    const id = request.headers["chatgpt-account-id"] ?? accountIdOf(credentialOf(request));
    // Codex insists on HTTPS here. Berth's gateway leads this origin back to us.
    const routing = {
      workspace_backend_origin: "https://chatgpt.com",
      account_routing_override: "NO_CONSTRAINT",
    };
    return { accounts: [{ id, ...routing }] };
  }
  return undefined;
}

/** Named events that happen once and can be awaited before or after. */
class Signals {
  readonly #byName = new Map<string, PromiseWithResolvers<void>>();

  get(name: string): PromiseWithResolvers<void> {
    const signal = this.#byName.get(name) ?? Promise.withResolvers<void>();
    this.#byName.set(name, signal);
    return signal;
  }
}

if (import.meta.main) await runAsProgram(startModel);
