// The promises on whichever back end the environment names: `scripts/backends/with.sh` sets it up.
// Files are looked at through the server, since Docker and Kubernetes keep them out of our sight.
import { join } from "node:path";
import { ADMIN, credentialOf, expect, KEYS, script, visit } from "../fixtures.ts";
import type { Json } from "../scripted/loopback.ts";
import { behind, setUpEnded, test, useChannel } from "./support/online.ts";
import { lastHeard, lastRequest, Talk } from "./support/talk.ts";

const CHOOSES_BACKEND =
  /^(KUBECONFIG|BERTH_(BACKEND|DOCKER_HOST|WORKSPACE_IMAGE|KUBERNETES_NAMESPACE|STORAGE_CLASS|VOLUME_SIZE))$/;
const settings = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => CHOOSES_BACKEND.test(name)),
);
const backend = settings.BERTH_BACKEND ?? "bubblewrap";

test.use({
  settings: ({ internet }, use) => use({ ...behind(internet), ...settings, BERTH_AGENT_START_LIMIT: "300" }),
});
test.describe.configure({ timeout: 600_000 });

test(`Codex keeps the promises on ${backend}`, async ({ page, berth, model, seed, another, scratch }) => {
  let api = berth.apiFor(ADMIN.name);
  const bot = await seed.bot();
  const { id } = await api("add_project", { bot, project: { name: "sample", source: "empty" } });
  const scene = { bot, agent: await seed.agent(bot, "codex"), project: { id, name: "sample", path: "" } };
  const talk = new Talk((name, args) => api(name, args), scene, { access: "ask" });
  const place = { project: id };
  const read = async (path: string): Promise<string> =>
    (await api("read_file", { bot, place, path })).Text.text;
  const names = async (): Promise<string[]> =>
    (await api("list_files", { bot, place, folder: "" })).entries.map(({ path }: Json) => path);
  // This waits for the last turn's snapshot, which would otherwise hold a later edit too.
  const changed = async (): Promise<string[]> =>
    (await talk.call("changes", { scope: "chat" })).map(({ path }: Json) => path);
  expect((await api("workspace", { bot })).backend.toLowerCase()).toBe(backend);

  await test.step("Ask for approval asks, and then runs the command", async () => {
    await talk.send(`The word is heliotrope.\n${script({ run: "echo one > a.txt" }, { say: "Written." })}`);
    await talk.asked();
    expect(await names()).not.toContain("a.txt");
    await talk.answer();
    expect(await talk.ended()).toMatchObject({ reason: "completed", text: "Written." });
    expect(await read("a.txt")).toBe("one\n");
    expect(await changed()).toEqual(["a.txt"]);

    // The model does not ask for leave here, so only Codex's own sandbox or Berth stands in the way.
    await talk.send(script({ run: "touch unasked", escalate: false }));
    const { state } = await talk.until((state) => !state.turn || state.approvals.length > 0);
    expect(await names()).not.toContain("unasked");
    if (backend !== "bubblewrap") expect(state.approvals).toHaveLength(1);
    if (state.turn) await talk.deny();
    await talk.ended();
  });

  await test.step("Read-only reads and cannot write", async () => {
    await talk.setAccess("read_only");
    const turn = await talk.turn(
      script({ run: "cat a.txt; echo two > a.txt", escalate: false }, { echo: true }),
    );
    // Codex reads the two outputs apart, so either may come first.
    expect(turn.text, turn.detail).toContain("Read-only file system");
    expect(turn.text).toMatch(/^one$/m);
    expect(await read("a.txt")).toBe("one\n");
  });

  await test.step("Plan cannot write until the plan is approved", async () => {
    await talk.setAccess("no_approvals");
    await talk.setAccess("plan");
    await talk.send(script({ run: "touch early" }, { plan: "# A plan" }, { run: "touch planned" }));
    await talk.answer();
    expect(await talk.answer()).toHaveProperty("plan");
    expect(await talk.ended()).toMatchObject({ reason: "completed" });
    expect((await names()).filter((name) => /early|planned/.test(name))).toEqual(["planned"]);
  });

  await test.step("the key reaches the model, and is nowhere in the container", async () => {
    await talk.setAccess("no_approvals");
    await talk.turn(
      script({
        run: "{ env; cat /proc/[0-9]*/environ ~/.codex/*.*; } 2>&1 | tr -cd '[:print:]' | grep -o 'sk-[a-zA-Z0-9_-]*\\|HOME=' > seen",
      }),
    );
    expect(credentialOf(lastRequest(model))).toBe(KEYS.codex);
    expect(await read("seen")).toContain("HOME=");
    expect(await read("seen")).not.toContain(KEYS.codex);
  });

  await test.step("Stop kills what will not end", async () => {
    // The lock is held for as long as the process lives, in whichever container one looks from.
    await talk.send(
      script({
        run: "trap '' TERM INT HUP; setsid flock held sh -c 'touch started; tail -f /dev/null' & wait",
      }),
    );
    await expect.poll(names, { timeout: 120_000 }).toContain("started");
    await talk.call("stop");
    expect(await talk.ended()).toMatchObject({ reason: "by_user" });
    expect(await changed()).toContain("started");
  });

  await test.step("a set-up gives the project and a new worktree their tools, and the agent has skills", async () => {
    await useChannel(api, bot);
    const recipe = { tools: ["node@20"], script: "node --version >set-up", variables: [["MODE", "own"]] };
    await api("approve_environment", { bot, place, proposed: {}, recipe });
    expect(await setUpEnded(api, bot, place)).toMatchObject({ state: "ready" });
    await api("save_skill", {
      skill: { kind: "skill", name: "tone", description: "Tone", text: "Be brief." },
    });
    const run =
      "cat set-up; node --version; cat /opt/berth/skills/skills/tone/*; touch /opt/berth/tools/x 2>&1";
    const expected = /v20.*v20.*Be brief.*Read-only file system/s;
    const commit = "git commit -q --allow-empty -m first";
    expect((await talk.turn(script({ run: `${commit}; ${run}` }, { echo: true }))).text).toMatch(expected);
    const side = new Talk(api, scene, { access: "no_approvals" }, { worktree_branch: "side" });
    expect((await side.turn(script({ run }, { echo: true }))).text).toMatch(expected);
    const look = script({ run: "grep -rls '[h]eliotrope' /home /var/berth; echo searched" });
    expect((await side.turn(look)).tools[0].output).toBe("searched\n");
    await side.call("delete_chat");
  });

  await test.step("the terminal and the file browser see the same files", async () => {
    const { version } = (await api("read_file", { bot, place, path: "a.txt" })).Text;
    await api("save_file", { bot, place, path: "a.txt", text: "edited\n", version });
    await visit(page, `/bots/${bot}/terminal`);
    const screen = page.locator(".xterm-rows");
    await expect(screen).toContainText("$", { timeout: 120_000 });
    await page.locator(".xterm").click();
    await page.keyboard.type("cd /workspace/sample\n");
    await page.keyboard.type(
      "echo $(cat a.txt) $(id -u) $(flock -n held echo free) $MODE $(node --version)\n",
    );
    await expect(screen).toContainText("edited 1000 free own v20");
    await page.goto("about:blank");
  });

  await test.step("a killed server goes on with the turn", async () => {
    await talk.send(script({ hold: "cut" }, { say: "Went on." }));
    await model.reached("cut");
    await berth.kill();
    model.release("cut");
    await berth.start();
    expect(await talk.ended()).toMatchObject({ reason: "completed", notices: ["interrupted"] });
    expect(lastHeard(model)).toContain("heliotrope");
    expect(await changed()).toContain("a.txt");
  });

  await test.step("a backup holds the projects and the snapshots", async () => {
    const file = join(scratch, "berth.tar.gz");
    await berth.cli(["backup", file, "--data-dir", berth.dataDir, "--with-key"]);
    expect((await talk.state()).agent_live).toBe(true);
    const restored = another(join(scratch, "restored"));
    await restored.cli(["restore", file, "--data-dir", restored.dataDir]);
    await berth.stop();
    await restored.start();
    api = restored.apiFor(ADMIN.name);
    const { text, version } = (await api("read_file", { bot, place, path: "a.txt" })).Text;
    await api("save_file", { bot, place, path: "a.txt", text: `${text}more\n`, version });
    expect(await read("a.txt")).toBe("edited\nmore\n");
    expect(JSON.stringify(await talk.call("diff", { scope: "chat", path: "a.txt" }))).toContain("one");
  });
});
