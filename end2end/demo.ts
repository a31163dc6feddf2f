// `make demo`: Berth with its three agents, the scripted model and a sample project to push. Nothing is kept.
// `make dev` passes a build command as the arguments, which is run whenever the source changes.

import { randomBytes } from "node:crypto";
import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { rebuildOnChange } from "./demo/rebuild.ts";
import { fixTheBug, SAMPLE_FILES } from "./demo/task.ts";
import { GIT_TOKEN, startPrivateGitHost } from "./scripted/git.ts";
import { startModel } from "./scripted/model.ts";
import { PACKAGES, pinnedVersion } from "./scripted/pinned.ts";
import { Berth, modelSettings } from "./support/berth.ts";
import { PACKAGES_DIR, removeFolder } from "./support/paths.ts";
import { AGENTS, Seed } from "./support/seed.ts";

const account = { name: "demo", password: randomBytes(6).toString("hex") };

async function furnish(berth: Berth, modelUrl: string, repository: string): Promise<void> {
  const api = berth.apiFor(account.name);
  const seed = new Seed(api, berth.dataDir, modelUrl);
  const bot = await seed.bot("Demo (scripted model)");
  for (const agent of AGENTS) {
    // The script calls these releases' tools by name.
    await api("pin_adapter", { bot, agent, version: pinnedVersion(PACKAGES[agent]) });
    await seed.agent(bot, agent);
  }
  await seed.model();
  await api("save_git_token", { bot, token: { host: repository, token: GIT_TOKEN } });
  await api("add_project", { bot, project: { name: "", source: { git: { url: repository } } } });
}

const interrupted = new Promise<"interrupted">((resolve) => {
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => resolve("interrupted"));
});
const model = await startModel({ improvise: fixTheBug, pace: 25, title: "Fix the duration format" });
const git = await startPrivateGitHost();
const folder = mkdtempSync(join(tmpdir(), "berth-demo-"));
// Settings meant for a real server, such as its database, must not reach the demo.
const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith("BERTH_"));
const env = {
  ...Object.fromEntries(inherited),
  ...modelSettings(model.url),
  BERTH_PACKAGES_DIR: PACKAGES_DIR,
};
const berth = new Berth(join(folder, "data"), env, process.env.BERTH_LISTEN);
const build = process.argv.slice(2);
const ending = new AbortController();

try {
  await berth.addUser(account, { admin: true });
  await berth.start();
  await furnish(berth, model.url, git.addRepository("stopwatch", SAMPLE_FILES));
  console.log(`
The demo is at ${berth.url}/
Sign in as "${account.name}" with the password ${account.password}, and ask: Fix the failing test.
Then press Review, and commit and push under Uncommitted. The remote is a folder of the demo's.

The model is scripted: it plays the same small task whatever you ask, and needs no account.
The agents, the sandbox and the files are real. Ctrl+C ends the demo and deletes its data.`);
  if (build.length > 0) {
    berth.echo = process.stderr;
    await Promise.race([interrupted, rebuildOnChange(berth, build, ending.signal)]);
  } else if ((await Promise.race([interrupted, berth.ended()])) !== "interrupted") {
    throw new Error("The server ended.");
  }
} catch (error) {
  console.error(`${berth.log}\nThe demo failed: ${error}`);
  process.exitCode = 1;
} finally {
  ending.abort();
  await berth.kill();
  await model.close();
  await git.close();
  removeFolder(folder);
}
