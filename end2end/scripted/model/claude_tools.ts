// Steps as calls of Claude Code's tools.
import { posix } from "node:path";
import { type Action, call, type Scene } from "./provider.ts";
import { type PlanEntry, script, type ToolStep } from "./script.ts";

export function claudeActions(step: ToolStep, scene: Scene): Action[] {
  const folder = [...scene.context.matchAll(/working directory: (\/.*)/gi)].at(-1)?.[1];
  const at = (path: string): string => (folder ? posix.resolve(folder, path) : path);

  if ("read" in step) return [call("Read", { file_path: at(step.read) })];
  if ("write" in step) return [call("Write", { file_path: at(step.write), content: step.content })];
  if ("edit" in step) {
    const file_path = at(step.edit);
    return [
      call("Read", { file_path }),
      call("Edit", { file_path, old_string: step.old, new_string: step.new }),
    ];
  }
  if ("run" in step) {
    return [
      call("Bash", { command: step.run, description: step.why, run_in_background: step.background ?? false }),
    ];
  }
  if ("plan" in step) {
    const file_path = scene.context.match(/\/\S*\/plans\/[\w-]+\.md/g)?.at(-1);
    const write: Action = file_path ? call("Write", { file_path, content: step.plan }) : { kind: "skip" };
    return [write, call("ExitPlanMode", {})];
  }
  if ("steps" in step) {
    return [
      ...step.steps.map((entry) => createTask(entry, scene)),
      ...step.steps.map((entry) => updateTask(entry, scene)),
    ];
  }
  if ("ask" in step) {
    const options = step.options.map((label) => ({ label, description: label }));
    return [
      call("AskUserQuestion", {
        questions: [{ question: step.ask, header: "Question", multiSelect: false, options }],
      }),
    ];
  }
  if ("subagent" in step) {
    const task = { description: "Scripted subtask", prompt: script(...step.subagent) };
    return [
      call("Agent", {
        ...task,
        subagent_type: "general-purpose",
        run_in_background: step.background ?? false,
      }),
    ];
  }
  throw new Error(`Unknown step: ${JSON.stringify(step)}`);
}

function createTask(entry: PlanEntry, scene: Scene): Action {
  if (taskId(entry, scene)) return { kind: "skip" };
  return call("TaskCreate", { subject: entry.text, description: entry.text });
}

function updateTask(entry: PlanEntry, scene: Scene): Action {
  if (entry.status === "pending") return { kind: "skip" };
  return call("TaskUpdate", { taskId: taskId(entry, scene) ?? "0", status: entry.status });
}

function taskId({ text }: PlanEntry, { results }: Scene): string | undefined {
  const created = results.map((result) => /^Task #(\d+) created successfully: (.*)/.exec(result));
  return created.findLast((match) => match?.[2] === text)?.[1];
}
