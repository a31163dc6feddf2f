import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { get } from "node:http";
import { basename, join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { ADMIN, expect, hydrated, PLAIN_ANSWER, reload, script, visit } from "../fixtures.ts";
import type { Json } from "../scripted/loopback.ts";
import { SCRIPTS, statusOf, test } from "../support/hosting.ts";
import { BINARY, findChromium } from "../support/paths.ts";
import { answers, button, sendFrom } from "./support/controls.ts";
import { Talk } from "./support/talk.ts";

const HOST = "berth.test";
const METRICS_TOKEN = "a-dummy-metrics-token";
/** Heartbeats come every 10 s, so what survives this survives nginx's usual 60 s. */
const IDLE_SECONDS = 15;
const MANUAL = readFileSync(new URL("../../docs/hosting.md", import.meta.url), "utf8");

test("behind nginx, at a sub-path and over plain HTTP", async ({
  berth,
  api,
  seed,
  nginx,
  playwright,
  browserErrors,
  after,
}) => {
  const scene = await seed.scene("berth");
  Object.assign(berth.env, {
    BERTH_BASE_PATH: " tools/berth/ ",
    BERTH_TRUSTED_PROXIES: "10.0.0.0/8, 127.0.0.1",
  });
  await berth.restart();
  expect(berth.link).toBe(`${berth.url}/tools/berth/`);
  expect(await statusOf(`${berth.url}/healthz`)).toBe(200);
  expect(await statusOf(`${berth.url}/login`)).toBe(404);

  const location = (/```nginx\n([^`]+)```/.exec(MANUAL)?.[1] ?? "")
    .replace("location /berth/", "location /tools/berth/")
    .replace("http://127.0.0.1:7420", berth.url);
  const root = `http://${HOST}:${await nginx(`proxy_read_timeout ${IDLE_SECONDS}s; ${location}`)}/tools/berth`;
  berth.url += "/tools/berth";

  const args = ["--disable-gpu", "--no-proxy-server", `--host-resolver-rules=MAP ${HOST} 127.0.0.1`];
  const browser = await playwright.chromium.launch({ executablePath: findChromium(), args });
  after(() => browser.close());
  const context = await browser.newContext({ locale: "en-US" });
  browserErrors.watch(context);
  const page = await context.newPage();
  const strays: string[] = [];
  page.on("request", (request) => {
    if (request.url().startsWith("http") && !request.url().startsWith(root)) strays.push(request.url());
  });

  await visit(page, `${root}/bots/${scene.bot}`);
  expect(await page.evaluate("isSecureContext")).toBe(false);
  await page.getByRole("textbox").first().fill(ADMIN.name);
  await page.locator("input[type=password]").fill(ADMIN.password);
  await page.keyboard.press("Enter");
  await page.waitForURL(`${root}/bots/${scene.bot}`);
  await hydrated(page);
  expect(await context.cookies()).toMatchObject([{ path: "/tools/berth/", secure: false, httpOnly: true }]);

  await test.step("ids, upload, streaming and copy", async () => {
    // Above nginx's default limit of 1 MB.
    const file = { name: "notes.txt", mimeType: "text/plain", buffer: Buffer.alloc(2 << 20, "note\n") };
    await page.locator("input[type=file]").first().setInputFiles(file);
    await sendFrom(page, "Hello");
    await expect(answers(page).last()).toContainText(PLAIN_ANSWER);
    await expect(page).toHaveURL(new RegExp(`^${root}/chats/`));
    const address = await page.getByRole("link", { name: /notes\.txt/ }).getAttribute("href");
    expect(await page.evaluate(async (url) => (await (await fetch(url ?? "")).blob()).size, address)).toBe(
      2 << 20,
    );

    await answers(page).last().hover();
    await button(page, "Copy").last().click();
    const field = page.getByRole("textbox", { name: "Message", exact: true });
    await field.press("ControlOrMeta+v");
    await expect(field).toHaveValue(PLAIN_ANSWER);
  });

  await test.step("heartbeats carry a quiet socket past the idle limit", async () => {
    const opening = page.waitForEvent("websocket");
    await reload(page);
    const socket = await opening;
    for (let beat = 0; beat < 2; beat++) {
      await socket.waitForEvent("framereceived", {
        predicate: ({ payload }) => /heartbeat/i.test(String(payload)),
      });
    }
    await socket.waitForEvent("framesent", {
      predicate: ({ payload }) => /heartbeat/i.test(String(payload)),
    });
    await socket.waitForEvent("framereceived", {
      predicate: ({ payload }) => /heartbeat/i.test(String(payload)),
    });
    await sendFrom(page, script({ say: "Still connected." }));
    await expect(answers(page).last()).toContainText("Still connected.");
    expect(socket.isClosed()).toBe(false);
  });

  await test.step("every link stays below the base path", async () => {
    for (const path of ["/bots", `/bots/${scene.bot}/agents`, "/settings", ""]) {
      await visit(page, `${root}${path}`);
      const links = await page
        .locator("a[href^='/']")
        .evaluateAll((all) => all.map((link) => link.getAttribute("href")));
      expect(links.length).toBeGreaterThan(0);
      expect(links.filter((link) => !/^\/tools\/berth(?!\/tools)(\/|$)/.test(link ?? ""))).toEqual([]);
    }
    await page.locator("a[href*='/chats/']").first().click();
    await expect(answers(page).last()).toContainText("Still connected.");
    expect(strays).toEqual([]);
    expect((await api("audit_log"))[0]).toMatchObject({ deed: "signed_in", subject: "127.0.0.1" });
  });
});

