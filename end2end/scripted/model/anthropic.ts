// The Anthropic Messages API, as Claude Code uses it.
import { randomUUID } from "node:crypto";
import type { Json } from "../loopback.ts";
import { claudeActions } from "./claude_tools.ts";
import { type Conversation, type Entry, isInjected, textOf } from "./conversation.ts";
import type { Provider, Reply, Wire } from "./provider.ts";

const FAILURES = {
  401: [401, "authentication_error", "invalid x-api-key"],
  429: [429, "rate_limit_error", "The scripted rate limit is reached."],
  500: [500, "api_error", "The scripted server failed."],
  quota: [400, "invalid_request_error", "Your credit balance is too low to access the Anthropic API."],
} as const;

const STOP_REASONS = { done: "end_turn", call: "tool_use", output_limit: "max_tokens", refusal: "refusal" };

export const anthropic: Provider = {
  read,
  reply,
  actions: claudeActions,
  refuse(failure) {
    const [status, type, message] = FAILURES[failure];
    return { status, body: { type: "error", error: { type, message } } };
  },
};

function read(body: Json): Conversation {
  const messages: Json[] = body.messages ?? [];
  return {
    entries: messages.flatMap(entriesOf),
    context: [body.system, ...messages.map((message) => message.content)].map(textOf).join("\n"),
    titleAs: body.output_config?.format ? "json" : undefined,
  };
}

function entriesOf({ role, content }: Json): Entry[] {
  if (role === "assistant") return [{ kind: "assistant", text: textOf(content) }];
  if (role === "system") return [{ kind: "user", text: `<system-reminder>\n${textOf(content)}` }];
  const entries: Entry[] = [];
  let prompt: Entry | undefined;
  for (const block of typeof content === "string" ? [{ text: content }] : content) {
    const entry: Entry =
      block.type === "tool_result"
        ? { kind: "result", callId: block.tool_use_id, text: textOf(block.content) }
        : { kind: "user", text: block.text ?? "" };
    if (entry.kind === "result" || isInjected(entry)) {
      entries.push(entry);
      if (entry.text.startsWith("[Request interrupted")) prompt = undefined;
    } else if (prompt && !prompt.text.endsWith("\n")) {
      prompt.text += `\n${entry.text}`;
    } else {
      // Claude Code joins prompts that got no answer into one message, with a line end between them.
      prompt = entry;
      entries.push(entry);
    }
  }
  return entries;
}

function reply(body: Json, wire: Wire): Reply {
  const content: Json[] = [];
  const usage = { input_tokens: 1200, output_tokens: 40 };
  const message = {
    id: `msg_${randomUUID()}`,
    type: "message",
    role: "assistant",
    model: body.model,
    content,
    usage,
  };
  wire.event("message_start", { message: { ...message, stop_reason: null } });

  const delta = (fields: object): void =>
    wire.event("content_block_delta", { index: content.length - 1, delta: fields });
  const close = (): void => {
    if (content.at(-1)?.type === "thinking") delta({ type: "signature_delta", signature: "scripted" });
    if (content.length > 0) wire.event("content_block_stop", { index: content.length - 1 });
  };
  const open = (block: Json): Json => {
    if (content.at(-1)?.type !== block.type) {
      close();
      wire.event("content_block_start", { index: content.length, content_block: block });
      content.push(block);
    }
    return content.at(-1);
  };
  return {
    say(text) {
      open({ type: "text", text: "" }).text += text;
      delta({ type: "text_delta", text });
    },
    think(thinking) {
      open({ type: "thinking", thinking: "", signature: "" }).thinking += thinking;
      delta({ type: "thinking_delta", thinking });
    },
    call(id, { name, input }) {
      open({ type: "tool_use", id, name, input: {} }).input = input;
      delta({ type: "input_json_delta", partial_json: JSON.stringify(input) });
    },
    end(ending) {
      close();
      const stop = { stop_reason: STOP_REASONS[ending], stop_sequence: null };
      wire.event("message_delta", { delta: stop, usage });
      wire.event("message_stop");
      wire.end({ ...message, ...stop });
    },
  };
}
