// Plays a script from where the conversation stands up to its next tool call.
import type { ServerResponse } from "node:http";
import { setImmediate, setTimeout } from "node:timers/promises";
import { type Json, sendJson } from "../loopback.ts";
import { builtInActions, isBuiltIn } from "./built_in_tools.ts";
import type { Conversation, Entry, Improviser } from "./conversation.ts";
import { actionOf, callId, isInjected, progress, resultsOf } from "./conversation.ts";
import type { Action, HttpFailure, Provider, Reply, Scene } from "./provider.ts";
import { Wire } from "./provider.ts";
import type { Failure, Step } from "./script.ts";

export interface Stage {
  improvise: Improviser;
  hold(name: string): Promise<void>;
  /** Milliseconds between words. */
  pace: number;
  title: string;
}

export async function play(
  provider: Provider,
  body: Json,
  response: ServerResponse,
  stage: Stage,
): Promise<void> {
  const withTools = isBuiltIn(body) ? { ...provider, actions: builtInActions } : provider;
  const { first, actions } = nextActions(withTools, provider.read(body), stage);
  const last = actions.at(-1);
  if (last?.kind === "fail" && isHttpFailure(last.failure)) {
    for (const action of actions) if (action.kind === "hold") await stage.hold(action.name);
    return refuse(provider, last.failure, response);
  }

  const reply = provider.reply(body, new Wire(response, body.stream === true));
  for (const action of actions) {
    if (action.kind === "hold") await stage.hold(action.name);
    if ("text" in action) await speak(action, reply, stage.pace);
    if (response.destroyed) return;
  }
  if (last?.kind === "call") {
    reply.call(callId(first + actions.length - 1), last.call);
    reply.end("call");
  } else if (last?.kind !== "fail") {
    if (!actions.some(({ kind }) => kind === "say" || kind === "propose")) reply.say("Done.");
    reply.end("done");
  } else if (last.failure === "output_limit" || last.failure === "refusal") {
    reply.end(last.failure);
  } else {
    response.socket?.end();
  }
}

export function refuse(provider: Provider, failure: HttpFailure, response: ServerResponse): void {
  const { status, body } = provider.refuse(failure);
  sendJson(response, status, body);
}

function isHttpFailure(failure: Failure): failure is HttpFailure {
  return typeof failure === "number" || failure === "quota";
}

async function speak(action: Action & { text: string }, reply: Reply, pace: number): Promise<void> {
  for (const word of action.text.match(/\S+\s*|\s+/g) ?? []) {
    if (action.kind === "think") reply.think(word);
    else reply.say(word);
    await (pace > 0 ? setTimeout(pace) : setImmediate());
  }
}

function nextActions(
  provider: Provider,
  conversation: Conversation,
  stage: Stage,
): { first: number; actions: Action[] } {
  if (conversation.titleAs) {
    const text = conversation.titleAs === "json" ? JSON.stringify({ title: stage.title }) : stage.title;
    return { first: 0, actions: [{ kind: "say", text }] };
  }
  const { steps, since } = progress(conversation, stage.improvise);
  const scene = { context: conversation.context, results: resultsOf(conversation.entries) };
  const all = steps.flatMap((step) => expand(step, provider, scene));

  let first = position(all, since);
  const previous = all[first - 1];
  const stillRunning = since.findLast((entry) => !isInjected(entry))?.kind === "result";
  if (previous?.kind === "call" && previous.again && stillRunning) {
    first -= 1;
    return { first, actions: [{ kind: "call", call: previous.again }] };
  }
  const rest = all.slice(first);
  const end = rest.findIndex(({ kind }) => kind === "call" || kind === "propose" || kind === "fail");
  return { first, actions: end < 0 ? rest : rest.slice(0, end + 1) };
}

/** How agents record a call whose process ended while it waited for approval. */
const CUT_OFF = /interrupted|aborted/i;

/** The first action that has not been played. A denied or aborted call counts as played, unless it is asked for again. */
function position(actions: Action[], since: Entry[]): number {
  let next = 0;
  let cutOff: number | undefined;
  for (const entry of since) {
    if (entry.kind === "result") {
      next = Math.max(next, actionOf(entry.callId) + 1);
      cutOff = CUT_OFF.test(entry.text) ? actionOf(entry.callId) : undefined;
    }
    if (entry.kind === "user" && entry.text.includes("the same call again")) next = cutOff ?? next;
    if (entry.kind !== "assistant") continue;
    const proposal = actions.findIndex(
      (action, index) =>
        index >= next && action.kind === "propose" && entry.text.includes(action.text.trim()),
    );
    if (proposal >= 0) next = proposal + 1;
  }
  return next;
}

function expand(step: Step, provider: Provider, scene: Scene): Action[] {
  if ("say" in step) return [{ kind: "say", text: step.say }];
  if ("think" in step) return [{ kind: "think", text: step.think }];
  if ("echo" in step) return [{ kind: "say", text: scene.results.at(-1) || "(no tool result)" }];
  if ("hold" in step) return [{ kind: "hold", name: step.hold }];
  if ("fail" in step) return [{ kind: "fail", failure: step.fail }];
  if ("tool" in step) return [{ kind: "call", call: { name: step.tool, input: step.input } }];
  if ("count" in step) {
    const from = step.from ?? 1;
    return [{ kind: "say", text: Array.from({ length: step.count }, (_, n) => `${from + n} `).join("") }];
  }
  if ("repeat" in step) {
    const numbered = (n: number): Step => JSON.parse(JSON.stringify(step.step).replaceAll("{n}", `${n}`));
    return Array.from({ length: step.repeat }, (_, n) => expand(numbered(n + 1), provider, scene)).flat();
  }
  return provider.actions(step, scene);
}
