// Steps as calls of the built-in agent's tools.
import { type Action, call } from "./provider.ts";
import { script, type ToolStep } from "./script.ts";

export function builtInActions(step: ToolStep): Action[] {
  if ("read" in step) return [call("read", { path: step.read })];
  if ("write" in step) return [call("write", { path: step.write, content: step.content })];
  if ("edit" in step) {
    const path = step.edit;
    return [call("read", { path }), call("edit", { path, old_text: step.old, new_text: step.new })];
  }
  if ("run" in step) return [call("shell", { command: step.run, background: step.background ?? false })];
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
