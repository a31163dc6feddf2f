// Every screen under axe, some also while loading or failed, and the main job with no pointer.
// SCREENSHOTS names a folder to save each screen in.
import { join } from "node:path";
import { AxeBuilder } from "@axe-core/playwright";
import type { Page, Route } from "@playwright/test";
import { SAMPLE_FILES } from "../demo/task.ts";
import { ADMIN, expect, hydrated, script, test, visit } from "../fixtures.ts";
import { approval, button } from "./support/controls.ts";
import { fileIn } from "./support/host.ts";
import { Talk } from "./support/talk.ts";

const BOT_TABS =
  "agents projects files terminal schedules interaction mcp variables network workspace members general";
const SETTINGS_TABS = "general account models roles skills usage people audit";
const TRY_AGAIN = /^(Try again|Повторить)$/;
const LOOKS = [
  { name: "desktop", viewport: { width: 1440, height: 900 }, colorScheme: "light", locale: "en-US" },
  { name: "phone", viewport: { width: 390, height: 844 }, colorScheme: "dark", locale: "ru-RU" },
] as const;

for (const { name, ...look } of LOOKS) {
  test(`no screen has a serious finding or scrolls sideways: ${name}`, async ({
    api,
    berth,
    seed,
    model,
    newDevice,
    browserErrors,
  }) => {
    test.slow();
    browserErrors.allowRequest(404, "/nowhere");
    browserErrors.allowRequest("aborted", /^\/api\//);
    const scene = await seed.scene("berth", SAMPLE_FILES);
    const [done, waiting, failed] = ["no_approvals", "ask", "ask"].map(
      (access) => new Talk(api, scene, { access }),
    );
    const edit = { edit: "duration.js", old: "seconds / 60", new: "(seconds % 3600) / 60" };
    const answer =
      "## Fixed\n\nSee [the notes](https://example.com).\n\n```js\nconst minutes = 2; // of 60\n```";
    await done.turn(script({ think: "Hmm." }, edit, { run: "node --test" }, { say: answer }));
    await failed.turn(script({ say: "Half" }, { fail: "output_limit" }));
    await waiting.send(
      script({ steps: [{ text: "Write it", status: "in_progress" }] }, { write: "a.txt", content: "a\n" }),
    );
    await waiting.asked();
    const [commanding, limited] = [new Talk(api, scene), new Talk(api, scene)];
    await commanding.send(script({ run: "npm run lint | tail -5", why: "Check the style" }));
    await commanding.asked();
    await limited.turn("A first try");
    model.trouble(() => ({ limitUntil: Date.now() + 3_600_000 }));
    await limited.call("go_back", { turn: 2, chosen: [], draft: { id: crypto.randomUUID(), text: "Again" } });
    await limited.waits();
    model.trouble();

    const page = await newDevice({ ...look, reducedMotion: "reduce" });
    const findings: string[] = [];
    const examine = async (screen: string, { loading = false } = {}): Promise<void> => {
      const placeholders = page.locator(".loading:visible");
      // A placeholder fades in, and axe would measure its contrast on the way.
      await (loading
        ? expect(placeholders.first()).toHaveCSS("opacity", "1")
        : expect(placeholders).toHaveCount(0));
      const { violations } = await new AxeBuilder({ page })
        .setLegacyMode()
        .options({ resultTypes: ["violations"] })
        .analyze();
      for (const { id, nodes } of violations.filter(
        ({ impact }) => impact === "serious" || impact === "critical",
      )) {
        findings.push(
          ...nodes.map((node) => `${screen}: ${id} at ${node.target}: ${node.any[0]?.message ?? ""}`),
        );
      }
      if (await page.evaluate(() => document.documentElement.scrollWidth > innerWidth))
        findings.push(`${screen}: too wide`);
      if (process.env.SCREENSHOTS)
        await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}-${screen}.png`) });
    };
    const screens = {
      new: `/bots/${scene.bot}`,
      waiting: waiting.path,
      failed: failed.path,
      commanding: commanding.path,
      limited: limited.path,
      bots: "/bots",
      "needs-you": "/needs-you",
      missing: "/nowhere",
      login: "/login",
      ...Object.fromEntries(BOT_TABS.split(" ").map((tab) => [`bot-${tab}`, `/bots/${scene.bot}/${tab}`])),
      ...Object.fromEntries(SETTINGS_TABS.split(" ").map((tab) => [`settings-${tab}`, `/settings/${tab}`])),
      done: done.path,
    };
    for (const [screen, path] of Object.entries(screens)) {
      await visit(page, path);
      await examine(screen);
    }
    await page.locator("button.usage").click();
    await page.getByRole("dialog").getByRole("textbox").first().waitFor();
    await examine("usage");
    await page.keyboard.press("Escape");
    await page
      .getByRole("log")
      .getByRole("button", { name: /^(Review|Проверка)/ })
      .first()
      .click();
    await page.getByText("(seconds % 3600)").last().waitFor();
    await examine("review");
    await page.keyboard.press("Control+k");
    await page.getByRole("dialog").waitFor();
    await examine("palette");

    // The server renders a first page whole, so only a link leads to a page that is still loading.
    const linked = { chat: done.path, settings: "/settings/models" };
    for (const [screen, path] of Object.entries(linked)) {
      await visit(page, "/settings/general");
      const cut = Promise.withResolvers<void>();
      const holdThenAbort = (route: Route): Promise<void> => cut.promise.then(() => route.abort());
      await page.route("**/api/*", holdThenAbort);
      // On a phone, the sidebar's links are in the closed drawer.
      await page.locator(`a[href="${path}"]`).first().dispatchEvent("click");
      await examine(`${screen}-loading`, { loading: true });
      cut.resolve();
      await expect(page.getByRole("main").getByRole("button", { name: TRY_AGAIN }).first()).toBeVisible();
      await examine(`${screen}-unreachable`);
      await page.unrouteAll({ behavior: "wait" });
    }

    await visit(page, done.path);
    await berth.stop();
    await page.locator(".connection-note").waitFor();
    await page.getByRole("main").getByRole("textbox").fill("Are you there?");
    await page.keyboard.press("Enter");
    await expect(page.locator(".delivery")).toHaveCSS("opacity", "1");
    await examine("offline");
    expect(findings).toEqual([]);
  });
}

test.describe(() => {
  test.use({ firstStart: true });

  /** Presses Tab until `target` has the focus. */
  async function tabTo(page: Page, target: ReturnType<Page["locator"]>): Promise<void> {
    await expect(target).toBeEnabled();
    for (
      let presses = 0;
      !(await target.evaluate((element) => element === document.activeElement));
      presses++
    ) {
      expect(presses, `Tab never reaches ${target}`).toBeLessThan(80);
      await page.keyboard.press("Tab");
    }
  }

  test("the main job from the keyboard alone", async ({ page, berth, seed }) => {
    const enter = async (target: ReturnType<Page["locator"]>, text = ""): Promise<void> => {
      await tabTo(page, target);
      await page.keyboard.type(text);
      await page.keyboard.press("Enter");
    };
    await visit(page, berth.link);
    await tabTo(page, page.getByLabel("Name"));
    await page.keyboard.press("Control+a");
    await page.keyboard.type(ADMIN.name);
    await enter(page.getByLabel("Password"), ADMIN.password);
    await page.getByLabel("Bot name").waitFor();
    await hydrated(page);
    await enter(page.getByLabel("Bot name"), "Harbour");
    await page.waitForURL(/\/agents/);
    const bot = /bots\/([^/]+)/.exec(page.url())?.[1] ?? "";

    const row = page.getByRole("listitem", { name: "Claude Code", exact: true });
    await tabTo(page, row.getByRole("switch"));
    await page.keyboard.press("Space");
    await enter(row.getByLabel("API key", { exact: true }), "sk-ant-api03-typed-key");
    await expect(row).toContainText("Ready");
    await enter(page.getByRole("link", { name: "Add a project" }));
    await enter(button(page, "Add project"));
    await enter(page.getByLabel("Project name"), "site");
    await page.getByRole("listitem", { name: "site" }).waitFor();
    await enter(page.getByRole("link", { name: "New chat" }).first());
    await enter(
      page.getByRole("textbox", { name: "Message", exact: true }),
      script({ write: "a.txt", content: "typed" }),
    );
    await enter(button(approval(page), "Allow once"));
    await page.locator(".turn-end").waitFor({ state: "attached" });
    expect(fileIn({ id: "", name: "site", path: join(seed.workspace(bot), "site") }, "a.txt")).toBe("typed");
  });
});
