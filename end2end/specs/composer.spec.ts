import { randomUUID } from "node:crypto";
import { expect, hydrated, reload, script, test, visit } from "../fixtures.ts";
import { button, completed, field, PNG, send } from "../support/composer.ts";

const PHONE = { viewport: { width: 390, height: 664 }, hasTouch: true, isMobile: true };

async function misbehaving(seed) {
  const bot = await seed.bot();
  return { bot, agent: await seed.misbehavingAgent(bot), project: await seed.project(bot) };
}

test("a draft survives reloads, other chats and other tabs", async ({ page, seed }) => {
  const scene = await seed.scene("berth", { "duration.js": "" });
  const other = await seed.chat(scene, "Another chat");
  await visit(page, `/bots/${scene.bot}`);
  await field(page).pressSequentially("see @dur");
  await page.getByRole("option", { name: "duration.js" }).waitFor();
  await page.keyboard.press("Enter");
  await page
    .getByRole("group", { name: "Composer" })
    .locator("input[type=file]")
    .setInputFiles({
      name: "заметки 1.txt",
      mimeType: "text/plain",
      buffer: Buffer.from("hello"),
    });
  await expect(page.getByText("5 B")).toBeVisible();
  await reload(page);
  await expect(page.getByText("5 B")).toBeVisible();
  await expect(field(page)).toHaveValue("see @duration.js ");

  await page.getByRole("list", { name: "Chats" }).locator(`a[href="/chats/${other}"]`).click();
  await expect(page.getByRole("log")).toContainText("Another chat");
  await expect(field(page)).toHaveValue("");
  await page.goBack();
  await expect(field(page)).toHaveValue("see @duration.js ");
  await field(page).dispatchEvent("keydown", { key: "Enter", isComposing: true });
  await expect(field(page)).toHaveValue("see @duration.js ");

  const tab = await page.context().newPage();
  await visit(tab, `/bots/${scene.bot}`);
  await field(page).fill("synced");
  await expect(field(tab)).toHaveValue("synced");
  await tab.close();

  await field(page).evaluate((element) => {
    const clipboardData = new DataTransfer();
    clipboardData.setData("text/plain", "я line\r\n".repeat(120_000));
    element.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true }));
  });
  await field(page).press("Enter");
  await completed(page, 1);
  await expect(page.getByRole("article", { name: "You" }).getByRole("link")).toHaveText([
    /заметки 1.txt/,
    /pasted.txt/,
  ]);
});

test("a message is sent exactly once, or comes back to the field", async ({
  page,
  seed,
  api,
  browserErrors,
}) => {
  browserErrors.allowRequest("aborted", "/api/start_chat", "/api/send");
  browserErrors.allowRequest(400, "/api/send");
  const { bot } = await seed.scene("berth");
  const typeFirst = async (route) => {
    await field(page).fill("typed before the page was live");
    await route.continue();
  };
  await page.route(/\.wasm/, typeFirst, { times: 1 });
  await page.goto(`/bots/${bot}`, { waitUntil: "commit" });
  await hydrated(page);
  await expect(field(page)).toHaveValue("typed before the page was live");

  const loseReply = (route) => route.fetch().then(() => route.abort());
  await page.route("**/api/start_chat", loseReply, { times: 2 });
  await send(page, script({ hold: "for ever" }));
  await button(page, "Stop").click();
  await expect(page.getByRole("log").getByText("Stopped by you.")).toBeVisible();
  expect(await api("chats", { bot, kind: null, limit: 10 })).toHaveLength(1);

  await page.route("**/api/send", (route) => route.abort());
  await send(page, script({ say: "Sent while offline" }));
  await field(page).fill("The next draft");
  await expect(page.getByText(/No connection/)).toBeVisible();
  await reload(page);
  await page.unroute("**/api/send");
  await completed(page, 1);
  await expect(page.getByRole("article", { name: "You" }).filter({ hasText: "offline" })).toHaveCount(1);
  await expect(field(page)).toHaveValue("The next draft");

  await page.route("**/api/send", (route) => route.fulfill({ status: 400, json: "queue_full" }));
  await send(page, "Refused");
  await expect(page.getByRole("alert")).toContainText("50");
  await expect(field(page)).toHaveValue("Refused");
});

test("on a phone, requests keep their buttons in view and take one tap each", async ({ seed, newDevice }) => {
  const chat = await seed.chat(await misbehaving(seed), "misbehave: permissions 30");
  const phone = await newDevice(PHONE);
  await visit(phone, `/chats/${chat}`);
  await field(phone).fill("a");
  await field(phone).press("Enter");
  await expect(field(phone)).toHaveValue("a\n");

  await expect(phone.getByText("1 of 30")).toBeVisible();
  await button(phone, "Allow once").dblclick();
  await expect(phone.getByText("1 of 29")).toBeVisible();
  await expect(button(phone, "Allow once")).toBeEnabled();
  await expect(phone.getByText("1 of 29")).toBeVisible();
  await button(phone, "Stop").click();
  await expect(button(phone, "Stop")).toBeHidden();

  await send(phone, "misbehave: long-permission");
  await expect(button(phone, "Allow once")).toBeEnabled();
  await send(phone, "Queued");
  await expect(phone.getByRole("list", { name: "Queue" })).toBeVisible();
  await expect(button(phone, "Allow once")).toBeInViewport({ ratio: 1 });
  await expect(button(phone, "Stop")).toBeInViewport({ ratio: 1 });
});

