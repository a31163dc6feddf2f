import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { expect, reload, script, test, visit } from "../fixtures.ts";
import { button, chatAction, completed, field } from "../support/composer.ts";

test("search jumps to a match far back, and the turns since load a page at a time", async ({
  page,
  seed,
  api,
}) => {
  const { bot, project } = await seed.scene("berth");
  const chat = randomUUID();
  const texts = Array.from({ length: 45 }, (_, n) => (n === 12 ? "😀 Где наша Ёлка?" : `Message ${n}`));
  const draft = (text) => ({ id: randomUUID(), text });
  // Posts in a discussion are the quickest way to a long chat.
  const start = { id: chat, bot, agent: "berth", project: project.id, discuss: true };
  await api("start_chat", { chat: start, draft: draft(texts[0]) });
  for (const text of texts.slice(1)) await api("send", { chat, draft: draft(text) });

  await visit(page, `/bots/${bot}`);
  const search = page.getByRole("searchbox", { name: "Search chats" });
  await search.fill("no such words");
  await expect(page.getByText("Nothing found.")).toBeVisible();
  await search.fill("ЕЛКА");
  const hit = page.getByRole("list", { name: "Results" }).getByRole("link");
  await expect(hit.locator("mark")).toHaveText("Ёлка");
  await hit.click();

  const messages = page.locator(".bubble");
  const expectMatch = async () => {
    await expect(page.locator(".message.found")).toContainText(texts[12]);
    await expect(page.locator(".message.found")).toBeInViewport();
    expect(await page.evaluate(() => [...CSS.highlights.get("found")].map(String))).toEqual(["Ёлка"]);
    await expect(messages).toHaveText([...texts.slice(12, 22), ...texts.slice(35)]);
  };
  await expectMatch();
  await reload(page);
  await expectMatch();

  await button(page, "Skip to the end").click();
  await expect(messages.last()).toBeInViewport();
  const later = button(page, "Show later messages");
  await later.click();
  await expect(messages).toHaveCount(30);
  await later.click();
  await expect(messages).toHaveText(texts.slice(12));
  await expect(later).toBeHidden();

  const earlier = button(page, "Show earlier messages");
  await earlier.scrollIntoViewIfNeeded();
  const place = async () => Math.round((await page.locator(".message.found").boundingBox()).y / 2);
  const before = await place();
  await earlier.click();
  await expect(messages).toHaveText(texts.slice(2));
  await expect.poll(place).toBeCloseTo(before, -0.5);

  await search.fill("message 40");
  await hit.filter({ hasText: "Message 40" }).click();
  await expect(page.locator(".message.found")).toContainText("Message 40");
  await expect(page.locator(".message.found")).toBeInViewport();
  await search.press("Escape");
  await expect(page.getByRole("list", { name: "Chats" })).toBeVisible();
});

test("a chat is renamed, exported, archived, brought back and deleted", async ({ page, seed }) => {
  const scene = await seed.scene("berth");
  const chat = await seed.chat(scene, script({ say: "Worth **keeping**." }));
  await visit(page, `/chats/${chat}`);
  await completed(page, 1);
  await chatAction(page, "Rename");
  await page.getByLabel("Title").fill("Notes");
  await page.keyboard.press("Enter");
  await expect(page).toHaveTitle("Notes");

  const exported = async (format) => {
    const [file] = await Promise.all([
      page.waitForEvent("download"),
      chatAction(page, `Export as ${format}`),
    ]);
    return readFileSync(await file.path(), "utf8");
  };
  expect(await exported("Markdown")).toMatch(/^Worth \*\*keeping\*\*\.$/m);
  expect(JSON.stringify(JSON.parse(await exported("JSON")))).toContain("Worth **keeping**.");

  const link = page.getByRole("list", { name: "Chats" }).getByRole("link", { name: "Notes" });
  await chatAction(page, "Archive");
  await expect(link).toBeHidden();
  await button(page, /^Filter chats/).click();
  await page.getByRole("menuitemradio", { name: "Archived" }).click();
  await expect(link).toBeVisible();
  await button(page, "Unarchive").click();
  await expect(page.getByText("No archived chats.")).toBeVisible();

  await chatAction(page, "Delete");
  await button(page, "Delete").click();
  await expect(page).toHaveURL(`/bots/${scene.bot}`);
  await expect(page.getByText("No chats yet.")).toBeVisible();
});

test("the command palette reaches chats, bots, pages and actions by keyboard", async ({ page, seed }) => {
  const scene = await seed.scene("berth");
  const chat = await seed.chat(scene, "About the lighthouse");
  const other = await seed.bot("Harbour");
  await visit(page, `/bots/${scene.bot}`);
  const palette = page.getByRole("dialog", { name: "Command palette" });
  const choose = async (words, option) => {
    await page.keyboard.press("Control+k");
    await expect(palette.getByRole("combobox")).toBeFocused();
    await page.keyboard.type(words);
    await expect(palette.getByRole("option", { selected: true })).toContainText(option);
    await page.keyboard.press("Enter");
    await expect(palette).toBeHidden();
  };

  await choose("lighth", "lighthouse");
  await expect(page).toHaveURL(new RegExp(`/chats/${chat}`));
  await completed(page, 1);
  await choose("rename", "Rename");
  await expect(page.getByLabel("Title")).toBeFocused();
  await page.keyboard.press("Escape");
  await choose("settings roles", "Roles");
  await expect(page).toHaveURL("/settings/roles");
  await choose("harb bot", "Harbour");
  await expect(page).toHaveURL(`/bots/${other}`);
  await choose("new disc", "New discussion");
  await expect(field(page)).toHaveAttribute("placeholder", /@berth/);
  await page.keyboard.press("Control+Shift+O");
  await expect(field(page)).toHaveAttribute("placeholder", "Ask anything");

  await page.keyboard.press("Control+k");
  await page.keyboard.type("rename");
  await expect(palette.getByText("Nothing found.")).toBeVisible();
  await page.keyboard.press("Escape");
  await page.keyboard.press("Control+/");
  await expect(page.getByRole("dialog", { name: "Keyboard shortcuts" })).toContainText("More reasoning");
});
