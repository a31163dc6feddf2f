// Shows Web Push messages, and a plain page when the server is out of reach. It caches nothing.
// The browser runs this file as it is, so its types are in comments.

/** @typedef {{ title: string, body: string, chat?: string }} Alert */

/** @type {ServiceWorkerGlobalScope} */
const worker = self;

/** @type {(path: string) => string} */
const address = (path) => new URL(path, worker.registration.scope).href;

/** The tag of a test message, which has no chat. */
const TEST = "test";

const OFFLINE = {
  en: ["Berth is out of reach", "Check the connection. Your drafts are kept on this device.", "Try again"],
  ru: ["Нет связи с Berth", "Проверьте подключение. Черновики сохранены на этом устройстве.", "Повторить"],
};

worker.addEventListener("install", (event) => {
  worker.skipWaiting();
  // Where the browser can, only navigations pass through this worker.
  const modes = ["cors", "no-cors", "same-origin"];
  const routes = modes.map((requestMode) => ({ condition: { requestMode }, source: "network" }));
  event.waitUntil(event.addRoutes?.(routes).catch(console.warn));
});

worker.addEventListener("activate", (event) => event.waitUntil(worker.clients.claim()));

worker.addEventListener("fetch", (event) => {
  if (event.request.mode === "navigate") event.respondWith(fetch(event.request).catch(offlinePage));
});

worker.addEventListener("push", (event) => {
  /** @type {Alert} */
  const { title, body, chat = TEST } = event.data.json();
  // The server answers for an asset under any version. A chat's news replaces what it said before.
  const options = { body, tag: chat, renotify: true, icon: address("assets/latest/icon-192.png") };
  event.waitUntil(worker.registration.showNotification(title, options));
});

worker.addEventListener("notificationclick", (event) => {
  event.notification.close();
  const { tag } = event.notification;
  event.waitUntil(show(address(tag === TEST ? "needs-you" : `chats/${encodeURIComponent(tag)}`)));
});

/** @type {(url: string) => Promise<WindowClient | null>} */
async function show(url) {
  const pages = await worker.clients.matchAll({ type: "window" });
  const open = pages.find((page) => page.url.split("?")[0] === url);
  return open ? open.focus() : worker.clients.openWindow(url);
}

/** @type {() => Response} */
function offlinePage() {
  const language = navigator.language.startsWith("ru") ? "ru" : "en";
  const [title, help, retry] = OFFLINE[language];
  const page = `<!DOCTYPE html><html lang="${language}"><meta charset="utf-8"><title>${title}</title>
<meta name="viewport" content="width=device-width, initial-scale=1"><meta name="color-scheme" content="light dark">
<main style="margin: 35vh 24px 0; font: 14px/22px system-ui, sans-serif; text-align: center">
<h1 style="font-size: 17px">${title}</h1><p>${help}</p><a href="">${retry}</a></main>`;
  return new Response(page, { headers: { "content-type": "text/html" } });
}
