// Working the review pane as a user does, and a private repository to work on.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Locator, Page } from "@playwright/test";
import { test as base, expect } from "../../fixtures.ts";
import { GIT_TOKEN, type PrivateGitHost, startPrivateGitHost } from "../../scripted/git.ts";
import type { Json } from "../../scripted/loopback.ts";
import type { Project } from "../../support/seed.ts";

interface Fixtures {
  privateGit: PrivateGitHost;
  /** Gives the bot the token, and clones a new repository named `site`. */
  clonePrivate: (bot: string, files: Record<string, string>) => Promise<Project>;
}

export const test = base.extend<Fixtures>({
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from the pattern
  privateGit: async ({}, use) => {
    const host = await startPrivateGitHost();
    await use(host);
    await host.close();
  },

  clonePrivate: ({ api, seed, privateGit }, use) =>
    use(async (bot, files) => {
      const url = privateGit.addRepository("site", files);
      await api("save_git_token", { bot, token: { host: url, token: GIT_TOKEN } });
      const { id } = await api("add_project", { bot, project: { name: "", source: { git: { url } } } });
      await expect
        .poll(async () => (await api("projects", { bot })).find((it: Json) => it.id === id).state)
        .toBe("ready");
      return { id, name: "site", path: join(seed.workspace(bot), "site") };
    }),
});

export function pane(page: Page): Locator {
  return page.getByRole("complementary", { name: "Review and files" });
}

export function dialog(page: Page): Locator {
  return page.getByRole("dialog");
}

/** The lists of changed files at the ends of turns. */
export function footers(page: Page): Locator {
  return page.getByRole("group", { name: /^Changed files/ });
}

export function treeRow(within: Page | Locator, path: string): Locator {
  return within.locator(".tree").getByTitle(path, { exact: true });
}

export async function previewRewind(page: Page, turn: number): Promise<void> {
  await page.getByRole("button", { name: "Rewind files to before this turn" }).nth(turn).press("Enter");
}

export function textOf(project: Project, path: string): string {
  return readFileSync(join(project.path, path), "utf8");
}
