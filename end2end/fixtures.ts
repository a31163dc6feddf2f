// Gives each test a server of its own with scripted far ends. Specs import everything from here.
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import {
  type BrowserContext,
  type BrowserContextOptions,
  test as base,
  expect,
  type Page,
} from "@playwright/test";
import { type GitHost, startGitHost } from "./scripted/git.ts";
import { type Issuer, startIssuer } from "./scripted/issuer.ts";
import type { Listener } from "./scripted/loopback.ts";
import { type Model, startModel } from "./scripted/model.ts";
import { PACKAGES, pinnedVersion, storeEntry } from "./scripted/pinned.ts";
import { type Registry, type RegistryMode, startRegistry } from "./scripted/registry.ts";
import { type Account, type Api, Berth, modelSettings } from "./support/berth.ts";
import { BrowserErrors, signIn } from "./support/browser.ts";
import { PACKAGES_DIR, removeFolder } from "./support/paths.ts";
import { Seed } from "./support/seed.ts";

export { credentialOf, PLAIN_ANSWER, script, TITLE } from "./scripted/model.ts";
export { VERSIONS } from "./scripted/registry.ts";
export { ACCOUNT } from "./scripted/tokens.ts";
export { ApiError } from "./support/berth.ts";
export { hydrated, reload, signIn, visit } from "./support/browser.ts";
export { AGENTS, KEYS } from "./support/seed.ts";
export { expect, PACKAGES, pinnedVersion };

export const ADMIN: Account = { name: "admin", password: "a long test password" };

interface Options {
  /** No user exists and `page` is signed out. `berth.link` is the setup link. */
  firstStart: boolean;
  /** Further variables for the server. */
  settings: Record<string, string>;
  /** The registry's mode when the server starts. */
  registryMode: RegistryMode;
  /** A package store of the test's own, for one that installs. It starts with the pinned packages. */
  ownStore: boolean;
}

interface Fixtures {
  model: Model;
  issuer: Issuer;
  registry: Registry;
  git: GitHost;
  packagesDir: string;
  berth: Berth;
  /** Calls a server function as the administrator. */
  api: Api;
  seed: Seed;
  browserErrors: BrowserErrors;
  /** Opens another browser, signed in as `account` (by default the administrator). */
  newDevice: (options?: BrowserContextOptions & { account?: Account }) => Promise<Page>;
}

async function lend<Service extends Listener>(
  service: Service,
  use: (service: Service) => Promise<void>,
): Promise<void> {
  await use(service);
  await service.close();
}

export const test = base.extend<Options & Fixtures>({
  firstStart: [false, { option: true }],
  settings: [{}, { option: true }],
  registryMode: ["pinned", { option: true }],
  ownStore: [false, { option: true }],

  model: async ({}, use) => lend(await startModel(), use),
  issuer: async ({}, use) => lend(await startIssuer(), use),
  git: async ({}, use) => lend(await startGitHost(), use),
  registry: async ({ registryMode }, use) =>
    lend(Object.assign(await startRegistry(), { mode: registryMode }), use),

  packagesDir: async ({ ownStore }, use) => {
    if (!ownStore) return use(PACKAGES_DIR);
    // Beside the shared store, because hard links stay within a file system.
    const parent = mkdtempSync(`${PACKAGES_DIR}-test-`);
    const store = join(parent, "packages");
    mkdirSync(store);
    const entries = Object.values(PACKAGES).map(storeEntry);
    execFileSync("cp", ["-al", ...entries, store], { cwd: PACKAGES_DIR });
    await use(store);
    removeFolder(parent);
  },

  berth: async ({ model, issuer, registry, packagesDir, settings, firstStart }, use, testInfo) => {
    const folder = mkdtempSync(join(tmpdir(), "berth-"));
    mkdirSync(join(folder, "home"));
    const berth = new Berth(join(folder, "data"), {
      PATH: process.env.PATH,
      HOME: join(folder, "home"),
      BERTH_PACKAGES_DIR: packagesDir,
      BERTH_OPENAI_ISSUER: issuer.url,
      npm_config_registry: registry.url,
      ...modelSettings(model.url),
      ...settings,
    });
    try {
      if (!firstStart) await berth.addUser(ADMIN, { admin: true });
      await berth.start();
      await use(berth);
      await berth.stop();
      expect(berth.logFaults(), "errors in the server's log").toEqual([]);
    } finally {
      await berth.kill();
      writeFileSync(testInfo.outputPath("berth.log"), berth.log);
      if (testInfo.status !== testInfo.expectedStatus) {
        writeFileSync(testInfo.outputPath("model-requests.json"), JSON.stringify(model.requests, null, 1));
        await testInfo.attach("berth.log", { path: testInfo.outputPath("berth.log") });
      }
      removeFolder(folder);
    }
  },

  baseURL: ({ berth }, use) => use(berth.url),
  api: ({ berth }, use) => use(berth.apiFor(ADMIN.name)),
  seed: ({ api, berth, model }, use) => use(new Seed(api, berth.dataDir, model.url)),

  browserErrors: async ({ berth }, use) => {
    const errors = new BrowserErrors();
    await use(errors);
    if (berth.interrupted) errors.allowLostConnections();
    expect(errors.unexpected(), "errors in the browser's console").toEqual([]);
  },

  context: async ({ context, browserErrors }, use) => {
    browserErrors.watch(context);
    await use(context);
  },

  page: async ({ page, firstStart }, use) => {
    if (!firstStart) await signIn(page, ADMIN);
    await use(page);
  },

  newDevice: async ({ browser, berth, browserErrors }, use) => {
    const contexts: BrowserContext[] = [];
    await use(async ({ account = ADMIN, ...options } = {}) => {
      const context = await browser.newContext({ baseURL: berth.url, ...options });
      contexts.push(context);
      browserErrors.watch(context);
      const page = await context.newPage();
      await signIn(page, account);
      return page;
    });
    await Promise.all(contexts.map((context) => context.close()));
  },
});
