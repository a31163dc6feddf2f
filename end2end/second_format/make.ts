// Adds chats of Claude Code and Codex to the first format's data, and packs the result in the given folder.
// It made `second_format`, and with a build of the first release `first_format/with_sessions`.
// They stand for data that people already have, so a later version must not make them anew.
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ARCHIVE, OWNER, survey } from "../first_format/survey.ts";
import { script, startModel } from "../scripted/model.ts";
import { startRegistry } from "../scripted/registry.ts";
import { filesBelow } from "../specs/support/host.ts";
import { Talk } from "../specs/support/talk.ts";
import { Berth, modelSettings } from "../support/berth.ts";
import { PACKAGES_DIR, removeFolder } from "../support/paths.ts";
import { AGENTS, Seed } from "../support/seed.ts";

const [target = "."] = process.argv.slice(2);
const [model, registry] = [await startModel(), await startRegistry()];
const folder = mkdtempSync(join(tmpdir(), "berth-"));
const berth = new Berth(join(folder, "data"), {
  PATH: process.env.PATH,
  HOME: folder,
  BERTH_PACKAGES_DIR: PACKAGES_DIR,
  npm_config_registry: registry.url,
  ...modelSettings(model.url),
});
const api = berth.apiFor(OWNER.name);
const seed = new Seed(api, berth.dataDir, model.url);

async function addChats(): Promise<void> {
  const [{ id: bot }] = await api("bots");
  for (const agent of AGENTS) {
    await seed.agent(bot, agent);
    const scene = { bot, agent, project: await seed.project(bot, agent, { "a.txt": "before\n" }) };
    const [kept, deleted] = [1, 2].map(() => new Talk(api, scene, { access: "no_approvals" })) as [
      Talk,
      Talk,
    ];
    const word = `word-of-${agent}`;
    await kept.turn(`Keep ${word}. ${script({ run: "echo after >a.txt" }, { subagent: [{ say: word }] })}`);
    await kept.call("rename_chat", { title: agent });
    await deleted.turn(`Forget deleted-word. ${script({ subagent: [{ say: "deleted-word" }] })}`);
    await deleted.call("delete_chat");
  }
}

/** Sessions quote the agents' own instructions, which are their vendors'. Every offset stays as it was. */
function blankVendorsWords(): void {
  const blank = (text: string): string =>
    text.length < 60 || !text.includes(" ") || /word-of-|deleted-word/.test(text)
      ? text
      : `"${"x".repeat(text.length - 2)}"`;
  for (const [path, text] of Object.entries(filesBelow(berth.dataDir))) {
    if (!path.endsWith(".jsonl")) continue;
    writeFileSync(join(berth.dataDir, path), text.replace(/"(?:[^"\\]|\\.)*"/g, blank), "latin1");
  }
}

try {
  mkdirSync(berth.dataDir);
  execFileSync("tar", ["-xzf", ARCHIVE, "--no-same-owner", "-C", berth.dataDir]);
  await berth.start();
  await addChats();
  await berth.restart();
  writeFileSync(join(target, "answers.json"), `${JSON.stringify(await survey(api))}\n`);
  await berth.stop();
  blankVendorsWords();
  const anonymous = ["--owner=0", "--group=0", "--numeric-owner", "--exclude=*.sample"];
  const members = ["berth.db", "secret.key", "attachments", "bots"];
  execFileSync("tar", ["-czf", join(target, "data.tar.gz"), ...anonymous, "-C", berth.dataDir, ...members]);
} finally {
  await berth.kill();
  await Promise.all([model.close(), registry.close()]);
  removeFolder(folder);
}
