import { randomUUID } from "node:crypto";
import { test as base, expect, script, visit } from "../fixtures.ts";
import { type PushService, startPushService } from "../scripted/push.ts";
import { button, completed, send } from "../support/composer.ts";

const test = base.extend<{ push: PushService }>({
  // A real subscription would come from the browser maker's own push service.
  push: async ({ context }, use) => {
    const push = await startPushService();
    await context.grantPermissions(["notifications"]);
    await context.addInitScript((subscription) => {
      PushManager.prototype.subscribe = async ({ applicationServerKey }) => {
        localStorage.setItem("subscribed with", applicationServerKey);
        return { toJSON: () => subscription };
      };
    }, push.subscription);
    await use(push);
    await push.close();
  },
});

const say = (api, chat, text) => api("send", { chat, draft: { id: randomUUID(), text } });

test("news of a chat shows in the page and its title, unless the chat is in view", async ({
  page,
  seed,
  api,
  model,
}) => {
  const scene = await seed.scene("berth");
  const chat = await seed.chat(scene, script({ hold: "watched" }, { say: "Seen." }));
  await api("rename_chat", { chat, title: "Deploy" });
  const elsewhere = await page.context().newPage();
  await visit(elsewhere, "/bots");
  const alerts = elsewhere.getByRole("region", { name: "Notifications" });
  await visit(page, `/chats/${chat}`);
  // An event that has come over the socket shows that the server knows what the page watches.
  await send(page, script({ say: "Seen too." }));
  await expect(page.getByRole("list", { name: "Queue" })).toBeVisible();
  model.release("watched");
  await completed(page, 2);

  const other = await seed.chat(scene, script({ hold: "other" }, { fail: "output_limit" }));
  await api("rename_chat", { chat: other, title: "Essay" });
  model.release("other");
  await expect(alerts.getByRole("link")).toHaveText([/^StoppedEssay.*limit/]);
  await expect(elsewhere).toHaveTitle("(1) Stopped: Essay");
  await button(alerts, "Dismiss").click();
  await expect(elsewhere).toHaveTitle("Bots · Berth");
  await button(page, "Dismiss").click();

  const hide = (hidden) =>
    page.evaluate((value) => {
      Object.defineProperty(document, "hidden", { value, configurable: true });
      document.dispatchEvent(new Event("visibilitychange", { bubbles: true }));
    }, hidden);
  await hide(true);
  await say(api, chat, script({ run: "touch deployed" }));
  await expect(page).toHaveTitle("(1) Needs you: Deploy");
  await expect(alerts.getByRole("link")).toHaveText("Needs youDeploy");
  await button(page, "Allow once").click();
  await expect(page).toHaveTitle("(1) Finished: Deploy");
  await hide(false);
  await expect(page).toHaveTitle("Deploy");

  await alerts.getByRole("link", { name: "Finished Deploy" }).click();
  await expect(elsewhere).toHaveURL(`/chats/${chat}`);
  await expect(alerts.getByRole("link")).toHaveCount(0);
});

test("Needs you gathers approvals and questions across bots", async ({ page, seed }) => {
  const first = await seed.scene("berth");
  const bot = await seed.bot("Second bot");
  const second = { bot, agent: "berth", project: await seed.project(bot) };
  await seed.chat(first, script({ run: "touch made" }));
  const asking = await seed.chat(
    second,
    script({ ask: "Which colour?", options: ["Red", "Blue"] }, { echo: true }),
  );

  await visit(page, `/bots/${first.bot}`);
  const sidebar = page.getByRole("navigation", { name: "Sidebar" });
  await sidebar.getByRole("link", { name: "Needs you 2", exact: true }).click();
  const rows = page.getByRole("list", { name: "Needs you" }).getByRole("listitem");
  await button(rows.filter({ hasText: "Test bot" }), "Allow once").click();
  await expect(sidebar.getByRole("link", { name: "Needs you 1", exact: true })).toBeVisible();
  await expect(rows.getByRole("link")).toHaveAttribute("href", `/chats/${asking}`);
  await expect(rows).toContainText("Second bot");
  await rows.getByRole("radio", { name: "Blue" }).check();
  await button(rows, "Answer").click();
  await expect(page.getByText("Nothing waits for you")).toBeVisible();

  await visit(page, `/chats/${asking}`);
  await expect(page.getByRole("article", { name: "Agent" })).toContainText("Blue");
});

