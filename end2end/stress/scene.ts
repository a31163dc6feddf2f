// A server of its own for each test of the file that imports this.
import assert from "node:assert/strict";
import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach } from "node:test";
import { setTimeout } from "node:timers/promises";
import { BerthContender } from "../bench/berth.ts";
import { now, peakMemoryMib } from "../bench/measure.ts";
import { type BenchModel, startBenchModel } from "../bench/model.ts";
import { removeFolder } from "../support/paths.ts";

const MEMORY_CAP_MIB = 250;

export let berth: BerthContender;
let model: BenchModel;
export let folder: string;

beforeEach(async () => {
  folder = mkdtempSync(join(tmpdir(), "berth-stress-"));
  model = await startBenchModel();
  berth = new BerthContender(folder, model.url);
  await berth.furnish();
});

afterEach(async () => {
  try {
    await berth.newChat("bench-turn t1");
    assert.ok(
      peakMemoryMib(berth.pid) < MEMORY_CAP_MIB,
      `its memory peaked at ${peakMemoryMib(berth.pid)} MiB`,
    );
    assert.doesNotMatch(berth.server.log, /panicked at/);
  } finally {
    await berth.stop();
    await model.close();
    removeFolder(folder);
  }
});

export async function eventually<T>(check: () => T | Promise<T>): Promise<T> {
  for (const end = now() + 20_000; now() < end; await setTimeout(100)) {
    try {
      return await check();
    } catch {}
  }
  return check();
}

export function seeded(seed: number): () => number {
  let state = seed;
  return () => {
    state = (state * 48271) % 2147483647;
    return state / 2147483647;
  };
}
