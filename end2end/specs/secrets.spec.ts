// Variables, secrets that an agent can read, and secrets that stay at the gateway.
import { join } from "node:path";
import { expect, script, visit } from "../fixtures.ts";
import { type Service, sendJson, serve } from "../scripted/loopback.ts";
import { ALL_AGENTS } from "../support/seed.ts";
import { approval, button } from "./support/controls.ts";
import { fileIn, filesBelow } from "./support/host.ts";
import { test as base } from "./support/online.ts";
import { row } from "./support/settings.ts";
import { Talk } from "./support/talk.ts";

const TOKEN = "token-that-stays-at-the-gateway";
const READABLE = "readable-password";
const POST = `curl -sS -H "Authorization: Bearer $API_TOKEN" -d '{"job":1}' https://api.test/jobs?n=1`;

const test = base.extend<{ service: Service }>({
  /** It echoes what it is sent. */
  service: async ({ internet }, use) => {
    const service = await serve(({ headers, path }, response) => sendJson(response, 200, { headers, path }));
    for (const name of ["api.test", "other.test"]) internet.host(name, service.url);
    await use(service);
    await service.close();
  },
});

test("a pasted .env fills the form, and a readable secret is masked", async ({ page, api, seed, cli }) => {
  const scene = await seed.scene("berth");
  const { bot } = scene;
  await visit(page, `/bots/${bot}/variables`);
  await cli.ok(["secret", "set", bot, "API_TOKEN", "--host", "api.test", "--stdin"], "an-earlier-token");
  await cli.ok(["secret", "set", bot, "API_TOKEN", "--stdin"], "a-later-token");
  await expect(row(page, "API_TOKEN")).toContainText("api.test");
  await button(page, "Add variables").click();
  const pasted = `\ufeff# Ours\r\nexport MODE = "two words" # why\r\n\r\nDB_PASSWORD='${READABLE}'\r\nAPI_TOKEN=${TOKEN}\nKEY="first-line\nsecond-line"`;
  await page.getByLabel("Name", { exact: true }).evaluate((field, text) => {
    const clipboardData = new DataTransfer();
    clipboardData.setData("text", text);
    field.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true }));
  }, pasted);
  await expect(page.getByText("Replaces the saved one")).toHaveCount(1);
  await button(page.getByRole("dialog"), "Save").click();
  await expect(row(page, "MODE")).toContainText("two words");
  await expect(row(page, "DB_PASSWORD")).toContainText("agents can read");
  expect(JSON.stringify(await api("variables", { bot }))).not.toContain(READABLE);
  await api("save_variables", {
    bot,
    variables: [{ project: scene.project.id, name: "MODE", value: "own" }],
  });
  expect(await cli.ok(["exec", bot, "--", "printenv", "MODE"])).toBe("two words");

  for (const agent of ALL_AGENTS) {
    if (agent !== "berth") await seed.agent(bot, agent);
    const talk = new Talk(api, { ...scene, agent }, { access: "no_approvals" });
    const run =
      'echo "$MODE $DB_PASSWORD" | tee seen; printf %.5s "$DB_PASSWORD"; sleep 0.5; echo "$DB_PASSWORD" | cut -c6-; printenv KEY API_TOKEN | cat -n';
    const { text } = await talk.turn(script({ run }, { echo: true }));
    expect(fileIn(scene.project, "seen"), agent).toBe(`own ${READABLE}\n`);
    expect(text, agent).toContain("own [secret DB_PASSWORD]");
    expect(text, agent).toMatch(/2\s+\[secret KEY\].*placeholder/s);
    for (const form of [[], ["--json"]])
      expect(await cli.ok(["show", talk.id, ...form]), agent).not.toContain(READABLE);
  }

  const refused = (variable: object) => expect(api("save_variables", { bot, variables: [variable] })).rejects;
  await refused({ name: "DB_PASSWORD" }).toThrow("secret_value_needed");
  await refused({ name: "DB_PASSWORD", host: "other.test" }).toThrow("secret_value_needed");
  await refused({ name: "https_proxy", value: "x" }).toThrow("reserved_variable");
  await refused({ name: "a.b", value: "x" }).toThrow(/not_variable.*a\.b/);
  await refused({ name: "WIDE", value: TOKEN, host: "*.test" }).toThrow("secret_host");
  await refused({ name: "PIN", value: "1234", secret: true }).toThrow("secret_too_short");
});

test("a host's secret stays outside, and changes with it wait for a person", async ({
  page,
  api,
  berth,
  seed,
  cli,
  service,
}) => {
  const scene = await seed.scene("berth");
  const { bot } = scene;
  await cli.ok(["secret", "set", bot, "API_TOKEN", "--host", "API.test", "--stdin"], `${TOKEN}\r\n`);
  await api("save_bot_settings", { bot, settings: { hosts: ["other.test"] } });
  const posts = () => service.requests.filter(({ method }) => method === "POST");

  const talk = new Talk(api, scene, { access: "no_approvals" });
  const reads = [
    'curl -sS -H "Private-Token: $API_TOKEN" -H "X-Note: $API_TOKEN" "https://api.test/?api_key=$API_TOKEN&q=$API_TOKEN"',
    'curl -sS -u "me:$API_TOKEN" https://api.test/',
    'curl -sS -H "Authorization: Bearer $API_TOKEN" https://other.test/',
  ];
  await talk.turn(script({ run: `{ env; ${reads.join("; ")}; } >seen` }));
  const placeholder = "berth-bot-API_TOKEN-placeholder";
  const login = Buffer.from(`me:${TOKEN}`).toString("base64");
  expect(service.requests).toMatchObject([
    {
      headers: { "private-token": TOKEN, "x-note": placeholder },
      path: `/?api_key=${TOKEN}&q=${placeholder}`,
    },
    { headers: { authorization: `Basic ${login}` } },
    { headers: { authorization: `Bearer ${placeholder}` } },
  ]);
  expect(Object.values(filesBelow(join(berth.dataDir, "bots"))).join()).not.toMatch(
    new RegExp(`${TOKEN}|${login}`),
  );

  await talk.send(script({ run: POST }));
  await visit(page, talk.path);
  await expect(approval(page)).toContainText(/API_TOKEN.*POST https:\/\/api.test\/jobs\?n=1.*\{"job":1\}/s);
  expect(posts()).toEqual([]);
  await button(page, "Deny").click();
  await talk.ended();

  await talk.send(
    script({ run: `${POST} & while [ ! -e give-up ]; do sleep 0.05; done; kill $!` }, { hold: "late" }),
  );
  const { id } = await talk.asked();
  await cli.ok(["exec", bot, "--", "touch", "sample/give-up"]);
  await talk.until(({ approvals }) => approvals.length === 0);
  await expect(talk.call("answer", { approval: id, answer: "allow_once" })).rejects.toThrow(
    "already_answered",
  );
  await talk.call("stop");
  expect(posts()).toEqual([]);

  await talk.send(script({ run: POST }, { run: POST.replace("n=1", "n=2") }));
  await talk.answer("allow_always");
  await talk.ended();
  expect(posts()).toMatchObject(Array(2).fill({ headers: { authorization: `Bearer ${TOKEN}` } }));

  const fromTerminal = await cli.run(["exec", bot, "--", "sh", "-c", POST]);
  expect(fromTerminal.stdout).toContain("only a chat can give");
  expect(posts()).toHaveLength(2);
});
