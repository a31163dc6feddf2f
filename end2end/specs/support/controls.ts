// Controls of the chat page and the Agents tab, by their accessible names.
import type { Locator, Page } from "@playwright/test";

export const AGENT_NAMES = { "claude-code": "Claude Code", codex: "Codex" } as const;

export function button(within: Page | Locator, name: string | RegExp): Locator {
  return within.getByRole("button", { name, exact: true });
}

export function agentRow(page: Page, name: string): Locator {
  return page.getByRole("listitem", { name, exact: true });
}

export function approval(page: Page): Locator {
  return page.getByRole("region", { name: "Approval needed" });
}

/** The agent's side of the feed. */
export function answers(page: Page): Locator {
  return page.locator(".theirs");
}

export async function sendFrom(page: Page, text: string): Promise<void> {
  const field = page.getByRole("textbox", { name: "Message", exact: true });
  await field.fill(text);
  await field.press("Enter");
}