test("forwarded headers count only from a trusted proxy", async ({ berth, api }) => {
  async function signIn(headers: Record<string, string>, password = ADMIN.password) {
    const response = await fetch(`${berth.url}/api/sign_in`, {
      method: "POST",
      headers: { origin: berth.url, "content-type": "application/json", connection: "close", ...headers },
      body: JSON.stringify({ name: ADMIN.name, password }),
    });
    const secure = /Secure/.test(response.headers.get("set-cookie") ?? "");
    return { status: response.status, secure, from: (await api("audit_log"))[0]?.subject };
  }
  const chain = { "x-forwarded-for": "192.0.2.66, 198.51.100.7, 10.1.2.3" };
  const outside = { "x-forwarded-host": "berth.test", "x-forwarded-proto": "https" };

  expect(await signIn({ ...chain, ...outside })).toEqual({ status: 200, secure: false, from: "127.0.0.1" });
  expect(await signIn({ ...outside, origin: "https://berth.test" })).toMatchObject({ status: 403 });

  berth.env.BERTH_TRUSTED_PROXIES = "127.0.0.1,10.0.0.0/8";
  await berth.restart();
  const proxied = { ...chain, ...outside, origin: "https://berth.test" };
  expect(await signIn(proxied)).toEqual({ status: 200, secure: true, from: "198.51.100.7" });
  expect(await signIn({ ...proxied, origin: "http://berth.test" })).toMatchObject({ status: 403 });
  for (let attempt = 0; attempt < 5; attempt++) await signIn(proxied, "a wrong password");
  expect(await signIn(proxied)).toMatchObject({ status: 429 });
  expect(await signIn({ ...proxied, "x-forwarded-for": "198.51.100.8" })).toMatchObject({ status: 200 });
});

test("a server on loopback refuses a name that is not its own", async ({ berth }) => {
  const { port } = new URL(berth.url);
  const status = async (host: string): Promise<number | undefined> => {
    const [reply] = await once(
      get(`${berth.url}/login`, { headers: { host: `${host}:${port}` } }),
      "response",
    );
    return reply.resume().statusCode;
  };
  expect(await Promise.all(["localhost", "127.0.0.1", "rebound.example"].map(status))).toEqual([
    200, 200, 403,
  ]);
  await expect(
    berth.apiFor(ADMIN.name)("set_up", { token: "x", name: "x", password: ADMIN.password }),
  ).rejects.toThrow();
  await expect.poll(() => berth.log).toMatch(/rebound\.example.*wrong setup token/s);
});