test("Web Push reaches a browser with no tab open", async ({
  push,
  page,
  context,
  seed,
  api,
  berth,
  model,
}) => {
  const scene = await seed.scene("berth");
  const chat = await seed.chat(scene, script({ hold: "away" }, { say: "Built." }));
  await api("rename_chat", { chat, title: "Сборка" });
  await visit(page, "/needs-you");
  const toggle = page.getByRole("switch", { name: "Notify this device" });
  await toggle.click();
  await expect(toggle).toBeChecked();
  const key = await page.evaluate(() => localStorage.getItem("subscribed with"));
  const devtools = await context.newCDPSession(page);
  const registered = new Promise((resolve) =>
    devtools.on(
      "ServiceWorker.workerRegistrationUpdated",
      ({ registrations: [first] }) => first && resolve(first),
    ),
  );
  await devtools.send("ServiceWorker.enable");
  const { registrationId } = await registered;

  await page.goto("about:blank");
  model.release("away");
  await expect
    .poll(() => push.received)
    .toEqual([
      { key, subject: "mailto:berth@example.com", payload: { title: "Сборка", body: "Finished", chat } },
    ]);

  await test.step("the service worker shows it", async () => {
    const data = JSON.stringify(push.received[0].payload);
    const [worker] = context.serviceWorkers();
    // Chromium forgets a notification if the list is read while it is being shown, so the list is
    // read only once `showNotification` has finished.
    await worker.evaluate(() => {
      const { registration } = self;
      const show = registration.showNotification.bind(registration);
      self.showing = new Promise((resolve) => {
        registration.showNotification = (...args) => {
          const shown = show(...args);
          resolve(shown);
          return shown;
        };
      });
    });
    await devtools.send("ServiceWorker.deliverPushMessage", { origin: berth.url, registrationId, data });
    const shown = await worker.evaluate(async () => {
      await self.showing;
      const all = await self.registration.getNotifications();
      return all.map(({ title, body, tag }) => ({ title, body, tag }));
    });
    expect(shown).toEqual([{ title: "Сборка", body: "Finished", tag: chat }]);
  });

  await test.step("it follows the language", async () => {
    await visit(page, "/settings/general");
    const renewed = page.waitForResponse((it) => it.request().postData()?.includes('"locale":"ru"') ?? false);
    await page.getByRole("radio", { name: "Русский" }).check();
    await renewed;
    await say(api, chat, script({ fail: "output_limit" }));
    await expect.poll(() => push.received[1]?.payload.body).toMatch(/^Остановлено\. /);
  });

  await test.step("a subscription that is gone gets nothing more", async () => {
    push.expire();
    await say(api, chat, "Refused by the service");
    await expect.poll(() => push.received.length).toBe(3);
    await say(api, chat, script({ run: "touch unheard" }));
    await expect(page).toHaveTitle(/Нужны вы/);
    await api("stop", { chat });
    await berth.stop();
    expect(push.received).toHaveLength(3);
  });

  await test.step("without the server there is a plain page", async () => {
    await page.goto("/bots");
    await expect(page.getByRole("heading")).toHaveText("Berth is out of reach");
  });
});

test("a test message names the public address, and a refusal is shown on every device", async ({
  push,
  page,
  newDevice,
  seed,
  berth,
  browserErrors,
}) => {
  browserErrors.allowRequest(502, "/api/test_push");
  const { url } = berth;
  berth.env.BERTH_PUBLIC_URL = "http://berth.example.com";
  await berth.restart();
  // The fixture has taken the printed address, where nothing of ours listens.
  berth.url = url;
  await visit(page, "/needs-you");
  await page.getByRole("switch", { name: "Notify this device" }).click();
  await button(page, "Send a test").click();
  await expect(page.getByText("The push service took it.")).toBeVisible();
  expect(push.received).toMatchObject([
    {
      subject: "https://berth.example.com",
      payload: { title: "Berth", body: "Notifications reach this device." },
    },
  ]);

  push.refusal = "BadJwtToken";
  await button(page, "Send a test").click();
  await expect(page.getByRole("alert")).toContainText(/did not take.*403.*BadJwtToken/);

  const desktop = await newDevice();
  await visit(desktop, "/needs-you");
  await seed.chat(await seed.scene("berth"), script({ say: "Built." }));
  const failure = desktop.getByRole("status").filter({ hasText: "did not reach one of your devices" });
  await expect(failure).toContainText("BadJwtToken");
  await expect(failure).not.toContainText("subscriber");

  push.refusal = undefined;
  await button(page, "Send a test").click();
  await expect(failure).toBeHidden();
});

test("the app is installable, and says where push cannot work", async ({ page }) => {
  await page.addInitScript(() => delete window.PushManager);
  await visit(page, "/needs-you");
  await expect(page.getByText("This browser has no Web Push")).toBeVisible();
  await expect(page.getByRole("switch")).toBeHidden();

  const devtools = await page.context().newCDPSession(page);
  const { errors, data } = await devtools.send("Page.getAppManifest");
  expect(errors).toEqual([]);
  const { display, icons } = JSON.parse(data);
  expect(display).toBe("standalone");
  const sizes = await page.evaluate(
    (all) =>
      Promise.all(
        all.map(async ({ src }) => (await createImageBitmap(await (await fetch(src)).blob())).width),
      ),
    icons,
  );
  expect(sizes).toEqual([192, 512, 512]);
});
