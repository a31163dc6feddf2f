// Measures Berth and OpenCode side by side, and prints the table of docs/performance.md.
// Arguments name the parts to run: peer, long, adapters, load, scale. None runs them all.
import { mkdtempSync } from "node:fs";
import { cpus, tmpdir, totalmem } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { chromium } from "@playwright/test";
import { findChromium, removeFolder } from "../support/paths.ts";
import { AGENTS } from "../support/seed.ts";
import { coldStart } from "./adapters.ts";
import { BerthContender } from "./berth.ts";
import type { Contender } from "./contender.ts";
import { evict, median, memoryMib, processTree, repeat, timed } from "./measure.ts";
import { startBenchModel } from "./model.ts";
import { OpenCode } from "./opencode.ts";
import { floor, type Latency, type Opened, type Opening, openings, tokenToDom } from "./pages.ts";
import { load, manyChats, snapshotCost, storedBytes } from "./scale.ts";

const TURNS = 300;
/** A turn's prompt, the file that it reads, and its answer. */
const TURN_TEXT_BYTES = 15 + 400 + 1510;
const REST_MS = 15_000;

const parts = process.argv.slice(2);
const wants = (part: string): boolean => parts.length === 0 || parts.includes(part);
const folder = mkdtempSync(join(tmpdir(), "berth-bench-"));
const model = await startBenchModel();
const browser = await chromium.launch({
  executablePath: findChromium(),
  args: ["--disable-gpu", "--disable-quic"],
});

function shown(value: number, unit: string): string {
  return `${value.toLocaleString("en", { maximumFractionDigits: value < 20 ? 1 : 0 })} ${unit}`.trim();
}

function row(name: string, value: number, unit: string, limit?: number, target = "", beside = ""): void {
  const verdict = limit === undefined ? "" : value <= limit ? "met" : "**missed**";
  console.log(`| ${name} | ${shown(value, unit)} | ${beside} | ${target} | ${verdict} |`);
}

function ratioRow(
  name: string,
  value: number,
  unit: string,
  other: number,
  factor: number,
  whose: string,
): void {
  row(name, value, unit, other * factor, `at most ${factor} ×`, `${whose} ${shown(other, unit)}`);
}

function latencyRows(name: string, ours: Latency, other: Latency, factor: number, whose: string): void {
  ratioRow(`${name}, median`, ours.median, "ms", other.median, factor, whose);
  ratioRow(`${name}, p95`, ours.p95, "ms", other.p95, factor, whose);
}

async function withBerth(name: string, work: (berth: BerthContender) => Promise<void>): Promise<void> {
  const berth = new BerthContender(join(folder, name), model.url);
  await berth.furnish();
  await work(berth).finally(() => berth.stop());
}

async function restingMemory(contender: Contender): Promise<number> {
  await setTimeout(REST_MS);
  return memoryMib(processTree(contender.pid));
}

async function course(contender: Contender, stored: () => number = () => 0) {
  await contender.stop();
  evict(contender.program);
  const starts = await repeat(5, async () => {
    await contender.stop();
    return contender.start();
  });
  const idle = await restingMemory(contender);
  const storedBefore = stored();
  const chat = await contender.newChat("bench-turn t0");
  const turns = await repeat(TURNS - 1, (n) => timed(() => contender.turn(chat, `bench-turn t${n + 1}`)));
  const used = await restingMemory(contender);
  const size = (stored() - storedBefore) / (TURNS * TURN_TEXT_BYTES);
  const opened: Opened = [chat, `t${TURNS - 1}`];
  const [open] = (await openings(browser, contender, [opened])) as [Opening];
  const token = await tokenToDom(browser, model, contender, await contender.newChat("bench-turn t0"));
  return { start: median(starts), idle, used, turn: median(turns), size, opened, open, token };
}

