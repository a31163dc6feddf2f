import type { BrowserContext, Page } from "@playwright/test";
import type { Account } from "./berth.ts";

/** Waits until the page reacts to input. */
export async function hydrated(page: Page): Promise<void> {
  await page.locator("body[data-hydrated]").waitFor({ state: "attached" });
}

export async function visit(page: Page, path: string): Promise<void> {
  await page.goto(path);
  await hydrated(page);
}

export async function reload(page: Page): Promise<void> {
  await page.reload();
  await hydrated(page);
}

/** Uses the form, in any language. */
export async function signIn(page: Page, { name, password }: Account): Promise<void> {
  await visit(page, "/login");
  await page.getByRole("textbox").first().fill(name);
  const field = page.locator("input[type=password]");
  await field.fill(password);
  await field.press("Enter");
  await page.waitForURL((url) => url.pathname !== "/login");
  await hydrated(page);
}

/** Console errors and uncaught exceptions. Any that the test has not allowed fails it. */
export class BrowserErrors {
  readonly #seen: string[] = [];
  readonly #allowed: RegExp[] = [];

  watch(context: BrowserContext): void {
    context.on("console", (message) => {
      if (message.type() === "error") this.#seen.push(`${message.text()} (${message.location().url})`);
    });
    context.on("weberror", (error) => this.#seen.push(String(error.error())));
  }

  /** Chromium logs each refused request, for instance as `…a status of 400 (Bad Request) (URL)`. */
  allow(pattern: RegExp): void {
    this.#allowed.push(pattern);
  }

  unexpected(): string[] {
    return this.#seen.filter((error) => !this.#allowed.some((pattern) => pattern.test(error)));
  }
}
