// Berth alone, with many chats, many viewers, many files.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { setTimeout } from "node:timers/promises";
import { writeFiles } from "../scripted/git.ts";
import { BINARY } from "../support/paths.ts";
import type { BerthContender } from "./berth.ts";
import { median, memoryMib, now, percentile, processTree, repeat, timed } from "./measure.ts";
import { prose } from "./model.ts";

const CHATS = 200;
const CHUNKS = 750;

export async function load(
  berth: BerthContender,
): Promise<{ lost: number; p95: number; serverMib: number; allMib: number }> {
  const chats = await repeat(CHATS, (n) => berth.newChat(`bench-say l${n}`));
  const delays: number[] = [];
  let inOrder = 0;
  const turns = chats.map(async (chat, n) => {
    let next = 0;
    (await berth.viewer(chat)).onText = (text) => {
      const at = now();
      for (const [, number, sentAt] of text.matchAll(/(\d+)@([\d.]+) /g)) {
        if (Number(number) === next++) inOrder++;
        delays.push(at - Number(sentAt));
      }
    };
    await setTimeout(n * 10);
    await berth.turn(chat, `bench-load l${n} ${CHUNKS}`);
  });
  await Promise.all(turns);
  // Afterwards, since reading /proc would hold up the viewers. Every agent is still there.
  const memory = { serverMib: memoryMib([berth.pid]), allMib: memoryMib(processTree(berth.pid)) };
  return { lost: CHATS * CHUNKS - inOrder, p95: percentile(delays, 0.95), ...memory };
}

/** In use, so without the pages that SQLite has freed. */
export function storedBytes(berth: BerthContender): number {
  const database = new DatabaseSync(join(berth.server.dataDir, "berth.db"), { readOnly: true });
  const query =
    "SELECT (page_count - freelist_count) * page_size AS bytes FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
  const bytes = Number(database.prepare(query).get()?.bytes);
  database.close();
  return bytes;
}

export async function manyChats(berth: BerthContender): Promise<{ sidebar: number; search: number }> {
  const { bot } = berth.scene;
  const lanes = [0, 1, 2, 3].map((lane) =>
    repeat(2500, (n) =>
      berth.begin(`Chat ${lane}q${n}q\n${prose(1500, lane * 2500 + n)}`, { discuss: true }),
    ),
  );
  await Promise.all(lanes);
  const time = async (name: string, args: object): Promise<number> =>
    median(await repeat(9, () => timed(() => berth.api(name, { bot, ...args }))));
  const searches = [await time("search", { query: "2q1234q" }), await time("search", { query: "handler" })];
  return { sidebar: await time("chats", { kind: null, limit: 50 }), search: Math.max(...searches) };
}

/** What a command and the recording of its changes add, from Send until those can be listed. */
export async function snapshotCost(berth: BerthContender): Promise<number> {
  const files = Object.fromEntries(
    Array.from({ length: 10_000 }, (_, n) => [`src/${n % 100}/${n}.txt`, prose(600, n)]),
  );
  const project = await berth.seed.project(berth.scene.bot, "large");
  writeFiles(project.path, files);
  const commit = "git init -q && git add -A && git -c user.name=b -c user.email=b@example.com commit -qm all";
  execFileSync(BINARY, ["exec", berth.scene.bot, "--", "sh", "-c", `cd large && ${commit}`], {
    env: { BERTH_URL: berth.server.url, BERTH_TOKEN: berth.token },
  });
  // Git reads a file again for as long as it is as new as its index.
  await setTimeout(2000);
  const chat = await berth.newChat("bench-touch first", { project: project.id });
  let turns = 1;
  const recorded = async (count: number): Promise<void> => {
    while ((await berth.api("turn_changes", { chat, from: 0 })).length < count) await setTimeout(3);
  };
  const turn = async (prompt: string): Promise<number> =>
    median(
      await repeat(15, async () => {
        await setTimeout(300);
        return timed(async () => {
          await berth.turn(chat, prompt);
          if (prompt.includes("touch")) await recorded(++turns);
        });
      }),
    );
  return (await turn("bench-touch changed")) - (await turn("bench-turn t0"));
}
