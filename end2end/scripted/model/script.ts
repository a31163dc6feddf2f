// The language in which a prompt tells the scripted model what to do. See ../../README.md.

export type Failure = 401 | 429 | 500 | "quota" | "cut" | "output_limit" | "refusal";

export interface PlanEntry {
  text: string;
  status: "pending" | "in_progress" | "completed";
}

export type ToolStep =
  | { write: string; content: string }
  | { edit: string; old: string; new: string }
  | { read: string }
  | { run: string; why?: string; escalate?: boolean; background?: boolean }
  | { plan: string }
  | { steps: PlanEntry[] }
  | { ask: string; options: string[] }
  | { subagent: Step[]; background?: boolean };

export type Step =
  | ToolStep
  | { say: string }
  | { think: string }
  | { count: number; from?: number }
  | { echo: true }
  | { hold: string }
  | { fail: Failure }
  | { repeat: number; step: Step }
  | { tool: string; input: unknown };

/** The prompt line that makes the model play these steps. */
export function script(...steps: Step[]): string {
  return `script: ${JSON.stringify(steps)}`;
}

/** The last script in a text. A faulty one becomes an answer that says so. */
export function findScript(text: string): Step[] | undefined {
  const line = [...text.matchAll(/\bscript: *(\[.*\])/g)].at(-1)?.[1];
  if (line === undefined) return undefined;
  try {
    return JSON.parse(line);
  } catch (error) {
    return [{ say: `The script is not JSON: ${error}` }];
  }
}
