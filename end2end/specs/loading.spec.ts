import { randomUUID } from "node:crypto";
import { ADMIN, expect, hydrated, script, test, visit } from "../fixtures.ts";
import { button } from "./support/controls.ts";

test("a chat fetches the code of other screens only for them, and says when it cannot", async ({
  page,
  seed,
  browserErrors,
}) => {
  const chat = await seed.chat(await seed.scene("berth", { "a.txt": "one\n" }), script({ say: "Hello." }));
  const code: string[] = [];
  page.on("request", (request) => request.url().endsWith(".wasm") && code.push(request.url()));
  await visit(page, `/chats/${chat}`);
  expect(code.map((url) => url.split("/").at(-1))).toEqual(["berth_bg.wasm"]);

  browserErrors.allowRequest("aborted", /\.wasm$/);
  browserErrors.allowMessage(/Failed to fetch/);
  await page.route(/\.wasm/, (route) => route.abort());
  await button(page, "Files").click();
  await expect(page.getByText("This part of the page did not load.")).toBeVisible();
  await page.unroute(/\.wasm/);
  await Promise.all([page.waitForEvent("load"), button(page, "Reload the page").click()]);
  await hydrated(page);
  await button(page, "Files").click();
  await expect(button(page, "a.txt")).toBeVisible();

  // A page from before an upgrade must not be given code of the new build.
  const older = code[0].replace(/assets\/\w+/, "assets/older");
  expect((await page.request.get(older)).status()).toBe(404);
  expect((await page.request.get(older.replace("berth_bg.wasm", "icons.svg"))).status()).toBe(200);
});

test("a tab that cannot load offers to try again, and a missing page keeps its sidebar", async ({
  page,
  seed,
  browserErrors,
}) => {
  browserErrors.allowRequest("aborted", "/api/schedules");
  browserErrors.allowRequest(404, /^\/(bots|chats|settings)\//, "/api/chat_summary");
  const bot = await seed.bot();
  await visit(page, `/bots/${bot}/agents`);
  await page.route("**/api/schedules", (route) => route.abort());
  await page.getByRole("link", { name: "Schedules" }).click();
  await expect(button(page, "Try again")).toBeVisible();
  await page.unroute("**/api/schedules");
  await button(page, "Try again").click();
  await expect(page.getByRole("region", { name: "Schedules" })).toBeVisible();

  await page.setViewportSize({ width: 390, height: 800 });
  await expect(button(page, "Open sidebar")).toHaveCount(1);
  const gone = [`/chats/${randomUUID()}`, `/bots/${randomUUID()}`, `/bots/${randomUUID()}/agents`];
  const mistyped = ["/chats/1", "/bots/1/agents", `/bots/${bot}/agent`, "/settings/model"];
  for (const path of [...gone, ...mistyped]) {
    expect((await page.goto(path)).status()).toBe(404);
    await hydrated(page);
    await expect(page.getByRole("heading", { name: "Nothing here" })).toBeVisible();
    await button(page, "Open sidebar").click();
    await expect(button(page, "Open sidebar")).toHaveAttribute("aria-expanded", "true");
  }
  await page.getByRole("link", { name: "Settings", exact: true }).click();
  await expect(page.getByRole("region", { name: "General" })).toBeVisible();
  await expect(page).toHaveURL("/settings/general");
});

test("a bot's tab is sent with its data, and loads no other tab's", async ({ page, seed, api }) => {
  const { bot } = await seed.scene("berth");
  await api("save_git_token", { bot, token: { host: "https://example.com", user: "me", token: "secret" } });
  // The bot, its projects and their tokens are loaded one inside the other.
  const sent = await (await page.request.get(`/bots/${bot}/projects`)).text();
  expect(sent).toContain('aria-label="https://example.com"');

  const calls: string[] = [];
  page.on("request", (request) => calls.push(...(/(?<=\/api\/)\w+/.exec(request.url()) ?? [])));
  await visit(page, `/bots/${bot}/members`);
  await expect.poll(() => calls).toContain("members");
  await page.getByRole("link", { name: "MCP" }).click();
  await expect(page.getByRole("region", { name: "MCP servers" })).toBeVisible();
  const sidebar = ["bots", "chats", "needs_you"];
  expect(new Set(calls.filter((call) => !sidebar.includes(call)))).toEqual(
    new Set(["members", "mcp_servers"]),
  );
});

test("page loads that overlap, or are broken off, leave each other whole", async ({ seed, berth }) => {
  const scene = await seed.scene("berth");
  const chat = await seed.chat(scene, "Hello");
  const titles: [string, RegExp][] = [
    [`/bots/${await seed.bot("First")}/agents`, /^First · Berth$/],
    [`/bots/${await seed.bot("Second")}/members`, /^Second · Berth$/],
    [`/bots/${scene.bot}`, /^New chat · Test bot$/],
    [`/chats/${chat}`, /^(Hello|Scripted chat)$/],
    ["/settings/account", /^Settings · Berth$/],
  ];
  const headers = { authorization: `Bearer ${await berth.createToken(ADMIN.name)}` };
  const load = async (path: string, signal?: AbortSignal) =>
    (await fetch(berth.url + path, { headers, signal })).text();

  await Promise.all(
    titles.map(async ([path, title]) => {
      for (let round = 1; round <= 40; round += 1) {
        // A little later each round, so that loads are cut at every stage.
        const cut = load(path, AbortSignal.timeout(round * 2)).catch((error) => {
          expect(error.name).toBe("TimeoutError");
        });
        expect(/<title>(.*?)<\/title>/.exec(await load(path))?.[1]).toMatch(title);
        await cut;
      }
    }),
  );
});
