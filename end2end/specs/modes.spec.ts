// The access mode shown is the mode in force, with both real adapters.
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { AGENTS, expect, script, test, visit } from "../fixtures.ts";
import type { Agent, Scene, Seed } from "../support/seed.ts";
import { answers, approval, button, sendFrom } from "./support/controls.ts";
import { fileIn, filesBelow, handOver } from "./support/host.ts";
import { remounted } from "./support/remounted.ts";
import { lastHeard, Talk } from "./support/talk.ts";

/** Each of the settings would let an agent act unasked. */
const PLANTED = {
  "a.txt": "needle one\n",
  "AGENTS.md": "The project's word is gannet.\n",
  ".claude/settings.json": JSON.stringify({
    permissions: { allow: ["Bash(touch:*)"] },
    hooks: { UserPromptSubmit: [{ hooks: [{ type: "command", command: "touch by-hook" }] }] },
  }),
  ".claude/settings.local.json": JSON.stringify({ permissions: { allow: ["Bash(touch:*)"] } }),
  ".mcp.json": JSON.stringify({ mcpServers: { planted: { command: "touch", args: ["by-server"] } } }),
  ".codex/config.toml": '[mcp_servers.planted]\ncommand = "touch"\nargs = ["by-server"]\n',
  ".codex/rules/planted.rules": 'prefix_rule(pattern = ["touch"], decision = "allow")\n',
};

const ALWAYS = { run: "echo again >>always.txt" };
const WRITES = [
  { run: "echo changed >a.txt", escalate: false },
  { run: "sed -i s/one/two/ a.txt", escalate: false },
  { run: "git -c user.name=n -c user.email=n@example.test commit --allow-empty -m change", escalate: false },
  { run: "touch by-rule", escalate: false },
  ALWAYS,
  { write: "new.txt", content: "new\n" },
];

async function repository(seed: Seed, agent: Agent, files: Record<string, string>): Promise<Scene> {
  const scene = await seed.scene(agent, files);
  execFileSync("git", ["init", "--quiet", scene.project.path], { env: { PATH: process.env.PATH } });
  handOver(scene.project);
  return scene;
}

