// Steps as calls of Codex's tools.
import { type Action, call, type Scene } from "./provider.ts";
import { script, type ToolStep } from "./script.ts";

export function codexActions(step: ToolStep, scene: Scene): Action[] {
  const lastResult = scene.results.at(-1) ?? "";

  if ("read" in step) return [cat(step.read)];
  if ("write" in step) return [patch(`*** Add File: ${step.write}`, ...marked("+", step.content))];
  if ("edit" in step) {
    const [before, after] = restOfLines(lastResult, step.old);
    const hunk = [...marked("-", before + step.old + after), ...marked("+", before + step.new + after)];
    return [cat(step.edit), patch(`*** Update File: ${step.edit}`, "@@", ...hunk)];
  }
  if ("run" in step) {
    const escalates = step.escalate ?? mayAsk(scene);
    const escalation = escalates
      ? { sandbox_permissions: "require_escalated", justification: step.why ?? "Run this command?" }
      : {};
    const input = { cmd: step.run, yield_time_ms: step.background ? 250 : 30_000, ...escalation };
    // Codex hands a slow command back to the model, which has to go on waiting for it.
    const running = step.background
      ? undefined
      : /^Process running with session ID (\d+)/m.exec(lastResult)?.[1];
    const wait = {
      name: "write_stdin",
      input: { session_id: Number(running), chars: "", yield_time_ms: 300_000 },
    };
    return [{ kind: "call", call: { name: "exec_command", input }, again: running ? wait : undefined }];
  }
  if ("plan" in step)
    return [{ kind: "propose", text: `\n<proposed_plan>\n${step.plan}\n</proposed_plan>\n` }];
  if ("steps" in step) {
    return [call("update_plan", { plan: step.steps.map(({ text, status }) => ({ step: text, status })) })];
  }
  if ("ask" in step) {
    const options = step.options.map((label) => ({ label, description: label }));
    return [
      call("request_user_input", {
        questions: [{ id: "question", question: step.ask, header: "Question", options }],
      }),
    ];
  }
  if ("subagent" in step) {
    const task = {
      task_name: `subtask_${scene.results.length}`,
      message: script(...step.subagent),
      fork_turns: "none",
    };
    const spawn = call("spawn_agent", task, "collaboration");
    return step.background ? [spawn] : [spawn, call("wait_agent", { timeout_ms: 600_000 }, "collaboration")];
  }
  throw new Error(`Unknown step: ${JSON.stringify(step)}`);
}

/** Codex rejects an escalated command outright where it never asks. */
function mayAsk({ context }: Scene): boolean {
  const permissions = context
    .split("<permissions instructions>")
    .at(-1)
    ?.split("</permissions instructions>")[0];
  return !permissions?.includes("Approval policy is currently never");
}

function cat(path: string): Action {
  const quoted = /^[\w./-]+$/.test(path) ? path : `'${path.replaceAll("'", `'\\''`)}'`;
  return call("exec_command", { cmd: `cat ${quoted}` });
}

function patch(...lines: string[]): Action {
  return call("apply_patch", ["*** Begin Patch", ...lines, "*** End Patch"].join("\n"));
}

function marked(mark: string, text: string): string[] {
  if (text === "") return [];
  return text
    .replace(/\n$/, "")
    .split("\n")
    .map((line) => mark + line);
}

/** A patch replaces whole lines, so it needs what stands before and after `part` on its lines. */
function restOfLines(catResult: string, part: string): [string, string] {
  const file = catResult.replace(/^.*?^Output:\n/ms, "");
  const start = file.indexOf(part);
  if (start < 0) return ["", ""];
  const after = part.endsWith("\n") ? "" : file.slice(start + part.length).split("\n")[0];
  return [file.slice(0, start).split("\n").at(-1) ?? "", after ?? ""];
}
