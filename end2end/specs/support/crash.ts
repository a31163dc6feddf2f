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
  const { state } = await talk.until(({ running_calls }) => running_calls.length > 0);
  const sessions = join(berth.dataDir, "bots", bot, "home/.claude/projects");
  const isSaved = () =>
    Object.values(filesBelow(sessions))
      .join()
      .includes(`"id":"${state.running_calls.at(-1)}"`);
  await expect.poll(isSaved).toBe(true);
}

export async function crash(berth: Berth): Promise<void> {
  const running = descendants(berth.pid);
  await berth.kill();
  await expect.poll(() => survivors(running)).toEqual([]);
  await berth.start();
}