test("metrics need their token and name nobody", async ({ berth, api, seed }) => {
  const bearer = (token: string) => ({ authorization: `Bearer ${token}` });
  expect(await statusOf(`${berth.url}/metrics`, bearer(METRICS_TOKEN))).not.toBe(200);
  berth.env.BERTH_METRICS_TOKEN = `${METRICS_TOKEN}\n`;
  await berth.restart();
  const talk = new Talk(api, await seed.scene("berth"));
  await talk.turn("Hello");
  const token = await berth.createToken(ADMIN.name);
  await statusOf(`${berth.url}${talk.path}`, bearer(token));
  await statusOf(`${berth.url}/no/such/${talk.id}`, bearer(token));

  for (const headers of [{}, bearer(token)])
    expect(await statusOf(`${berth.url}/metrics`, headers)).toBe(401);
  const text = await (await fetch(`${berth.url}/metrics`, { headers: bearer(METRICS_TOKEN) })).text();
  expect(text.split("\n")).toEqual(
    expect.arrayContaining([
      "berth_users 1",
      "berth_sandbox_up 1",
      'berth_chats{status="done"} 1',
      'berth_http_responses_total{route="/chats/{chat}",status="200"} 1',
    ]),
  );
  expect(text).not.toMatch(/[0-9a-f]{8}-|admin/);
});

test("bad settings are refused by name, and every setting is in the manual", async ({ berth, scratch }) => {
  for (const [flags, message] of [
    ["--base-path /a/../b", "expected a path"],
    ["--base-path /a --public-url https://berth.test/b", "must be the path of --public-url"],
    ["--trusted-proxies nginx", "nginx is no address"],
    ["--metrics-token short", "at least 16"],
    ["--oidc-issuer https://id.test", "--public-url"],
    ["--database-url mysql://db.test", "must begin with postgres://"],
  ] as const) {
    const serve = ["serve", "--data-dir", scratch, "--listen", "127.0.0.1:0", ...flags.split(" ")];
    await expect(berth.cli(serve)).rejects.toHaveProperty("stderr", expect.stringContaining(message));
  }
  const variables = (await berth.cli(["serve", "--help"])).match(/BERTH_[A-Z_]+/g) ?? [];
  expect(variables.length).toBeGreaterThan(20);
  expect(variables.filter((name) => !MANUAL.includes(`\`${name}\``))).toEqual([]);
});

test("the release archive, unpacked elsewhere, runs a turn", async ({ berth, api, seed, scratch }) => {
  const env = { ...process.env, GZIP_LEVEL: "1" };
  const archive = String(execFileSync(join(SCRIPTS, "pack.sh"), [BINARY, scratch], { env })).trim();
  execFileSync("sh", ["-ec", 'sha256sum --check "$0.sha256"; tar -xzf "$0"', archive], { cwd: scratch });
  const folder = join(scratch, basename(archive, ".tar.gz"));
  expect(readdirSync(folder, { recursive: true })).toEqual(
    expect.arrayContaining([
      "docs/hosting.md",
      "deploy/berth.service",
      "licenses/xterm.LICENSE",
      "licenses/lucide.LICENSE",
    ]),
  );

  berth.program = join(folder, "berth");
  await berth.restart();
  const turn: Json = await new Talk(api, await seed.scene("berth")).turn("Hello");
  expect(turn).toMatchObject({ reason: "completed", text: PLAIN_ANSWER });
  const wasm = /\/assets\/[^"']+\.wasm/.exec(await (await fetch(`${berth.url}/login`)).text())?.[0];
  expect(await statusOf(`${berth.url}${wasm}`)).toBe(200);
});

test("an internal error is logged under its request, without the query", async ({ berth, seed, api }) => {
  const bot = await seed.bot();
  await seed.project(bot);
  const database = new DatabaseSync(join(berth.dataDir, "berth.db"), { timeout: 10_000 });
  database.exec("UPDATE projects SET source = 'damaged'");
  database.close();

  const { reference } = JSON.parse((await api("projects", { bot }).catch((error) => error)).body).internal;
  const call = String.raw`ERROR request\{id=\d+ method=POST route="/api/\{name\}" call="projects"\}`;
  berth.expectError(new RegExp(`${call}.*expected value.*${reference}`));

  const token = await berth.createToken(ADMIN.name);
  const headers = { authorization: `Bearer ${token}` };
  await (await fetch(`${berth.url}/bots/${bot}/projects?secret=in-the-query`, { headers })).text();
  berth.expectError(/ERROR request\{id=\d+ method=GET route="\/bots\/\{bot\}[^"]*"\}.*expected value/);

  await berth.stop();
  expect(berth.log).not.toContain("in-the-query");
  expect(berth.log).not.toContain(token);
});
