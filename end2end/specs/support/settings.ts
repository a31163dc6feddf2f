// Controls of Settings and the Detail Page, by their accessible names.
import type { Locator, Page } from "@playwright/test";
import { button } from "./controls.ts";

export function row(page: Page, name: string): Locator {
  return page.getByRole("listitem", { name, exact: true });
}

export function tabs(page: Page): Locator {
  return page.getByRole("navigation", { name: "Sections" }).getByRole("link");
}

export async function openTab(page: Page, name: string): Promise<void> {
  await page.getByRole("navigation", { name: "Sections" }).getByRole("link", { name, exact: true }).click();
}

/** Presses a button, then the one of the same name in the question that follows. */
export async function pressAndConfirm(within: Page | Locator, name: string): Promise<void> {
  await button(within, name).click();
  await button(within.getByRole("dialog"), name).click();
}

export async function fill(form: Page | Locator, values: Record<string, string>): Promise<void> {
  for (const [label, value] of Object.entries(values))
    await form.getByLabel(label, { exact: true }).fill(value);
}

export async function choose(form: Locator, values: Record<string, string>): Promise<void> {
  for (const [name, label] of Object.entries(values)) {
    await form.getByRole("combobox", { name, exact: true }).selectOption({ label });
  }
}
