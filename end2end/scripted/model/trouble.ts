// A model service on a bad day, as each provider shows it.
import type { ServerResponse } from "node:http";
import { type Recorded, sendJson } from "../loopback.ts";

export type Trouble =
  | "overloaded"
  /** The connection is reset before any answer. */
  | "reset"
  /** A subscription's limit, which resets at this time in milliseconds. */
  | { limitUntil: number };

/** Asked for each model request, with its body as JSON text. */
export type Troubles = (body: string) => Trouble | undefined;

export interface Meter {
  percent: number;
  resetsAt: number;
}

export function causeTrouble(trouble: Trouble, request: Recorded, response: ServerResponse): void {
  const isAnthropic = request.headers["anthropic-version"] !== undefined;
  if (trouble === "reset") {
    response.socket?.resetAndDestroy();
  } else if (trouble === "overloaded") {
    const error = { type: "overloaded_error", message: "Overloaded" };
    sendJson(response, isAnthropic ? 529 : 503, { type: "error", error });
  } else {
    const resets_at = Math.ceil(trouble.limitUntil / 1000);
    if (isAnthropic) {
      response.setHeader("anthropic-ratelimit-unified-status", "rejected");
      response.setHeader("anthropic-ratelimit-unified-representative-claim", "five_hour");
      response.setHeader("anthropic-ratelimit-unified-reset", resets_at);
      response.setHeader("x-should-retry", "false");
    }
    const error = isAnthropic
      ? { type: "rate_limit_error", message: "This request would exceed your account's rate limit." }
      : { type: "usage_limit_reached", message: "The usage limit has been reached", resets_at };
    sendJson(response, 429, { type: "error", error });
  }
}

/** The five-hour window, in Anthropic's headers. */
export function showMeter({ percent, resetsAt }: Meter, response: ServerResponse): void {
  response.setHeader("anthropic-ratelimit-unified-5h-utilization", percent / 100);
  response.setHeader("anthropic-ratelimit-unified-5h-reset", Math.ceil(resetsAt / 1000));
}
