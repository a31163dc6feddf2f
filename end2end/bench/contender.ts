import type { BrowserContext } from "@playwright/test";

/** What the benchmark needs of a program that it measures. */
export interface Contender {
  readonly program: string;
  readonly pid: number;
  /** Returns the milliseconds from its spawn to its first HTTP 200. */
  start(): Promise<number>;
  stop(): Promise<void>;
  /** Returns the chat's id once its first turn has ended. */
  newChat(prompt: string): Promise<string>;
  /** Returns once the turn has ended. */
  turn(chat: string, prompt: string): Promise<void>;
  address(chat: string): string;
  admit(context: BrowserContext): Promise<void>;
}
