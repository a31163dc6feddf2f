// A server behind the proxy of the made-up internet, with a channel of toolchains on it.
import { ADMIN, expect } from "../../fixtures.ts";
import { CHANNEL_VARIABLES, startChannel } from "../../scripted/channel.ts";
import { type Internet, startInternet } from "../../scripted/internet.ts";
import type { Json } from "../../scripted/loopback.ts";
import type { Api } from "../../support/berth.ts";
import { CommandLine } from "../../support/command.ts";
import { test as base } from "../../support/hosting.ts";

export const test = base.extend<{ internet: Internet; cli: CommandLine }>({
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from the pattern
  internet: async ({}, use) => {
    const [internet, channel] = await Promise.all([startInternet(), startChannel()]);
    internet.host("channel.test", channel.url);
    await use(internet);
    await Promise.all([internet.close(), channel.close()]);
  },

  settings: ({ internet }, use) => use(behind(internet)),

  cli: async ({ berth }, use) => {
    const cli = new CommandLine(berth, await berth.createToken(ADMIN.name));
    await use(cli);
    cli.endAll();
  },
});

export function behind({ url, authority }: Internet): Record<string, string> {
  return { HTTPS_PROXY: url, HTTP_PROXY: url, NO_PROXY: "127.0.0.1", SSL_CERT_FILE: authority };
}

/** Has the bot take its tools from the channel. */
export function useChannel(api: Api, bot: string, more: Record<string, string> = {}): Promise<void> {
  const variables = Object.entries({ ...CHANNEL_VARIABLES, ...more }).map(([name, value]) => ({
    name,
    value,
  }));
  return api("save_variables", { bot, variables });
}

/** Waits for the end of the folder's set-up. */
export async function setUpEnded(api: Api, bot: string, place: object): Promise<Json> {
  const run = () => api("environment_run", { bot, place, log_bytes: 10_000 });
  await expect.poll(async () => (await run())?.state ?? "running", { timeout: 300_000 }).not.toBe("running");
  return run();
}