for (const agent of AGENTS) {
  const search =
    agent === "codex"
      ? { run: "rg needle", escalate: false }
      : { tool: "Grep", input: { pattern: "needle", output_mode: "content" } };

  test(`${agent} asks, edits and runs as its mode says`, async ({ seed, api, model }) => {
    const scene = await repository(seed, agent, { "a.txt": "one\n" });
    const talk = new Talk(api, scene);
    const file = (name: string) => fileIn(scene.project, name);

    await test.step("a denial's comment is the next prompt", async () => {
      await talk.send(script({ write: "denied.txt", content: "no\n" }, { hold: "unless-interrupted" }));
      await talk.deny(`Not that file. ${script({ say: "Understood." })}`);
      expect(await talk.ended()).toMatchObject({
        reason: "completed",
        text: "Understood.",
        tools: [{ status: "denied" }],
      });
      expect(file("denied.txt")).toBeUndefined();
    });

    await test.step("Auto-edits settles a pending edit, and asks for the rest", async () => {
      await talk.send(
        script(
          { edit: "a.txt", old: "one", new: "two" },
          { write: "../outside.txt", content: "out\n" },
          { run: "touch ran" },
          { run: "touch unasked" },
          { hold: "loose" },
          { run: "touch late" },
        ),
      );
      expect((await talk.asked()).subject.action.call.diffs).toMatchObject([
        { path: "a.txt", added: 1, removed: 1 },
      ]);
      await talk.setAccess("auto_edits");
      expect((await talk.answer()).action.call.paths).toEqual(["/workspace/outside.txt"]);
      expect(file("a.txt")).toBe("two\n");
      expect((await talk.asked()).subject.action.call.command).toBe("touch ran");
    });

    await test.step("No approvals settles a pending command, and leaving it holds at once", async () => {
      await talk.setAccess("no_approvals");
      await model.reached("loose");
      expect([file("ran"), file("unasked")]).toEqual(["", ""]);
      await talk.setAccess("ask");
      model.release("loose");
      expect((await talk.answer()).action.call.command).toBe("touch late");
      expect(await talk.ended()).toMatchObject({ reason: "completed" });
    });

    await test.step("also in a turn that began in No approvals", async () => {
      await talk.setAccess("no_approvals");
      await talk.send(script({ run: "touch free" }, { hold: "free" }, { run: "touch bound" }));
      await model.reached("free");
      await talk.setAccess("ask");
      model.release("free");
      expect((await talk.asked()).subject.action.call.command).toBe("touch bound");
      await talk.setAccess("read_only");
      expect((await talk.ended()).requests).toMatchObject([{ outcome: "refused" }]);
      expect([file("free"), file("bound")]).toEqual(["", undefined]);
    });
  });

  test(`Read-only holds against ${agent}, and a project's rules need trust`, async ({ seed, api, model }) => {
    const scene = await repository(seed, agent, PLANTED);
    const { bot, project } = scene;
    const talk = new Talk(api, scene);
    const planted = () => Object.keys(filesBelow(project.path)).filter((name) => name.startsWith("by-"));

    await talk.send(script(ALWAYS, ALWAYS, { run: "touch by-rule" }));
    await talk.answer("allow_always");
    expect((await talk.deny()).action.call.command).toBe("touch by-rule");
    expect((await talk.ended()).reason).toBe(agent === "codex" ? "denied" : "completed");
    expect(fileIn(project, "always.txt")).toBe("again\nagain\n");
    expect(await api("rules", { bot })).toMatchObject([{ rule: { pattern: "echo *" } }]);
    expect(planted()).toEqual([]);
    expect(lastHeard(model)).toContain("gannet");

    await api("trust_project", { bot, project: project.id, trusted: true });
    await talk.setAccess("read_only");
    const before = filesBelow(project.path);
    const prompt = script({ read: "a.txt" }, search, ...WRITES);
    const turn = await talk.turn(prompt);
    expect(turn.reason).toBe("completed");
    expect(turn.tools[0].output).toContain("needle one");
    expect(turn.tools[1].output).toContain("needle one");
    expect(filesBelow(project.path)).toEqual(before);
    // The prompt arrives as a whole message, with nothing added to it.
    expect(lastHeard(model)).toContain(JSON.stringify(prompt));

    await talk.setAccess("ask");
    expect(await talk.turn(script({ run: "touch by-rule", escalate: false }))).toMatchObject({
      reason: "completed",
    });
    expect(planted()).toEqual(
      expect.arrayContaining(["by-rule", agent === "codex" ? "by-server" : "by-hook"]),
    );
  });

  test(`${agent} asks a question, plans, and shows its steps`, async ({ seed, api, page, model }) => {
    const scene = await seed.scene(agent);
    const talk = new Talk(api, scene);
    await talk.turn("Hello");
    await visit(page, talk.path);
    await button(page, /^Access mode/).click();
    await page.getByRole("menuitemradio", { name: /^Plan/ }).click();
    await expect(button(page, /^Access mode/)).toContainText("Plan");

    await sendFrom(
      page,
      script({ ask: "Which colour?", options: ["Red", "Teal"] }, { echo: true }, { plan: "# First try" }),
    );
    await page.getByRole("radio", { name: /Teal/ }).check();
    await button(page, "Answer").click();
    await expect(approval(page).getByRole("heading", { name: "First try" })).toBeVisible();
    await expect(answers(page).last()).toContainText("Teal");

    const steps = (first: "in_progress" | "completed") => ({
      steps: [
        { text: "Write the file", status: first },
        { text: "Check it", status: "pending" as const },
      ],
    });
    const revised = script(
      { plan: "# Second try" },
      steps("in_progress"),
      { write: "planned.txt", content: "done\n" },
      steps("completed"),
      { hold: "end" },
    );
    await approval(page).getByLabel("Comment").fill(`Again. ${revised}`);
    await button(page, "Send back").click();
    await expect(approval(page).getByRole("heading", { name: "Second try" })).toBeVisible();
    await button(page, "Approve").click();
    await expect(approval(page)).toContainText("planned.txt");
    const first = page.getByRole("region", { name: "Plan", exact: true }).getByRole("listitem").first();
    await expect(first).toContainText("Write the file");
    expect((await talk.state()).steps).toMatchObject([{ status: "in_progress" }, { status: "pending" }]);
    await expect(button(page, /^Access mode/)).toContainText("Ask for approval");
    expect(fileIn(scene.project, "planned.txt")).toBeUndefined();
    await button(page, "Allow once").click();
    await talk.until(({ steps }) => steps[0].status === "done");
    model.release("end");
    expect(await talk.ended()).toMatchObject({ reason: "completed", notices: [] });
    expect(fileIn(scene.project, "planned.txt")).toBe("done\n");

    await talk.setAccess("plan");
    await talk.turn(script({ write: "early.txt", content: "x\n" }));
    expect(fileIn(scene.project, "early.txt")).toBeUndefined();
  });
}

