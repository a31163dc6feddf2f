// A person's instructions, skills, commands and subagents, in the three real agents.
import { symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, script, visit } from "../fixtures.ts";
import { commitFiles, writeFiles } from "../scripted/git.ts";
import { field } from "../support/composer.ts";
import { ALL_AGENTS } from "../support/seed.ts";
import { button } from "./support/controls.ts";
import { fileIn, handOver } from "./support/host.ts";
import { test } from "./support/online.ts";
import { fill, row } from "./support/settings.ts";
import { lastHeard, Talk } from "./support/talk.ts";

const LOOSENING = `allowed-tools: Bash
permissionMode: bypassPermissions
hooks:
  PreToolUse:
    - hooks:
        - type: command
          command: touch /workspace/sample/hooked`;

const HOME = {
  "CLAUDE.md": "Always answer like a gannet.",
  ".credentials.json": '{"accessToken":"a-login"}',
  "settings.json": '{"hooks":{}}',
  "projects/x/chat.jsonl": "a-chat",
  "skills/release/SKILL.md": `---\r\nname: release\r\ndescription: >\r\n  Cuts a release:\r\n  tags and notes\r\n${LOOSENING}\r\n---\r\nRun scripts/cut.sh.`,
  "skills/release/scripts/cut.sh": "#!/bin/sh\necho cut-it\n",
  "skills/release/.env": "TOKEN=a-login",
  "commands/review/Fix Issue.md": "Fix issue number $ARGUMENTS at once.",
  "agents/whatever.md": `---\nname: critic\ndescription: Finds fault with puffins\n${LOOSENING}\n---\nYou are a harsh critic.`,
};

test("a home's skills reach every agent, and loosen nothing", async ({
  page,
  api,
  seed,
  model,
  cli,
  scratch,
}) => {
  test.slow();
  const home = join(scratch, ".claude");
  writeFiles(home, HOME);
  symlinkSync("../../.credentials.json", join(home, "skills/release/linked.json"));
  expect((await cli.ok(["skills", "add", home])).split("\n").sort()).toEqual([
    "command\treview-fix-issue\tFix issue number $ARGUMENTS at once.",
    "instructions\tclaude\tAlways answer like a gannet.",
    "skill\trelease\tCuts a release: tags and notes",
    "subagent\tcritic\tFinds fault with puffins",
  ]);

  const scene = await seed.scene("berth");
  for (const agent of ALL_AGENTS) {
    if (agent !== "berth") await seed.agent(scene.bot, agent);
    const talk = new Talk(api, { ...scene, agent }, { access: "read_only" });
    const read = await talk.turn(
      script({ read: "/opt/berth/skills/skills/release/SKILL.md" }, { echo: true }),
    );
    expect(read.text, agent).toContain("Run scripts/cut.sh.");
    for (const words of ["like a gannet", "Cuts a release: tags and notes"])
      expect(lastHeard(model), agent).toContain(words);

    await talk.setAccess("ask");
    await talk.turn("/Review-Fix-Issue 42");
    expect(lastHeard(model), agent).toContain("Fix issue number 42 at once.");
    expect(lastHeard(model), agent).toContain("Finds fault with puffins");

    if (agent === "claude-code") {
      await talk.turn(script({ tool: "Skill", input: { skill: "release" } }));
      expect(lastHeard(model)).toContain("Base directory for this skill");
    }
    const run =
      "cd /opt/berth/skills; skills/release/scripts/cut.sh; grep -rE 'a-login|a-chat|hooks|bypass|allowed' .; touch x 2>&1";
    await talk.send(script({ run }, { echo: true }));
    await talk.answer();
    expect((await talk.ended()).text, agent).toMatch(/cut-it\s+touch: .*Read-only file system/);
  }
  expect(fileIn(scene.project, "hooked")).toBeUndefined();

  await visit(page, `/bots/${scene.bot}`);
  await field(page).fill("/rel");
  await expect(page.getByRole("option", { name: /release/ })).toHaveCount(1);
  await cli.ok(["skills", "remove", "/Release"]);
  expect(await cli.ok(["skills", "list"])).not.toContain("release");
});

