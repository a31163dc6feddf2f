// From the setup link to a changed file, through the pages alone.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import {
  ADMIN,
  AGENTS,
  credentialOf,
  expect,
  hydrated,
  KEYS,
  reload,
  script,
  TITLE,
  test,
  visit,
} from "../fixtures.ts";
import { AGENT_NAMES, agentRow, approval, button, sendFrom } from "./support/controls.ts";
import { filesBelow } from "./support/host.ts";
import { turnRequests } from "./support/talk.ts";

test.use({ firstStart: true });

const DUMP = `(env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline; find "$HOME" /tmp /etc/codex /etc/berth /run/berth -type f -exec cat {} +) >dump 2>&1; echo dumped-$((6*7))`;

for (const agent of AGENTS) {
  test(`a newcomer's first task with ${agent}`, async ({ page, berth, model, seed, newDevice }) => {
    await visit(page, berth.link);
    await page.getByLabel("Name").fill(ADMIN.name);
    await page.getByLabel("Password").fill(ADMIN.password);
    await button(page, "Create account").click();
    await page.getByLabel("Bot name").waitFor();
    await hydrated(page);
    await page.getByLabel("Bot name").fill("Harbour");
    await button(page, "Create bot").click();
    await page.waitForURL(/\/agents/);
    const bot = /bots\/([^/]+)/.exec(page.url())?.[1] ?? "";

    const row = agentRow(page, AGENT_NAMES[agent]);
    await expect(row).toContainText("Disabled");
    await row.getByRole("switch").click();
    await expect(row).toContainText("Needs setup");
    await row.getByLabel("API key", { exact: true }).fill(KEYS[agent]);
    await button(row, "Save").click();
    await expect(row).toContainText("Ready");

    await page.getByRole("link", { name: "Add a project" }).click();
    await button(page, "Add project").click();
    await page.getByLabel("Project name").fill("site");
    await page.keyboard.press("Enter");
    await page.getByRole("listitem", { name: "site" }).waitFor();
    const project = join(seed.workspace(bot), "site");

    await page.getByRole("link", { name: "New chat" }).first().click();
    await expect(button(page, /^Access mode/)).toContainText("Ask for approval");
    const steps = script(
      { think: "A greeting is wanted." },
      { hold: "thinking" },
      { say: "Writing it now." },
      { write: "hello.txt", content: "hello\n" },
      { run: DUMP },
      { run: "touch unwanted" },
    );
    await sendFrom(page, `Write a greeting\n${steps}`);
    await expect(page.getByText("A greeting is wanted.", { exact: true })).toBeVisible();
    model.release("thinking");

    await expect(approval(page)).toContainText("hello.txt");
    expect(Object.keys(filesBelow(project))).not.toContain("hello.txt");
    const second = await newDevice();
    await visit(second, new URL(page.url()).pathname);
    await button(second, "Allow once").click();
    await expect(approval(page)).toContainText("dumped-");
    expect(readFileSync(join(project, "hello.txt"), "utf8")).toBe("hello\n");
    await button(page, "Allow once").click();
    await expect(approval(page)).toContainText("touch unwanted");
    await button(page, "Deny").click();
    await expect(button(page, "Stop")).toBeHidden();
    await expect(page.getByText("Stopped by you.")).toHaveCount(0);
    expect(Object.keys(filesBelow(project))).not.toContain("unwanted");
    await expect(page).toHaveTitle(new RegExp(TITLE));

    const feed = (on = page) => on.getByRole("log").innerText();
    await reload(page);
    await expect.poll(async () => (await feed(second)) === (await feed())).toBe(true);
    await button(page, /^Run \(env/).click();
    await expect(page.getByText("dumped-42")).toBeVisible();

    expect(new Set(turnRequests(model).map(credentialOf))).toEqual(new Set([KEYS[agent]]));
    expect(readFileSync(join(project, "dump"), "latin1")).toContain("berth-placeholder");
    const shown = {
      page: await page.content(),
      bodies: JSON.stringify(model.requests.map(({ body }) => body)),
    };
    await berth.stop();
    const places = { ...filesBelow(berth.dataDir), ...shown, log: berth.log };
    expect(
      Object.entries(places).flatMap(([name, text]) => (text.includes(KEYS[agent]) ? name : [])),
    ).toEqual([]);
  });
}