async function longChats(berth: BerthContender, ours: Awaited<ReturnType<typeof course>>): Promise<void> {
  const short = await berth.newChat("bench-turn t0");
  latencyRows(
    "Token to DOM at the end of 200 KB",
    await tokenToDom(browser, model, berth, short, 200_000),
    ours.token,
    1.2,
    "short chat",
  );
  // No context holds 5,000 turns, so this model's is compacted on the way.
  const small = await berth.seed.model({ name: "Small", context_size: 64_000 });
  const chat = await berth.newChat("bench-turn t0", { choices: { access: "no_approvals", model: small } });
  await repeat(4997, (n) => berth.turn(chat, `bench-turn t${n + 1}`));
  await berth.turn(chat, "bench-print t4998 10000000");
  await berth.turn(chat, "bench-turn t4999");
  await setTimeout(3000);
  const [open, shorter] = (await openings(browser, berth, [[chat, "t4999"], ours.opened])) as [
    Opening,
    Opening,
  ];
  ratioRow("Opening 5,000 turns with one 10 MB output", open.ms, "ms", shorter.ms, 1.2, "300 turns");
  row("Elements in that page", open.elements, "", 1999, "under 2,000");
  latencyRows(
    "Token to DOM at 5,000 turns",
    await tokenToDom(browser, model, berth, chat),
    ours.token,
    1.2,
    "short chat",
  );
}

async function sideBySide(berth: BerthContender): Promise<void> {
  const ours = await course(berth, () => storedBytes(berth));
  const opencode = new OpenCode(join(folder, "opencode"), model.url);
  const theirs = await course(opencode).finally(() => opencode.stop());
  const bare = await floor(browser);
  latencyRows("Token to DOM", ours.token, theirs.token, 0.6, "OpenCode");
  row(
    "The floor: a bare page and socket, median",
    bare.median,
    "ms",
    undefined,
    "",
    `p95 ${shown(bare.p95, "ms")}`,
  );
  ratioRow("One turn with an instant model", ours.turn, "ms", theirs.turn, 0.5, "OpenCode");
  ratioRow("Opening 300 turns, cold", ours.open.ms, "ms", theirs.open.ms, 0.25, "OpenCode");
  ratioRow("Start to first answer", ours.start, "ms", theirs.start, 0.1, "OpenCode");
  ratioRow("Memory, idle", ours.idle, "MiB", theirs.idle, 0.12, "OpenCode");
  ratioRow("Memory after 300 turns", ours.used, "MiB", theirs.used, 0.12, "OpenCode");
  row(
    "First load as sent",
    ours.open.kib,
    "KiB",
    800,
    "at most 800 KiB",
    `OpenCode ${shown(theirs.open.kib, "KiB")}`,
  );
  row("Stored size of those turns", ours.size, "× their text", 3, "at most 3 ×");
  if (wants("long")) await longChats(berth, ours);
}

try {
  console.log(
    `${cpus().length} × ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Chromium ${browser.version()}\n`,
  );
  console.log("| Measure | Berth | Beside it | Target | |\n|---|---|---|---|---|");
  if (wants("peer") || wants("long")) await withBerth("peer", sideBySide);
  for (const agent of wants("adapters") ? AGENTS : []) {
    await withBerth(agent, async (berth) => {
      const times = await coldStart(berth, agent, join(folder, "bare"));
      ratioRow(
        `Send to first model request, cold \`${agent}\``,
        times.berth,
        "ms",
        times.bare,
        1.15,
        "bare adapter",
      );
    });
  }
  if (wants("load")) {
    await withBerth("load", async (berth) => {
      const { lost, p95, serverMib, allMib } = await load(berth);
      row("200 chats at 50 chunks a second: chunks lost", lost, "", 0, "none");
      row("The same: p95 to the socket", p95, "ms", 50, "under 50 ms");
      row(
        "The same: memory with all 200 sandboxes",
        allMib,
        "MiB",
        250,
        "under 250 MiB",
        `the server alone ${shown(serverMib, "MiB")}`,
      );
    });
  }
  if (wants("scale")) {
    await withBerth("scale", async (berth) => {
      row("A turn that changes a file among 10,000, over one that reads", await snapshotCost(berth), "ms");
      const { sidebar, search } = await manyChats(berth);
      row("The sidebar's list at 10,000 chats", sidebar, "ms");
      row("Search at 10,000 chats", search, "ms");
    });
  }
} finally {
  await browser.close();
  await model.close();
  removeFolder(folder);
}
