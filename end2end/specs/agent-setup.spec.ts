// Every setup mode of both agents, judged by what the upstream received.
import { appendFileSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import {
  ACCOUNT,
  AGENTS,
  credentialOf,
  expect,
  KEYS,
  PACKAGES,
  PLAIN_ANSWER,
  pinnedVersion,
  reload,
  script,
  TITLE,
  test,
  visit,
} from "../fixtures.ts";
import type { Json } from "../scripted/loopback.ts";
import { startModel } from "../scripted/model.ts";
import { AGENT_NAMES, agentRow, button, sendFrom } from "./support/controls.ts";
import { fileIn, filesBelow } from "./support/host.ts";
import { lastRequest, Talk, turnRequests } from "./support/talk.ts";

const DUMP = script({
  run: `(cat /proc/[0-9]*/environ; find "$HOME" /tmp -type f -exec cat {} +) >dump 2>&1; true`,
});

const CHATGPT_ACCESS = `token=$(node -p 'require(process.env.CODEX_HOME + "/auth.json").tokens.access_token'); base=https://chatgpt.com/backend-api`;

for (const agent of AGENTS) {
  test(`${agent} with a pasted API key and base URL`, async ({ seed, api, model, page }) => {
    const bot = await seed.bot();
    const scene = { bot, agent, project: await seed.project(bot) };
    const service = await startModel();
    const key = KEYS[agent];
    const endpoint = agent === "codex" ? /^\/v1\/responses/ : /^\/v1\/messages/;
    await visit(page, `/bots/${bot}/agents?agent=${agent}`);
    const row = agentRow(page, AGENT_NAMES[agent]);
    await row.getByLabel("API key", { exact: true }).fill(` "${key}" `);
    await row.getByLabel("Base URL").fill(` ${service.url}/v1/ `);
    await button(row, "Save").click();
    await expect(row).toContainText("Ready");
    await button(row, "Test").click();
    await expect(row).toContainText(`The test passed. Version: ${pinnedVersion(PACKAGES[agent])}`, {
      timeout: 60_000,
    });
    await expect(row).toContainText("Models: ");
    expect([credentialOf(lastRequest(service)), lastRequest(service).path]).toEqual([
      key,
      expect.stringMatching(endpoint),
    ]);

    await seed.agent(bot, agent, {
      key: `${key.slice(0, 20)}\r\n${key.slice(20)}-2\n`,
      baseUrl: service.url,
    });
    const talk = new Talk(api, scene);
    expect(await talk.turn("Hello")).toMatchObject({ reason: "completed", text: PLAIN_ANSWER });
    expect([credentialOf(lastRequest(service)), lastRequest(service).path]).toEqual([
      `${key}-2`,
      expect.stringMatching(endpoint),
    ]);

    // The title is a request of its own, whose refusal would mark the key before the next message.
    await expect.poll(async () => (await talk.call("chat_summary")).title).toBe(TITLE);
    service.reject([`${key}-2`]);
    expect(await talk.turn("Keep me")).toMatchObject({ reason: "credential_rejected" });
    await expect(row).toContainText("Needs setup");
    await expect(talk.send("Refused")).rejects.toThrow("agent_not_ready");
    await expect(api("test_agent", { bot, agent })).rejects.toThrow("credential_rejected");
    await seed.agent(bot, agent, { baseUrl: service.url });
    expect(await talk.turn("Continue")).toMatchObject({ reason: "completed" });
    expect(JSON.stringify(lastRequest(service).body)).toContain("Keep me");
    expect(model.requests).toEqual([]);
    await service.close();
  });

  test(`${agent} self-managed, set up in the Terminal`, async ({ seed, api, berth, page }) => {
    const bot = await seed.bot();
    const scene = { bot, agent, project: await seed.project(bot) };
    const service = await startModel({ host: "127.0.0.2" });
    const [{ settings }] = await api("bots");
    await api("save_bot_settings", {
      bot,
      settings: { ...settings, private_hosts: [new URL(service.url).host] },
    });
    const manageSelf = () => api("save_agent_setup", { bot, agent, form: { mode: "self_managed" } });
    await manageSelf();
    const row = async () => (await api("agents", { bot })).find(({ id }: Json) => id === agent);
    expect((await row()).has_own_configuration).toBe(false);

    const env = {
      ANTHROPIC_API_KEY: "own-key",
      ANTHROPIC_BASE_URL: service.url,
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    };
    const [program, file, content] =
      agent === "codex"
        ? [
            "codex",
            ".codex/config.toml",
            `model_provider = "own"\nmodel_providers.own = { name = "Own", base_url = "${service.url}/v1", experimental_bearer_token = "own-key" }`,
          ]
        : ["claude", ".claude/settings.json", JSON.stringify({ env })];
    await visit(page, `/bots/${bot}/terminal`);
    const screen = page.locator(".xterm-rows");
    const type = async (line: string) => {
      await screen.click({ force: true });
      await page.keyboard.insertText(line);
      await page.keyboard.press("Enter");
    };
    await expect(screen).toContainText("$");
    const typed = content.replaceAll("\n", "\\n");
    await type(`mkdir -p ~/.${program}; echo -e '${typed}' >~/${file}; clear; ${program} --version`);
    await expect(screen).toContainText(agent === "codex" ? /codex-cli \d/ : "(Claude Code)");
    if (agent === "codex") {
      await page.setViewportSize({ width: 390, height: 700 });
      await type(
        "until [ $(stty size | cut -d' ' -f2) -lt 60 ]; do sleep 0.1; done; clear; echo narrow-$((6*7))",
      );
      await expect(screen).toContainText("narrow-42");
      await reload(page);
      await expect(screen).toContainText("narrow-42");
    }
    await expect.poll(async () => (await row()).has_own_configuration).toBe(true);

    const talk = new Talk(api, scene);
    expect(await talk.turn("Hello")).toMatchObject({ reason: "completed", text: PLAIN_ANSWER });
    expect(credentialOf(lastRequest(service))).toBe("own-key");
    // The gateway cannot read these requests, so the agent's own count stands in.
    const counted = async () =>
      (await api("usage", { days: 1 })).models.map(({ name }: { name: string }) => name);
    await expect.poll(counted).toContain(lastRequest(service).body.model);
    await seed.agent(bot, agent, { baseUrl: service.url });
    expect(await talk.turn("With a key")).toMatchObject({ reason: "completed" });
    expect(credentialOf(lastRequest(service))).toBe(KEYS[agent]);
    expect(JSON.stringify(lastRequest(service).body)).toContain(PLAIN_ANSWER);
    const path = join(berth.dataDir, "bots", bot, "home", file);
    expect(readFileSync(path, "utf8")).toBe(`${content}\n`);

    appendFileSync(path, "a slip\n");
    await manageSelf();
    await expect(api("test_agent", { bot, agent })).rejects.toThrow(basename(file));
    await service.close();
  });
}

test("Claude Code with a token that a terminal wrapped", async ({ seed, api, model }) => {
  const bot = await seed.bot();
  const scene = { bot, agent: "claude-code", project: await seed.project(bot) };
  const save = (secret: string) =>
    api("save_agent_setup", { bot, agent: scene.agent, form: { mode: "oauth", secret } });
  await expect(save(KEYS["claude-code"])).rejects.toThrow("api_key_as_token");
  await save(" sk-ant-oat01-scripted-\n  subscription-token\n");
  expect(await new Talk(api, scene, { access: "no_approvals" }).turn(DUMP)).toMatchObject({
    reason: "completed",
  });
  expect(lastRequest(model).headers.authorization).toBe("Bearer sk-ant-oat01-scripted-subscription-token");
  expect(lastRequest(model).headers["x-api-key"]).toBeUndefined();
  expect(fileIn(scene.project, "dump")).toContain("berth-placeholder");
  expect(fileIn(scene.project, "dump")).not.toContain("subscription-token");
});

test("Codex signs in by device code", async ({ seed, api, berth, model, issuer, page, browserErrors }) => {
  browserErrors.allowRequest(409, "/api/begin_device_login");
  const bot = await seed.bot();
  const scene = { bot, agent: "codex", project: await seed.project(bot) };
  const tab = `/bots/${bot}/agents?agent=codex`;
  await visit(page, tab);
  const row = agentRow(page, "Codex");
  await row.getByRole("radio", { name: "OAuth" }).check();
  const begin = async () => {
    await button(row, "Use Device Code").click();
    await expect(row.getByRole("timer")).toContainText("left");
  };

  issuer.settings.deviceLogin = false;
  await button(row, "Use Device Code").click();
  await expect(row.getByRole("alert")).toContainText(/device code/i);
  issuer.settings.deviceLogin = true;
  await begin();
  await expect(row).toContainText(`${issuer.url}/codex/device`);
  await expect(row).toContainText("phishing");
  issuer.deny();
  await expect(row).toContainText("The sign-in was denied");
  await begin();
  issuer.expire();
  await expect(row).toContainText("The code has expired");
  await begin();
  await button(row, "Cancel").click();
  await begin();
  await page.goto("about:blank");
  issuer.settings.drops = 1;
  issuer.approve();
  await expect.poll(() => issuer.issued.length).toBe(1);
  await visit(page, tab);
  await expect(row).toContainText(`Signed in as ${ACCOUNT.email}`);
  await expect(row).toContainText("Ready");

  const talks = [1, 2].map(() => new Talk(api, scene, { access: "no_approvals" }));
  for (const turn of await Promise.all(talks.map((talk) => talk.turn("Hello"))))
    expect(turn.reason).toBe("completed");
  expect(lastRequest(model).path).toBe("/backend-api/codex/responses");
  expect(credentialOf(lastRequest(model))).toBe(issuer.issued[0]?.access_token);

  model.reject([credentialOf(lastRequest(model))]);
  for (const turn of await Promise.all(talks.map((talk) => talk.turn(DUMP))))
    expect(turn.reason).toBe("completed");
  expect(issuer.issued).toHaveLength(2);
  expect(credentialOf(lastRequest(model))).toBe(issuer.issued[1]?.access_token);
  const kept = Object.values(filesBelow(join(berth.dataDir, "bots"))).join() + berth.log;
  expect(issuer.issued.flatMap(Object.values).filter((token) => kept.includes(token))).toEqual([]);

  const reach = (method: string, path: string) =>
    `curl -so /dev/null -w '%{http_code} ' -X ${method} -H "authorization: Bearer $token" "$base${path}"`;
  const probes = [
    reach("GET", "/wham/usage"),
    reach("POST", "/wham/tasks"),
    reach("GET", "/wham/tasks/list"),
  ];
  const { tools } = await talks[0].turn(script({ run: `${CHATGPT_ACCESS}; ${probes.join("; ")}` }));
  expect(tools[0].output).toMatch(/^(200|404) 40[13] 40[13]/);
  expect(model.requests.filter(({ path }) => path.includes("/tasks"))).toEqual([]);

  await button(row, "Sign out").click();
  await expect(row).toContainText("Needs setup");
  await expect.poll(() => issuer.revoked).toEqual([issuer.issued[1]?.refresh_token]);
});

test("OpenCode runs a turn from its preset", async ({ seed, api, model, page }) => {
  const bot = await seed.bot();
  const project = await seed.project(bot);
  await visit(page, `/bots/${bot}/agents`);
  await button(page, "Add agent").click();
  await button(page, "OpenCode").click();
  await page.getByLabel("Secret").fill("sk-or-scripted-key");
  await page.getByLabel("Host or base URL").fill(`${model.url}/v1`);
  await button(page, "Add").click();
  await expect(agentRow(page, "OpenCode")).toContainText("Ready");

  const { id: agent } = (await api("agents", { bot })).find(({ custom }: Json) => custom);
  const talk = new Talk(api, { bot, agent, project });
  await talk.send(script({ write: "a.txt", content: "one\n" }, { run: "env >dump" }, { say: "Written." }));
  await talk.answer();
  await talk.answer();
  expect(await talk.ended()).toMatchObject({ reason: "completed", text: "Written." });
  expect(fileIn(project, "a.txt")).toBe("one\n");
  expect(fileIn(project, "dump")).toMatch(/OPENROUTER_API_KEY=sk-berth-placeholder/);
  expect(new Set(turnRequests(model).map(credentialOf))).toEqual(new Set(["sk-or-scripted-key"]));
});

test("the Default Agent takes new chats, and the sidebar filters by kind", async ({ seed, api, page }) => {
  const scene = await seed.scene("berth");
  const { bot } = scene;
  const agent = await seed.misbehavingAgent(bot);
  const everyday = new Talk(api, scene);
  await everyday.turn("Everyday");
  await everyday.call("rename_chat", { title: "Everyday" });

  await visit(page, `/bots/${bot}/interaction`);
  await page.getByLabel("Default Agent").selectOption(agent);
  await button(page.getByRole("region", { name: "Interaction" }), "Save").click();
  await expect(page.getByText("Saved", { exact: true })).toBeVisible();
  await page.getByRole("link", { name: "New chat" }).first().click();
  await sendFrom(page, "External");
  await expect(page.getByText(/Heard at large\/medium/)).toBeVisible();
  expect(await api("chats", { bot, kind: null, limit: 9 })).toMatchObject([
    { agent, kind: "acp_agent" },
    { agent: "berth", kind: "chat" },
  ]);

  const listed = page.getByRole("list", { name: "Chats" }).getByRole("link");
  await button(page, /^Filter chats/).click();
  await page.getByRole("menuitemradio").nth(1).click();
  await page.waitForURL(/kind=acp_agent/);
  await expect(listed).toHaveText([/External/]);
  await visit(page, `/bots/${bot}?kind=chat`);
  await expect(listed).toHaveText([/Everyday/]);
  await api("enable_agent", { bot, agent, enabled: false });
  await expect(page.getByText("Misbehaving is switched off.")).toBeVisible();
  await expect(button(page, "Use Berth")).toBeVisible();
});
