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

/** The HTTP status with which a request failed, or that it got no answer. */
type Outcome = number | "aborted" | "lost";

interface ConsoleError {
  text: string;
  /** Set if Chromium is reporting a failed request. */
  request?: { outcome: Outcome; path: string };
}

function failedRequest(text: string, location: string): ConsoleError["request"] {
  const socket = /^WebSocket connection to '(.*?)' failed/.exec(text)?.[1];
  if (!socket && !text.startsWith("Failed to load resource")) return undefined;
  const path = URL.parse(socket ?? location)?.pathname ?? "";
  const status = /(?:a status of|Unexpected response code:) (\d+)/.exec(text)?.[1];
  if (status) return { outcome: Number(status), path };
  if (text.includes("HTTP Authentication failed")) return { outcome: 401, path };
  if (text.includes("net::ERR_FAILED")) return { outcome: "aborted", path };
  const isLost = socket || /net::ERR_(CONNECTION|EMPTY_RESPONSE|INCOMPLETE|SOCKET_NOT_CONNECTED)/.test(text);
  return isLost ? { outcome: "lost", path } : undefined;
}

/** Console errors and uncaught exceptions. Any that the test has not allowed fails it. */
export class BrowserErrors {
  readonly #seen: ConsoleError[] = [];
  readonly #excuses: ((error: ConsoleError) => boolean)[] = [];

  watch(context: BrowserContext): void {
    context.on("console", (message) => {
      if (message.type() !== "error") return;
      const { url } = message.location();
      this.#seen.push({ text: `${message.text()} (${url})`, request: failedRequest(message.text(), url) });
    });
    context.on("weberror", (error) => this.#seen.push({ text: String(error.error()) }));
  }

  /** Excuses requests to these paths that fail in just this way. `"aborted"` is `route.abort()`. */
  allowRequest(outcome: Outcome, ...paths: [string | RegExp, ...(string | RegExp)[]]): void {
    this.#excuses.push(
      ({ request }) =>
        request?.outcome === outcome &&
        paths.some((path) => (typeof path === "string" ? path === request.path : path.test(request.path))),
    );
  }

  /** For a server that was stopped, which cuts off whatever was under way. */
  allowLostConnections(): void {
    this.#excuses.push(({ request }) => request?.outcome === "lost");
  }

  /** Excuses a script's error. It never excuses a failed request. */
  allowMessage(pattern: RegExp): void {
    this.#excuses.push(({ text, request }) => !request && pattern.test(text));
  }

  unexpected(): string[] {
    const unexcused = this.#seen.filter((error) => !this.#excuses.some((excuses) => excuses(error)));
    return unexcused.map(({ text }) => text);
  }
}
