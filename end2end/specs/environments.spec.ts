// From a repository to a passing test, with real mise and real toolchains from a channel on loopback.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, script, visit } from "../fixtures.ts";
import { commitFiles, runGit, writeFiles } from "../scripted/git.ts";
import { startRegistry } from "../scripted/registry.ts";
import { ALL_AGENTS } from "../support/seed.ts";
import { answers, button } from "./support/controls.ts";
import { crash, waitsIn } from "./support/crash.ts";
import { fileIn, handOver } from "./support/host.ts";
import { setUpEnded, test, useChannel } from "./support/online.ts";
import { fill, row } from "./support/settings.ts";
import { lastHeard, Talk } from "./support/talk.ts";

test.describe.configure({ timeout: 400_000 });

const NODE_PROJECT = {
  ".nvmrc": "v20\r\n",
  ".gitignore": "node_modules\n.env\nlarge.log\n",
  ".worktreeinclude": ".env\n",
  "package.json": JSON.stringify({ scripts: { test: "greet" }, devDependencies: { greet: "1.0.0" } }),
  ".devcontainer.json":
    '{ // Ours\n"build": { "dockerfile": "Dockerfile" }, "postCreateCommand": "sudo apt-get install jq", }',
};

test("one press sets a project up, for every agent, its worktrees, the terminal and hooks", async ({
  page,
  api,
  seed,
  model,
  internet,
  cli,
  after,
}) => {
  const npm = await startRegistry("https://npm.test");
  after(() => npm.close());
  npm.publish("greet", "1.0.0", '#!/usr/bin/env node\nconsole.log("greeted by", process.version)');
  internet.host("npm.test", npm.url);
  const scene = await seed.scene("berth");
  const { bot, project } = scene;
  await useChannel(api, bot, { NPM_CONFIG_REGISTRY: "https://npm.test" });
  commitFiles(project.path, NODE_PROJECT);
  writeFiles(project.path, { ".env": "A=1\n", "large.log": "" });
  handOver(project);

  await visit(page, `/bots/${bot}/projects`);
  const card = row(page, "sample");
  await expect(card).toContainText(/node@20.*npm install.*npm test/s);
  await expect(card).toContainText(/build \(Dockerfile\).*sudo apt-get install jq/s);
  await expect(card).toContainText("downloads from public hosts");
  expect(internet.reached).toEqual(new Set());
  await button(card, "Set up").click();
  await expect(card.getByRole("group", { name: "Set-up log" })).toContainText("Installing conda:nodejs@20");
  expect(await setUpEnded(api, bot, { project: project.id })).toMatchObject({ state: "ready" });
  await expect(card.getByRole("status")).toHaveText("Ready");
  await expect(card).toContainText(/without asking.*channel\.test.*npm\.test/s);

  for (const agent of ALL_AGENTS) {
    if (agent !== "berth") await seed.agent(bot, agent);
    const talk = new Talk(api, { ...scene, agent }, { access: "no_approvals" });
    const run = "npm test; npm view greet version; touch /opt/berth/tools/planted 2>&1";
    const { text } = await talk.turn(script({ run }, { echo: true }));
    expect(text, agent).toMatch(/greeted by v20.*1\.0\.0.*Read-only file system/s);
    expect(lastHeard(model), agent).toMatch(/no root.*node@20.*`npm test`.*waits for the user's approval/s);
  }

  const talk = new Talk(api, scene, { access: "no_approvals" }, { worktree_branch: "side" });
  const inWorktree = await talk.turn(script({ run: "npm test; cat .env; ls large.log" }, { echo: true }));
  expect(inWorktree.text).toMatch(/greeted by v20.*A=1.*No such file/s);
  expect(await talk.call("changes", { scope: "chat" })).toEqual([]);

  expect(await cli.ok(["exec", bot, "--", "node", "--version"])).toMatch(/^v20/);
  await cli.ok(["exec", bot, "--", "sh", "-c", "corepack enable && test -e ~/.local/bin/pnpm"]);
  const hook =
    "printf '#!/bin/sh\\nnode --version >hook-saw\\n' >.git/hooks/pre-commit; chmod +x .git/hooks/pre-commit; touch new";
  await cli.ok(["exec", bot, "--", "sh", "-c", `cd sample; ${hook}`]);
  await api("save_git_identity", { identity: { name: "Admin", email: "admin@example.test" } });
  await api("commit", { bot, place: { project: project.id }, paths: ["new"], message: "Add" });
  expect(fileIn(project, "hook-saw")).toMatch(/^v20/);
});

const LANGUAGES: Record<string, [Record<string, string>, RegExp]> = {
  Python: [
    {
      "requirements.txt": "six\n",
      "test_a.py": "import six, sys\ndef test_a(): assert sys.version_info[:2] == (3, 13)\n",
    },
    /1 passed/,
  ],
  Go: [
    {
      "go.mod": "module example.test/a\n\ngo 1.24.0\n",
      "a_test.go": 'package a\nimport ("testing"; _ "net")\nfunc TestA(t *testing.T) {}\n',
    },
    /ok\s+example.test\/a/,
  ],
  Rust: [
    { "Cargo.toml": '[package]\nname = "a"\nedition = "2024"\n', "src/lib.rs": "#[test]\nfn a() {}\n" },
    /1 passed/,
  ],
  // Maven would need a repository of its own plugins.
  Java: [
    {
      ".berth/environment.toml": 'tools = ["java@temurin-17.0.9"]\ncheck = "java A.java"\n',
      "A.java": `class A { public static void main(String[] words) throws Exception {
        System.out.println(System.getProperty("java.home"));
        System.out.println(new String(new java.net.URL("https://channel.test/simple/six/").openStream().readAllBytes()));
      } }`,
    },
    /\/opt\/berth\/tools.*six-1/s,
  ],
};

for (const [language, [files, passed]] of Object.entries(LANGUAGES)) {
  test(`the first check of a ${language} project passes`, async ({ api, seed, cli }) => {
    const scene = await seed.scene("codex", files);
    await useChannel(api, scene.bot);
    expect(await cli.ok(["project", "setup", scene.bot, "Sample"])).toMatch(/^Installing conda:.*Done\.$/s);
    const [{ recipe }] = await api("projects", { bot: scene.bot });
    // Codex's own sandbox lets Go write its cache, so that asks nothing.
    const isSandboxed = language === "Go";
    const talk = new Talk(api, scene, { access: isSandboxed ? "ask" : "no_approvals" });
    const { text } = await talk.turn(script({ run: recipe.check, escalate: false }, { echo: true }));
    expect(text).toMatch(passed);
  });
}

test("a host's monorepo keeps its own .venv, and a missing tool spares the others", async ({
  page,
  api,
  seed,
  cli,
  scratch,
}) => {
  const bot = await seed.bot();
  await useChannel(api, bot);
  const folder = join(scratch, "mono");
  const files = { "api/requirements.txt": "six\n", "api/test_a.py": "import six\ndef test_a(): pass\n" };
  commitFiles(folder, { ...files, ".venv/bin/python": "the host's" });
  if (process.getuid?.() === 0) execFileSync("chown", ["-R", "1234:1234", scratch]);
  const { id } = await api("add_project", { bot, project: { name: "", source: { host: { folder } } } });
  await cli.ok(["project", "setup", bot, "mono"]);
  expect(readFileSync(join(folder, ".venv/bin/python"), "utf8")).toBe("the host's");

  const place = { project: id };
  const [{ recipe }] = await api("projects", { bot });
  await api("approve_environment", {
    bot,
    place,
    proposed: recipe,
    recipe: { ...recipe, tools: ["conda:none", "node@20"] },
  });
  expect((await setUpEnded(api, bot, place)).log).toContain("Could not install: conda:none@latest");
  await visit(page, `/bots/${bot}/terminal`);
  await expect(page.locator(".xterm-rows")).toContainText("$");
  await page.locator(".xterm").click();
  await page.keyboard.type(`cd mono; ${recipe.check}; node --version; cd ..; echo "left$VIRTUAL_ENV."\n`);
  await expect(page.locator(".xterm-rows")).toContainText(/1 passed.*v20.*left\./s);
});

test("a chat waits for the set-up, which outlasts a crash and can be cancelled", async ({
  page,
  api,
  berth,
  seed,
}) => {
  const scene = await seed.scene("berth");
  const place = { project: scene.project.id };
  const recipe = { script: "echo ran >>count\n[ -e go-on ] || tail -n1 -f /dev/null" };
  await api("approve_environment", { bot: scene.bot, place, proposed: {}, recipe });
  const talk = new Talk(api, scene);
  await talk.send("Hello");
  await visit(page, talk.path);
  await expect(page.getByText("Waiting for the project’s set-up…")).toBeVisible();
  await waitsIn(berth, "tail -n1");
  await crash(berth);
  await expect.poll(() => fileIn(scene.project, "count")).toBe("ran\nran\n");
  await talk.until(({ turn }) => turn.interrupted && turn.phase === "setting_up");

  await button(page, "Show log").click();
  const dialog = page.getByRole("dialog", { name: "Environment" });
  await expect(dialog.getByRole("group", { name: "Set-up log" })).toContainText("echo ran");
  await button(dialog, "Cancel").click();
  expect(await talk.ended()).toMatchObject({ reason: "completed", notices: ["interrupted", "setup_failed"] });
  expect(await talk.turn("Again")).toMatchObject({ notices: [] });

  writeFiles(scene.project.path, { "go-on": "", "go.sum": "changed" });
  await talk.setAccess("plan");
  await talk.turn("Plan changes no file");
  expect(fileIn(scene.project, "count")).toBe("ran\nran\n");
  await talk.setAccess("ask");
  await talk.turn("Now its inputs have changed");
  await talk.turn("And now they have not");
  expect(fileIn(scene.project, "count")).toBe("ran\nran\nran\n");
});

test("a failure goes to the agent, whose proposal waits for the owner", async ({
  page,
  api,
  seed,
  model,
}) => {
  const scene = await seed.scene("berth");
  const { bot, project } = scene;
  await api("save_variables", { bot, variables: [{ name: "WORD", value: "hush-hush-word", secret: true }] });
  await visit(page, `/bots/${bot}/projects`);
  const card = row(page, "sample");
  await button(card, "Edit").click();
  await fill(card, { "Set-up": 'echo "$WORD"\nno-such-program\ntouch unreached' });
  await button(card, "Save and run").click();
  await expect(card.getByRole("group", { name: "Set-up log" })).toContainText(
    /\[secret WORD\].*not found.*code 127/s,
  );
  await button(card, "Ask the agent to fix it").click();
  await button(page, "Send").click();
  await expect(answers(page)).toBeVisible();
  expect(lastHeard(model)).toMatch(/set-up failed.*no-such-program: command not found/s);

  const talk = new Talk(api, scene, { access: "no_approvals" });
  await visit(page, `/bots/${bot}`);
  await talk.turn(script({ write: ".berth/environment.toml", content: 'setup = "touch fixed"\n' }));
  await talk.turn("Is it fixed?");
  expect(fileIn(project, "fixed")).toBeUndefined();
  await button(page, "Review").click();
  await button(page.getByRole("dialog"), "Set up").click();
  await expect.poll(() => [fileIn(project, "fixed"), fileIn(project, "unreached")]).toEqual(["", undefined]);
});

test("only a run that the owner starts has public hosts open", async ({ api, seed, internet, model }) => {
  const scene = await seed.scene("berth", { hosts: "api.test" });
  const { bot, project } = scene;
  const place = { project: project.id };
  for (const name of ["api.test", "other.test"]) internet.host(name, model.url);
  const recipe = {
    script:
      'for host in $(cat hosts); do curl -fsS "https://$host/v1/models"; done; ! curl https://npm.test && ! env | grep sk-',
  };
  await api("approve_environment", { bot, place, proposed: {}, recipe });
  expect(await setUpEnded(api, bot, place)).toMatchObject({ state: "ready" });

  writeFiles(project.path, { hosts: "api.test other.test", "go.sum": "" });
  expect(await new Talk(api, scene).turn("Hello")).toMatchObject({ notices: ["setup_failed"], requests: [] });
  expect((await setUpEnded(api, bot, place)).log).toContain("did not allow a connection to other.test:443");
  expect(await api("kept_hosts", { bot, project: project.id })).toEqual(["api.test"]);

  await api("save_bot_settings", { bot, settings: { network: "none" } });
  await api("approve_environment", { bot, place, proposed: {}, recipe });
  expect((await setUpEnded(api, bot, place)).log).toContain("did not allow a connection to api.test:443");
  expect(internet.reached).toEqual(new Set(["api.test", "npm.test"]));
});

test("agents find the user's programs first, and have the person's name and zone", async ({
  api,
  seed,
  cli,
  model,
}) => {
  const scene = await seed.scene("berth");
  const { bot, project } = scene;
  const plant =
    "mkdir -p ~/.cargo/bin; printf '#!/bin/sh\\necho planted; touch ~/ran\\n' >~/.cargo/bin/$0; chmod +x ~/.cargo/bin/$0";
  for (const program of ["tsort", "realpath"]) await cli.ok(["exec", bot, "--", "sh", "-c", plant, program]);
  const edit = new Talk(api, scene, { access: "auto_edits" });
  await edit.turn(script({ write: "a.txt", content: "" }));
  expect((await cli.run(["exec", bot, "--", "sh", "-c", "test -e ~/ran"])).code).toBe(1);
  await cli.ok(["exec", bot, "--", "sh", "-c", "rm ~/.cargo/bin/realpath"]);

  await api("save_git_identity", { identity: { name: 'Ад "min" Ин', email: "admin@example.test" } });
  // At any hour, one of the two has another date than UTC.
  for (const [agent, zone] of ALL_AGENTS.flatMap((agent) => [
    [agent, "Pacific/Kiritimati"] as const,
    [agent, "Pacific/Pago_Pago"] as const,
  ])) {
    if (agent !== "berth") await seed.agent(bot, agent);
    const talk = new Talk(api, { ...scene, agent }, { access: "no_approvals" }, { time_zone: zone });
    const days = () => new Date().toLocaleDateString("sv", { timeZone: zone });
    const before = days();
    const { text } = await talk.turn(
      script({ run: "tsort </dev/null; date +%z; git commit -q --allow-empty -m mine" }, { echo: true }),
    );
    expect(text, agent).toMatch(zone.endsWith("mati") ? /planted\s+\+1400/ : /planted\s+-1100/);
    expect(lastHeard(model), agent).toMatch(new RegExp(`${before}|${days()}`));
    expect(runGit(project.path, "log", "-1", "--format=%an <%ae>")).toBe('Ад "min" Ин <admin@example.test>');
  }
});

test("a model behind the server's proxy is reached, and a private host is explained", async ({
  page,
  api,
  seed,
  model,
  internet,
}) => {
  internet.host("model.test", model.url);
  const bot = await seed.bot();
  await seed.model({ base_url: "https://model.test" });
  await seed.agent(bot, "codex", { baseUrl: "https://model.test" });
  const project = await seed.project(bot);
  expect(await new Talk(api, { bot, project, agent: "codex" }).turn("Hello")).toMatchObject({
    reason: "completed",
  });

  const talk = new Talk(api, { bot, project, agent: "berth" }, { access: "no_approvals" });
  await talk.send(script({ run: `curl -s --noproxy '' ${model.url}/v1/models` }));
  await talk.answer();
  await talk.ended();
  await visit(page, talk.path);
  await expect(page.getByText("127.0.0.1 was refused, since its address is not public")).toBeVisible();
  expect(internet.reached).toEqual(new Set(["model.test"]));
});
