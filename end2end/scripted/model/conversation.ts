// A model request in no provider's terms, and the place in a script that it has reached.
import { randomBytes } from "node:crypto";
import { findScript, type Step } from "./script.ts";

export type Entry =
  | { kind: "user"; text: string }
  | { kind: "assistant"; text: string }
  | { kind: "result"; callId: string; text: string };

export interface Conversation {
  entries: Entry[];
  /** All instructions and messages, in which agents name their folders. */
  context: string;
  /** Set if the request only asks for a title for the chat. */
  titleAs?: "json" | "text";
}

export interface Progress {
  steps: Step[];
  /** What has happened since the prompt. */
  since: Entry[];
}

/** Chooses the steps for a prompt without a script. It is asked again after each tool result. */
export type Improviser = (prompt: string, results: string[]) => Step[];

/** Text that agents add in the user's name. */
const INJECTED = /^\s*(<[a-z][\w-]*[_-][\w-]+[ >]|\[Request interrupted|# AGENTS\.md instructions)/;
const NOTIFICATION = /<(task-notification|subagent_notification|agent_message)>/;
const CONTINUATION = /^\s*(please )?(continue|go on|продолж|implement the (approved )?plan)/i;

export function progress({ entries }: Conversation, improvise: Improviser): Progress {
  const at = entries.findLastIndex(isPrompt);
  const prompt = entries[at]?.text ?? "";
  const since = entries.slice(at + 1);
  if (wokenAfterAnswer(since)) {
    return { steps: [{ say: "The background work has finished." }], since: [] };
  }
  return { steps: findScript(prompt) ?? improvise(prompt, resultsOf(since)), since };
}

function wokenAfterAnswer(entries: Entry[]): boolean {
  const last = entries.findLastIndex((entry) => !isInjected(entry));
  return (
    entries[last]?.kind === "assistant" && entries.slice(last + 1).some(({ text }) => NOTIFICATION.test(text))
  );
}

function isPrompt(entry: Entry): boolean {
  if (entry.kind !== "user") return false;
  return findScript(entry.text) !== undefined || !(isInjected(entry) || CONTINUATION.test(entry.text));
}

export function isInjected(entry: Entry): boolean {
  return entry.kind === "user" && INJECTED.test(entry.text) && !findScript(entry.text);
}

export function resultsOf(entries: Entry[]): string[] {
  return entries.filter((entry) => entry.kind === "result").map((entry) => entry.text);
}

/** A call's id names the action that made it, so the server has nothing to remember. */
export function callId(action: number): string {
  return `call_${action}_${randomBytes(8).toString("hex")}`;
}

export function actionOf(id: string): number {
  return Number(/^call_(\d+)_/.exec(id)?.[1] ?? -1);
}

/** The text of a message's content, which every provider gives as a string or as parts. */
export function textOf(content: string | { text?: string }[] | null | undefined): string {
  if (typeof content === "string") return content;
  return (content ?? []).flatMap((part) => part.text ?? []).join("\n");
}
