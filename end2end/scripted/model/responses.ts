// The OpenAI Responses API, as Codex uses it.
import { randomUUID } from "node:crypto";
import type { Json } from "../loopback.ts";
import { codexActions } from "./codex_tools.ts";
import { type Conversation, type Entry, textOf } from "./conversation.ts";
import type { Provider, Reply, Wire } from "./provider.ts";

const FAILURES = {
  401: [401, "invalid_request_error", "invalid_api_key", "Incorrect API key provided."],
  429: [429, "requests", "rate_limit_exceeded", "The scripted rate limit is reached."],
  500: [500, "server_error", "server_error", "The scripted server failed."],
  quota: [429, "insufficient_quota", "insufficient_quota", "You exceeded your current quota."],
} as const;

export const responses: Provider = {
  read,
  reply,
  actions: codexActions,
  refuse(failure) {
    const [status, type, code, message] = FAILURES[failure];
    return { status, body: { error: { type, code, message, param: null } } };
  },
};

function read(body: Json): Conversation {
  const items: Json[] = typeof body.input === "string" ? [{ role: "user", content: body.input }] : body.input;
  const context = items.map((item) => textOf(item.content)).join("\n");
  return { entries: items.flatMap(entriesOf), context, titleAs: body.text?.format ? "json" : undefined };
}

function entriesOf(item: Json): Entry[] {
  if (item.type?.endsWith("call_output")) {
    return [{ kind: "result", callId: item.call_id, text: textOf(item.output) }];
  }
  if (item.type === "agent_message") {
    const text = item.content.map((part: Json) => part.text ?? part.encrypted_content).join("\n");
    return [{ kind: "user", text: `<agent_message>\n${text}` }];
  }
  if (item.role === "user" || item.role === "assistant")
    return [{ kind: item.role, text: textOf(item.content) }];
  return [];
}

function reply(body: Json, wire: Wire): Reply {
  const output: Json[] = [];
  const response = { id: `resp_${randomUUID()}`, object: "response", model: body.model, output };
  wire.event("response.created", { response: { ...response, status: "in_progress" } });

  const place = (): object => ({ item_id: output.at(-1).id, output_index: output.length - 1 });
  const close = (): void => {
    if (output.length > 0)
      wire.event("response.output_item.done", { output_index: output.length - 1, item: output.at(-1) });
  };
  const open = (fields: Json): Json => {
    if (output.at(-1)?.type !== fields.type) {
      close();
      const item = { id: `item_${randomUUID()}`, ...fields };
      wire.event("response.output_item.added", { output_index: output.length, item });
      output.push(item);
    }
    return output.at(-1);
  };
  return {
    say(delta) {
      const { content } = open({ type: "message", role: "assistant", content: [] });
      content[0] ??= { type: "output_text", text: "", annotations: [] };
      content[0].text += delta;
      wire.event("response.output_text.delta", { ...place(), content_index: 0, delta });
    },
    think(delta) {
      const { summary } = open({ type: "reasoning", summary: [] });
      summary[0] ??= { type: "summary_text", text: "" };
      summary[0].text += delta;
      // Codex 0.177 passes these on at once, whereas it holds a summary's deltas until the part is done.
      wire.event("response.reasoning_text.delta", { ...place(), content_index: 0, delta });
    },
    call(call_id, { name, input, namespace }) {
      if (typeof input === "string") open({ type: "custom_tool_call", call_id, name, input });
      else open({ type: "function_call", call_id, name, namespace, arguments: JSON.stringify(input) });
    },
    end(ending) {
      // Codex has OpenAI's own service compact a chat.
      if (body.input.at(-1)?.type === "compaction_trigger")
        open({ type: "compaction", encrypted_content: "summary" });
      close();
      const reason = {
        done: undefined,
        call: undefined,
        output_limit: "max_output_tokens",
        refusal: "content_filter",
      }[ending];
      const status = reason ? "incomplete" : "completed";
      const usage = { input_tokens: 1200, output_tokens: 40, total_tokens: 1240 };
      const whole = { ...response, status, usage, incomplete_details: reason ? { reason } : null };
      wire.event(`response.${status}`, { response: whole });
      wire.end(whole);
    },
  };
}
