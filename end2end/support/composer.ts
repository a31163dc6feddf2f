// Working a chat page as a user does, in English.
import { expect, type Locator, type Page } from "@playwright/test";

export function field(page: Page): Locator {
  return page.getByRole("textbox", { name: "Message", exact: true });
}

export function button(within: Page | Locator, name: string | RegExp): Locator {
  return within.getByRole("button", { name, exact: true });
}

export async function send(page: Page, text: string): Promise<void> {
  await field(page).fill(text);
  await button(page, "Send").click();
}

/** Waits until the feed shows this many completed turns. */
export async function completed(page: Page, turns: number): Promise<void> {
  await expect(page.locator(".turn-end")).toHaveCount(turns);
}

export async function chatAction(page: Page, name: string): Promise<void> {
  await button(page, "Chat actions").click();
  await page.getByRole("menuitem", { name, exact: true }).click();
}

/** One pixel, in Base64. */
export const PNG: string =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
