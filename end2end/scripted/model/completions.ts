// The OpenAI Chat Completions API, as OpenCode uses it.
import { randomUUID } from "node:crypto";
import { posix } from "node:path";
import type { Json } from "../loopback.ts";
import { type Conversation, type Entry, textOf } from "./conversation.ts";
import { type Action, call, type Provider, type Reply, type Scene, type Wire } from "./provider.ts";
import { responses } from "./responses.ts";
import { script, type ToolStep } from "./script.ts";

const FINISH_REASONS = {
  done: "stop",
  call: "tool_calls",
  output_limit: "length",
  refusal: "content_filter",
};

export const completions: Provider = { read, reply, actions, refuse: responses.refuse };

function read(body: Json): Conversation {
  const messages: Json[] = body.messages;
  const texts = messages.map((message) => textOf(message.content));
  const entries = messages.flatMap(({ role, content, tool_call_id }): Entry[] => {
    if (role === "tool") return [{ kind: "result", callId: tool_call_id, text: textOf(content) }];
    return role === "user" || role === "assistant" ? [{ kind: role, text: textOf(content) }] : [];
  });
  const asksForTitle = !body.tools?.length && /title generator/i.test(texts[0] ?? "");
  return { entries, context: texts.join("\n"), titleAs: asksForTitle ? "text" : undefined };
}

function reply(body: Json, wire: Wire): Reply {
  const head = { id: `chatcmpl-${randomUUID()}`, created: Math.floor(Date.now() / 1000), model: body.model };
  const message: Json = { role: "assistant", content: "" };
  const chunk = (delta: object, finish_reason: string | null = null, usage?: object): void =>
    wire.data(
      JSON.stringify({
        ...head,
        object: "chat.completion.chunk",
        choices: [{ index: 0, delta, finish_reason }],
        usage,
      }),
    );
  chunk(message);
  return {
    say(content) {
      message.content += content;
      chunk({ content });
    },
    think(reasoning_content) {
      chunk({ reasoning_content });
    },
    call(id, { name, input }) {
      message.tool_calls = [
        { index: 0, id, type: "function", function: { name, arguments: JSON.stringify(input) } },
      ];
      chunk({ tool_calls: message.tool_calls });
    },
    end(ending) {
      const finish_reason = FINISH_REASONS[ending];
      const usage = { prompt_tokens: 1200, completion_tokens: 40, total_tokens: 1240 };
      chunk({}, finish_reason, usage);
      wire.data("[DONE]");
      wire.end({
        ...head,
        object: "chat.completion",
        choices: [{ index: 0, message, finish_reason }],
        usage,
      });
    },
  };
}

function actions(step: ToolStep, scene: Scene): Action[] {
  const folder = /working directory: (\/.*)/i.exec(scene.context)?.[1];
  const at = (path: string): string => (folder ? posix.resolve(folder, path) : path);

  if ("read" in step) return [call("read", { filePath: at(step.read) })];
  if ("write" in step) return [call("write", { filePath: at(step.write), content: step.content })];
  if ("edit" in step) {
    const filePath = at(step.edit);
    return [call("read", { filePath }), call("edit", { filePath, oldString: step.old, newString: step.new })];
  }
  if ("run" in step) {
    const command = step.background ? `(${step.run}) >/dev/null 2>&1 &` : step.run;
    return [call("bash", { command, description: "Scripted command" })];
  }
  if ("plan" in step) return [{ kind: "propose", text: step.plan }];
  if ("steps" in step) {
    const todos = step.steps.map(({ text, status }) => ({ content: text, status, priority: "medium" }));
    return [call("todowrite", { todos })];
  }
  if ("ask" in step) {
    const options = step.options.map((label) => ({ label, description: label }));
    return [call("question", { questions: [{ question: step.ask, header: "Question", options }] })];
  }
  if ("subagent" in step) {
    return [
      call("task", {
        description: "Scripted subtask",
        prompt: script(...step.subagent),
        subagent_type: "general",
      }),
    ];
  }
  throw new Error(`Unknown step: ${JSON.stringify(step)}`);
}