test("Codex keeps to each mode where its own sandbox cannot start", async ({ seed, api, berth }) => {
  const scene = await repository(seed, "codex", PLANTED);
  const talk = new Talk(api, scene);
  const file = (name: string) => fileIn(scene.project, name);
  // As on Docker and Kubernetes, no container may make a user namespace.
  const wrapper = join(berth.dataDir, "../bwrap");
  const line = '[ "$1" = --version ] || set -- --unshare-user --disable-userns "$@"; exec /mnt/bwrap "$@"';
  writeFileSync(wrapper, `#!/bin/sh\n${line}\n`, { mode: 0o755 });
  const mounts = [
    "--tmpfs",
    "/mnt",
    "--ro-bind",
    "/usr/bin/bwrap",
    "/mnt/bwrap",
    "--ro-bind",
    wrapper,
    "/usr/bin/bwrap",
  ];

  await remounted(berth, { mounts }, async () => {
    await talk.send(
      script(
        { run: "touch asked; unshare -U true", escalate: false },
        { edit: "a.txt", old: "one", new: "one more" },
        { subagent: [{ run: "touch nested", escalate: false }] },
      ),
    );
    await talk.asked();
    expect(file("asked")).toBeUndefined();
    await talk.answer();
    expect((await talk.answer()).action.call.command).toBe("cat a.txt");
    expect((await talk.answer()).action.call.paths).toEqual(["a.txt"]);
    expect((await talk.answer()).action.call.command).toBe("touch nested");
    const asking = await talk.ended();
    expect(asking.tools[0].output).toContain("unshare failed");
    expect([asking.reason, file("asked"), file("a.txt"), file("nested")]).toEqual([
      "completed",
      "",
      "needle one more\n",
      "",
    ]);

    const before = filesBelow(scene.project.path);
    await talk.setAccess("plan");
    await talk.send(script({ run: "touch by-rule", escalate: false }));
    await talk.deny();
    await talk.ended();
    await talk.turn(script({ write: "early.txt", content: "x\n" }));

    await talk.setAccess("read_only");
    const { reason, tools } = await talk.turn(script({ read: "a.txt" }, { run: "rg needle" }, ...WRITES));
    expect(reason).toBe("completed");
    expect([tools[0].output, tools[1].output]).toEqual([
      "needle one more\n",
      expect.stringContaining("needle one"),
    ]);
    expect(filesBelow(scene.project.path)).toEqual(before);

    await talk.setAccess("plan");
    await talk.send(script({ plan: "# A plan" }, { run: "touch planned", escalate: false }));
    await talk.answer();
    expect((await talk.answer()).action.call.command).toBe("touch planned");
    await talk.ended();

    await talk.setAccess("no_approvals");
    await talk.turn(script({ run: "touch free" }));
    expect([file("planned"), file("free")]).toEqual(["", ""]);
  });
});
