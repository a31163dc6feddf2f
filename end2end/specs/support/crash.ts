// Kills the server in the middle of a turn.
import { join } from "node:path";
import { expect } from "@playwright/test";
import type { Berth } from "../../support/berth.ts";
import { descendants, filesBelow, survivors } from "./host.ts";
import type { Talk } from "./talk.ts";

export async function waitsIn(berth: Berth, command: string): Promise<void> {
  const runs = () => descendants(berth.pid).some((each) => each.command.startsWith(command));
  await expect.poll(runs, { timeout: 60_000 }).toBe(true);
}

/**
 * Claude Code saves a call up to 100 ms after it has made it. The scripted model remembers nothing,
 * so it would make a call again that the session lacks.
 */
export async function callSaved(berth: Berth, talk: Talk): Promise<void> {
  const { agent, bot } = await talk.call("chat_summary");
  if (agent !== "claude-code") return;
  const folder = join(berth.dataDir, "bots", bot, "private/sessions", talk.id, ".claude/projects");
  const isSaved = () => {
    const sessions = Object.entries(filesBelow(folder)).filter(([name]) => name.endsWith(".jsonl"));
    return sessions.length > 0 && sessions.every(([, text]) => text.includes('"type":"tool_use"'));
  };
  await expect.poll(isSaved).toBe(true);
}

export async function crash(berth: Berth): Promise<void> {
  const running = descendants(berth.pid);
  await berth.kill();
  await expect.poll(() => survivors(running)).toEqual([]);
  await berth.start();
}
