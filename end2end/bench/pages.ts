// What is measured in Chromium.
import { createHash } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { setTimeout } from "node:timers/promises";
import type { Browser, Page } from "@playwright/test";
import type { Contender } from "./contender.ts";
import { median, now, percentile, repeat } from "./measure.ts";
import { type BenchModel, WORDS } from "./model.ts";

export interface Latency {
  median: number;
  p95: number;
}

export interface Opening {
  ms: number;
  elements: number;
  kib: number;
}

declare global {
  var seenAt: Record<string, number>;
}

/** Notes when each word that matches first stands in the page. It reads only the ends of what changed. */
function observe(pattern: string): void {
  globalThis.seenAt = {};
  const note = (records: MutationRecord[]): void => {
    const at = performance.timeOrigin + performance.now();
    for (const node of records.flatMap((record) =>
      record.type === "childList" ? [...record.addedNodes] : [record.target],
    )) {
      if (node.parentElement?.closest("script") || node.nodeName === "SCRIPT") continue;
      const text =
        node instanceof Text ? node.substringData(Math.max(0, node.length - 3000), 3000) : node.textContent;
      for (const [word] of (text ?? "").matchAll(new RegExp(pattern, "g"))) seenAt[word] ??= at;
    }
  };
  new MutationObserver(note).observe(document, { subtree: true, childList: true, characterData: true });
}

async function withPage<T>(
  browser: Browser,
  contender: Pick<Contender, "admit">,
  work: (page: Page) => Promise<T>,
): Promise<T> {
  const context = await browser.newContext({ viewport: { width: 1440, height: 900 } });
  await contender.admit(context);
  const result = await work(await context.newPage());
  await context.close();
  return result;
}

async function delays(page: Page, tag: string, sentAt: Map<string, number>): Promise<number[]> {
  await page.waitForFunction((word) => word in seenAt, `${tag}x${WORDS - 1}x`, { polling: 200 });
  const seen = Object.entries(await page.evaluate(() => seenAt)).filter(([word]) =>
    word.startsWith(`${tag}x`),
  );
  if (seen.length !== WORDS) throw new Error(`The page showed ${seen.length} of ${WORDS} words.`);
  return seen.map(([word, at]) => at - (sentAt.get(word) ?? Number.NaN));
}

function summary(values: number[]): Latency {
  return { median: median(values), p95: percentile(values, 0.95) };
}

let streams = 0;

/** Three answers, each of `leadBytes` of prose and then the timed words. */
export function tokenToDom(
  browser: Browser,
  model: BenchModel,
  contender: Contender,
  chat: string,
  leadBytes = 0,
): Promise<Latency> {
  return withPage(browser, contender, async (page) => {
    await page.goto(contender.address(chat));
    await page
      .getByText(/end\w+end|w\d+x199x/)
      .last()
      .waitFor({ state: "attached" });
    await setTimeout(3000);
    await page.evaluate(observe, "w\\d+x\\d+x");
    const rounds = await repeat(3, async () => {
      const tag = `w${streams++}`;
      await contender.turn(chat, `bench-stream ${tag} ${leadBytes}`);
      return delays(page, tag, model.sentAt);
    });
    return summary(rounds.flat());
  });
}

/** A bare page fed by a bare WebSocket. */
export async function floor(browser: Browser): Promise<Latency> {
  const script =
    "new WebSocket(location.href.replace('http', 'ws')).onmessage = (m) => document.body.append(m.data)";
  const server = createServer({ noDelay: true }, (_, response) =>
    response.end(`<!doctype html><body><script>${script}</script>`),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  return withPage(browser, { admit: async () => {} }, async (page) => {
    const upgrading = once(server, "upgrade");
    await page.goto(`http://127.0.0.1:${(server.address() as AddressInfo).port}/`);
    const [request, socket] = await upgrading;
    // RFC 6455, for text frames of under 126 bytes.
    const accept = createHash("sha1")
      .update(`${request.headers["sec-websocket-key"]}258EAFA5-E914-47DA-95CA-C5AB0DC85B11`)
      .digest("base64");
    socket.write(
      `HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Accept: ${accept}\r\n\r\n`,
    );
    await page.evaluate(observe, "floorx\\d+x");
    await setTimeout(1000);
    const sentAt = new Map<string, number>();
    await repeat(WORDS, async (n) => {
      const word = `floorx${n}x`;
      sentAt.set(word, now());
      socket.write(Buffer.concat([Buffer.from([0x81, word.length + 1]), Buffer.from(`${word} `)]));
      await setTimeout(20);
    });
    const result = summary(await delays(page, "floor", sentAt));
    socket.destroy();
    server.close();
    return result;
  });
}

/** A chat, and the tag of its last turn. */
export type Opened = [chat: string, lastTag: string];

/** With an empty cache, until the last turn's last word is in the page. */
function openOnce(browser: Browser, contender: Contender, [chat, lastTag]: Opened): Promise<Opening> {
  const word = `end${lastTag}end`;
  return withPage(browser, contender, async (page) => {
    const session = await page.context().newCDPSession(page);
    let bytes = 0;
    session.on("Network.loadingFinished", ({ encodedDataLength }) => {
      bytes += encodedDataLength;
    });
    await session.send("Network.enable");
    await page.addInitScript(observe, word);
    await page.goto(contender.address(chat), { waitUntil: "commit" });
    await page.waitForFunction((word) => word in seenAt, word, { polling: 100 });
    await setTimeout(1500);
    const shown = await page.evaluate(
      (word) => ({
        ms: (seenAt[word] ?? 0) - performance.timeOrigin,
        elements: document.querySelectorAll("*").length,
      }),
      word,
    );
    return { ...shown, kib: bytes / 1024 };
  });
}

/** The medians of fifteen loads. The chats take turns, since a new browser's speed drifts. */
export async function openings(browser: Browser, contender: Contender, chats: Opened[]): Promise<Opening[]> {
  const runs = await repeat(15 * chats.length, (n) =>
    openOnce(browser, contender, chats[n % chats.length] as Opened),
  );
  return chats.map((_, place) => {
    const own = runs.filter((_, n) => n % chats.length === place);
    const of = (key: keyof Opening): number => median(own.map((run) => run[key]));
    return { ms: of("ms"), elements: of("elements"), kib: of("kib") };
  });
}
