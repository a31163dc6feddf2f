// Steps as calls of the built-in agent's tools.
import type { Json } from "../loopback.ts";
import { type Action, call } from "./provider.ts";
import { script, type ToolStep } from "./script.ts";

/** Whether a request, in any protocol, is the built-in agent's. No other has a tool named `search`. */
export function isBuiltIn(body: Json): boolean {
  return (body.tools ?? []).some((tool: Json) => (tool.function ?? tool).name === "search");
}

export function builtInActions(step: ToolStep): Action[] {
  if ("read" in step) return [call("read", { path: step.read })];
  if ("write" in step) return [call("write", { path: step.write, content: step.content })];
  if ("edit" in step) {
    const path = step.edit;
    return [call("read", { path }), call("edit", { path, old_text: step.old, new_text: step.new })];
  }
  if ("run" in step)
    return [
      call("shell", { command: step.run, description: step.why, background: step.background ?? false }),
    ];
  if ("plan" in step) return [call("propose_plan", { plan: step.plan })];
  if ("steps" in step) return [call("update_steps", { steps: step.steps })];
  if ("ask" in step)
    return [call("ask_user", { questions: [{ question: step.ask, choices: step.options }] })];
  if ("subagent" in step) {
    const task = { description: "Scripted subtask", prompt: script(...step.subagent) };
    return [call("subagent", { ...task, background: step.background ?? false })];
  }
  throw new Error(`Unknown step: ${JSON.stringify(step)}`);
}