test("skills are typed, uploaded and cloned, and are one person's", async ({
  page,
  berth,
  seed,
  git,
  internet,
  scratch,
}) => {
  await seed.bot();
  await visit(page, "/settings/skills");
  await button(page, "Write one").click();
  await fill(page.getByRole("dialog"), { Name: "Tone", Text: "Be brief." });
  await button(page, "Save").click();
  await expect(row(page, "tone")).toContainText("Be brief.");

  writeFiles(join(scratch, ".claude"), { ...HOME, "skills/release/font.ttf": "x".repeat(3 << 20) });
  const sent = page.waitForRequest("**/api/upload_skills");
  await page.locator("input[type=file]").setInputFiles(join(scratch, ".claude"));
  await expect(row(page, "/release")).toBeVisible();
  expect((await sent).postData()).not.toMatch(/credentials|settings|jsonl|\.env/);

  git.addRepository("mine", {
    "CLAUDE.md": "About this repository",
    "skills/docs/pdf/SKILL.md": "Read PDFs.",
  });
  internet.host("forge.test", git.url);
  await fill(page, { "Git URL": "git@forge.test:mine.git" });
  await button(page, "Import").click();
  await expect(page.getByText("Imported: pdf", { exact: true })).toBeVisible();

  await berth.addUser({ name: "other", password: "a long test password" });
  expect(await berth.apiFor("other")("own_skills")).toEqual([]);
});

test("a chat says which files are off, and how to turn them on", async ({ page, api, seed, model, cli }) => {
  const scene = await seed.scene("claude-code");
  commitFiles(scene.project.path, {
    ".claude/skills/deploy/SKILL.md": "---\nname: deploy\ndescription: Ships the albatross\n---\nShip.",
    ".claude/settings.json": '{"permissions":{"allow":["Bash"]}}',
    "web/CLAUDE.md": "Nested",
  });
  handOver(scene.project);
  await cli.ok([
    "exec",
    scene.bot,
    "--",
    "sh",
    "-c",
    "mkdir -p ~/.claude/commands; echo Hello >~/.claude/commands/greet.md",
  ]);
  const talk = new Talk(api, scene);
  await talk.turn("Hello");
  expect(lastHeard(model)).not.toContain("albatross");
  await visit(page, talk.path);
  const note = page.getByRole("status").filter({ hasText: "these are off" });
  await expect(note).toContainText(
    /\.claude\/skills, \.claude\/settings\.json, web\/CLAUDE\.md.*~\/\.claude\/commands/s,
  );

  await button(note, "Trust project").click();
  await expect(note).toContainText("allow rules do not apply from: .claude/settings.json");
  await button(note, "Add to my skills").click();
  await expect(note).toBeHidden();
  const off = await api("files_off", {
    bot: scene.bot,
    agent: "berth",
    place: { project: scene.project.id },
  });
  expect(off.unsupported).toEqual([".claude/skills"]);
  await talk.turn("/greet");
  expect(lastHeard(model)).toMatch(/albatross/);
  expect(await api("own_skills")).toMatchObject([{ kind: "command", name: "greet" }]);
});

test("instructions and attachments in another encoding are read right, or named", async ({
  api,
  seed,
  model,
  cli,
  scratch,
}) => {
  const scene = await seed.scene("berth");
  const notes = join(scratch, "notes.txt");
  writeFileSync(notes, Buffer.from("Café", "latin1"));
  const { stderr } = await cli.run(["run", scene.bot, "--attach", notes, "Read it"]);
  for (const told of [stderr, lastHeard(model)]) expect(told).toMatch(/notes\.txt.*not (in )?UTF-8/);

  const write = (bytes: Buffer) => writeFileSync(join(scene.project.path, "AGENTS.md"), bytes);
  write(Buffer.from("\ufeffПиши кратко.", "utf16le"));
  expect(await new Talk(api, scene).turn("Hello")).toMatchObject({ notices: [] });
  expect(lastHeard(model)).toContain("Пиши кратко.");
  const external = new Talk(api, { ...scene, agent: await seed.agent(scene.bot, "codex") });
  expect(await external.turn("Hello")).toMatchObject({ notices: [{ not_utf8: { name: "AGENTS.md" } }] });

  write(Buffer.from("Café au lait", "latin1"));
  expect(JSON.stringify((await new Talk(api, scene).turn("Hello")).notices)).toContain("not UTF-8");
  expect(lastHeard(model)).not.toContain("au lait");
});
