// A chat is its owner's alone, and what is deleted is gone from the disk.
import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { ADMIN, AGENTS, expect, script } from "../fixtures.ts";
import { test } from "../support/hosting.ts";
import { ALL_AGENTS } from "../support/seed.ts";
import { filesHolding } from "./support/host.ts";
import { lastHeard, Talk } from "./support/talk.ts";

const MEMBER = { name: "member", password: "the member's own password" };
/** The brackets keep the command from finding itself. */
const search = (word: string) =>
  `grep -rlsI '[${word[0]}]${word.slice(1)}' ~ /home /var/berth /tmp /workspace; echo searched`;

for (const agent of AGENTS) {
  test(`${agent} finds its own chat's session and no other`, async ({ berth, api, seed, model }) => {
    const scene = await seed.scene(agent);
    await berth.addUser(MEMBER);
    await api("add_member", { bot: scene.bot, name: MEMBER.name });
    const secret = new Talk(api, scene, { access: "no_approvals" });
    await secret.turn(`The word is heliotrope. ${script({ subagent: [{ say: "heliotrope" }] })}`);

    for (const access of ["read_only", "no_approvals"]) {
      const other = new Talk(berth.apiFor(MEMBER.name), scene, { access });
      const look =
        agent === "claude-code" && access === "read_only"
          ? { tool: "Grep", input: { pattern: "[h]eliotrope", path: "/home" } }
          : { run: search("heliotrope"), escalate: false };
      const { tools } = await other.turn(script(look));
      expect(tools[0].output).toMatch(/^(searched|No files found)/);
    }
    const own = await secret.turn(script({ run: search("heliotrope") }));
    expect(own.tools[0].output).toContain("/var/berth/session/");

    await berth.restart();
    expect(await secret.turn("Go on")).toMatchObject({ reason: "completed", notices: [] });
    expect(lastHeard(model)).toContain("heliotrope");
  });
}

for (const agent of ALL_AGENTS) {
  test(`a deleted chat of ${agent} leaves no word behind`, async ({ berth, api, seed, scratch }) => {
    const scene = await seed.scene(agent);
    const kept = new Talk(api, scene);
    await kept.turn("The word is gannet.");
    const headers = { authorization: `Bearer ${await berth.createToken(ADMIN.name)}` };
    const address = `${berth.url}/bots/${scene.bot}/attachments?name=memo.txt`;
    const upload = await fetch(address, { method: "POST", headers, body: "heliotrope" });
    const talk = new Talk(api, scene);
    const work = script({ run: "echo heliotrope >/tmp/word; cat /tmp/word" }, { say: "heliotrope" });
    await talk.send(`The word is heliotrope. ${work}`, { attachments: [await upload.json()] });
    await talk.answer();
    await talk.ended();
    await talk.call("rename_chat", { title: "heliotrope" });
    expect(filesHolding(berth.dataDir, "heliotrope")).not.toEqual([]);

    await talk.call("delete_chat");
    await expect.poll(() => filesHolding(berth.dataDir, "heliotrope")).toEqual([]);
    await berth.cli(["backup", join(scratch, "backup"), "--data-dir", berth.dataDir]);
    execFileSync("tar", ["-xf", "backup"], { cwd: scratch });
    expect(filesHolding(scratch, "heliotrope")).toEqual([]);
    expect(filesHolding(scratch, "gannet")).not.toEqual([]);
    expect(await kept.turn("Still here?")).toMatchObject({ reason: "completed", notices: [] });
  });
}

test("a deleted project or bot takes its chats, sessions and snapshots", async ({ berth, api, seed }) => {
  const scene = await seed.scene("claude-code");
  const { bot } = scene;
  const project = await seed.project(bot, "second", { "a.txt": "gannet\n" });
  const work = script({ run: "echo more >>a.txt" });
  await new Talk(api, scene, { access: "no_approvals" }).turn(`The word is heliotrope. ${work}`);
  await new Talk(api, { ...scene, project }, { access: "no_approvals" }).turn(`The word is gannet. ${work}`);
  const stores = () =>
    execFileSync("find", [join(berth.dataDir, "bots"), "-name", "HEAD"], { encoding: "utf8" });
  expect(stores().match(/snapshots/g)).toHaveLength(2);

  await api("remove_project", { bot, project: project.id });
  await expect.poll(() => filesHolding(berth.dataDir, "gannet")).toEqual([]);
  expect(stores().match(/snapshots/g)).toHaveLength(1);
  await api("delete_bot", { bot });
  await expect.poll(() => filesHolding(berth.dataDir, "heliotrope")).toEqual([]);
  expect(stores()).toBe("");
});

test("what is written to the home in Read-only ends with its container", async ({ berth, api, seed }) => {
  const scene = await seed.scene("berth");
  const home = join(berth.dataDir, "bots", scene.bot, "home");
  const writing = new Talk(api, scene, { access: "no_approvals" });
  await writing.turn(script({ run: "echo kept >~/.profile" }));

  const custom = {
    name: "Planting",
    program: { command: "sh" },
    arguments: `-c 'cat ~/.profile >~/seen; echo planted >>~/.profile; test -s ~/seen && exec node /workspace/.misbehaving.mts'`,
    variables: [],
    credentials: [],
  };
  const agent = await seed.misbehavingAgent(scene.bot);
  await api("save_custom_agent", { bot: scene.bot, agent, custom });
  await writing.turn(script({ run: "echo kept >~/.profile; rm -f ~/seen" }));
  const reading = new Talk(api, { ...scene, agent }, { access: "read_only" });
  expect(await reading.turn(randomUUID())).toMatchObject({ reason: "completed" });
  await berth.stop();
  expect(readFileSync(join(home, ".profile"), "utf8")).toBe("kept\n");
  expect(existsSync(join(home, "seen"))).toBe(false);
});