test("what stands in a message's way is said, with a way out", async ({ page, seed, api, browserErrors }) => {
  browserErrors.allowRequest("aborted", /\/attachments$/);
  const scene = await misbehaving(seed);
  const [{ settings }] = await api("bots");
  const { bot, agent } = scene;
  const usual = await seed.misbehavingAgent(bot, "--no-images");
  await api("save_bot_settings", { bot, settings: { ...settings, default_agent: usual } });
  await api("enable_agent", { bot, agent: usual, enabled: false });
  await api("save_role", { role: { id: randomUUID(), name: "Reviewer", instructions: "Be strict" } });
  await visit(page, `/bots/${bot}`);
  await expect(page.getByText("Misbehaving --no-images is switched off.")).toBeVisible();
  await button(page, "Use Misbehaving").click();
  await button(page, /^Role/).click();
  await page.getByRole("menuitemradio", { name: "Reviewer" }).click();
  await send(page, "Hello");
  await completed(page, 1);
  await expect(page.getByRole("group", { name: "Composer" })).toContainText("Reviewer");

  await test.step("a reasoning level that is no longer offered", async () => {
    await button(page, /^Reasoning/).click();
    await page.getByRole("menuitemradio", { name: "high" }).click();
    await expect(button(page, /^Reasoning/)).toContainText("high");
    await send(page, "misbehave: drop-level");
    await completed(page, 2);
    await expect(page.getByText(/does not offer/)).toBeVisible();
    await send(page, "A kept message");
    await expect(page.getByRole("list", { name: "Queue" })).toContainText("Not sent");
    await button(page, "low").click();
    await expect(page.getByText(/Heard at large\/low:.*A kept message/s)).toBeVisible();
  });

  await test.step("a failed upload, a file too large and a model without images", async () => {
    const note = {
      agent,
      agent_name: "",
      model: "large",
      model_name: "large",
      multiplier: 3,
      takes_images: false,
    };
    await api("save_model_note", { note });
    await page.route("**/attachments?*", (route) => route.abort(), { times: 1 });
    await page.evaluate((png) => {
      const dataTransfer = new DataTransfer();
      dataTransfer.items.add(new File([Uint8Array.from(atob(png), (it) => it.charCodeAt(0))], "dot.png"));
      dataTransfer.items.add(new File(Array(251).fill(new Blob([new Uint8Array(1 << 20)])), "huge.bin"));
      document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
    }, PNG);
    await expect(page.getByText(/huge.bin: .*250/)).toBeVisible();
    await button(page, "Try again").click();
    await expect(page.getByText(/takes no images/)).toBeVisible();
    await button(page, "Leave it out").click();
    await button(page, "Use plain").click();
    await expect(button(page, /^Reasoning/)).toBeHidden();
    await button(page, "Send").click();
    await expect(page.getByRole("log").getByRole("img", { name: "dot.png" })).toBeVisible();
    await completed(page, 4);
  });

  await send(page, "misbehave: crash");
  await expect(page.getByRole("alert")).toContainText("fatal: the scripted agent crashed");
  await expect(button(page, "Continue")).toBeVisible();
});

test("Enter waits for the files of the query that was typed last", async ({ page, seed }) => {
  const scene = await seed.scene("berth", { "a.txt": "", "main.rs": "" });
  await visit(page, `/bots/${scene.bot}`);
  await field(page).pressSequentially("see @");
  await page.getByRole("option", { name: "a.txt" }).waitFor();
  const pressed = Promise.withResolvers<void>();
  await page.route("**/api/find_files", (route) => pressed.promise.then(() => route.continue()));
  await field(page).pressSequentially("main\n");
  pressed.resolve();
  await expect(field(page)).toHaveValue("see @main.rs ");
});

test("paging through requests keeps a comment, and an answer leads to the next", async ({ page, seed }) => {
  await visit(page, `/chats/${await seed.chat(await misbehaving(seed), "misbehave: permissions 3")}`);
  const card = page.getByRole("region", { name: "Approval needed" });
  await expect(card).toContainText("1 of 3");
  await card.getByLabel("Comment").fill("Not this one");
  await card.getByRole("button", { name: "Next" }).click();
  await card.getByRole("button", { name: "Allow once" }).click();
  await expect(card).toContainText("touch file-3");
  await card.getByRole("button", { name: "Previous" }).click();
  await expect(card.getByLabel("Comment")).toHaveValue("Not this one");
});
