import { expect, reload, script, test, visit } from "../fixtures.ts";
import { button, completed, send } from "../support/composer.ts";

const AWKWARD = [
  `${">".repeat(3000)} deep`,
  `${"- ".repeat(200)}x`,
  "| a | b |\n|---|--:|\n| *1* | 2 |",
  "![picture](https://example.com/i.png) https://example.com/bare, [bad](javascript:alert(1))",
  "<script>alert(1)</script>\n<img src=x onerror=alert(1)>",
  "a\r\nb\rc",
  "~~~\n\nx\n~~~",
  "#",
  "[]()",
  "[far][1]\n\ntext\n\n[1]: https://example.com/far",
  "- [ ] open\n- [x] done\n\n  more",
  "</script><!-- END",
].join("\n\n");

test("Markdown is the same streamed and reloaded, and never runs or fetches anything", async ({
  page,
  seed,
  model,
}) => {
  const chat = await seed.chat(
    await seed.scene("berth"),
    script({ say: "First " }, { hold: "open" }, { say: `\n\n${AWKWARD}` }),
  );
  await visit(page, `/chats/${chat}`);
  const answer = page.getByRole("article", { name: "Agent" }).locator(".markdown");
  await expect(answer).toHaveText("First");
  model.release("open");
  await completed(page, 1);

  const shape = () =>
    answer.evaluate((root) => [
      root.textContent.replace(/\s+/g, ""),
      [...root.querySelectorAll("*")].map((it) => it.tagName),
    ]);
  const streamed = await shape();
  await reload(page);
  expect(await shape()).toEqual(streamed);
  await expect(answer.locator("script, img")).toHaveCount(0);
  await expect(answer).toContainText("<script>alert(1)</script>");
  const links = await answer.getByRole("link").evaluateAll((all) => all.map((link) => link.href));
  expect(links).toEqual(["i.png", "bare", "far"].map((path) => `https://example.com/${path}`));
});

test("while an answer streams, the scroll position and the selection hold", async ({ page, seed, model }) => {
  const long = `${"x".repeat(30)} **${"y".repeat(160)}**\n\n`.repeat(40);
  const steps = [{ say: `${long}alpha beta ` }, { hold: "a" }, { count: 60 }, { hold: "b" }, { say: "END" }];
  const chat = await seed.chat(await seed.scene("berth"), script(...steps));
  await visit(page, `/chats/${chat}`);
  const answer = page.getByRole("article", { name: "Agent" });
  const last = answer.locator("p").last();
  const viewport = page.locator(".feed-scroll");
  const fromEnd = () => viewport.evaluate((it) => it.scrollHeight - it.clientHeight - it.scrollTop);
  const selected = () => page.evaluate(() => String(getSelection()));

  await expect(last).toHaveText("alpha beta");
  await last.evaluate(({ firstChild }) => getSelection().setBaseAndExtent(firstChild, 6, firstChild, 10));
  model.release("a");
  await expect(last).toContainText("59 60");
  await expect.poll(fromEnd).toBeLessThan(3);

  const top = await viewport.evaluate((it) => {
    it.scrollTop -= 600;
    return it.scrollTop;
  });
  await expect(button(page, "Jump to the latest")).toBeVisible();
  model.release("b");
  await completed(page, 1);
  expect(await viewport.evaluate((it) => it.scrollTop)).toBe(top);
  expect(await selected()).toBe("beta");

  await button(page, "Jump to the latest").click();
  await expect.poll(fromEnd).toBeLessThan(3);
  await last.hover();
  await button(answer, "Quote").click();
  await expect(page.locator(".draft-quote")).toHaveText("beta");
});

test("a question, a plan, a long output and a cut answer each show what to do next", async ({
  page,
  seed,
}) => {
  const { bot } = await seed.scene("berth");
  await visit(page, `/bots/${bot}`);
  await button(page, /^Access/).click();
  await page.getByRole("menuitemradio", { name: /^Plan/ }).click();
  await send(
    page,
    script(
      { ask: "Which colour?", options: ["Red", "Blue"] },
      { plan: "1. Count\n2. Report" },
      { run: "seq 20000" },
      { say: "Half" },
      { fail: "output_limit" },
    ),
  );
  await page.getByRole("radio", { name: "Blue" }).check();
  await button(page, "Answer").click();
  await button(page, "Approve").click();
  await expect(button(page, /^Access/)).toContainText("Ask");
  await button(page, "Allow once").click();
  await expect(button(page, "Continue")).toBeVisible();
  await expect(page.locator(".feed-card")).toHaveText([/Answered.*Blue/, /Approved.*Count/]);

  await button(page, /^Run seq/).click();
  const whole = await page.getByRole("link", { name: "Open the whole output" }).getAttribute("href");
  expect(await (await page.request.get(whole)).text()).toMatch(/^1\n2\n.*\n20000\n/s);
});
