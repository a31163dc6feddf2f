// Clocks, statistics and what /proc says of a process tree.
import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:net";
import { setTimeout } from "node:timers/promises";

/** Milliseconds since the epoch, comparable between Node and Chromium. */
export function now(): number {
  return performance.timeOrigin + performance.now();
}

export async function timed(work: () => Promise<unknown>): Promise<number> {
  const start = now();
  await work();
  return now() - start;
}

export async function repeat<T>(count: number, work: (n: number) => Promise<T>): Promise<T[]> {
  const results: T[] = [];
  for (let n = 0; n < count; n++) results.push(await work(n));
  return results;
}

export function percentile(values: number[], share: number): number {
  return (
    values.toSorted((a, b) => a - b)[Math.min(values.length - 1, Math.floor(values.length * share))] ??
    Number.NaN
  );
}

export function median(values: number[]): number {
  return percentile(values, 0.5);
}

/** A process that has just ended reads as empty. */
function proc(path: string): string {
  try {
    return readFileSync(`/proc/${path}`, "utf8");
  } catch {
    return "";
  }
}

export function processTree(pid: number): number[] {
  const parents = new Map<number, number[]>();
  for (const name of readdirSync("/proc").filter((name) => /^\d+$/.test(name))) {
    const parent = Number(/\) \S (\d+)/.exec(proc(`${name}/stat`))?.[1]);
    parents.set(parent, [...(parents.get(parent) ?? []), Number(name)]);
  }
  const below = (root: number): number[] => [root, ...(parents.get(root) ?? []).flatMap(below)];
  return below(pid);
}

/** Proportional set size, so that pages which the processes share count once. */
export function memoryMib(pids: number[]): number {
  const kib = pids.map((pid) => Number(/^Pss:\s+(\d+)/m.exec(proc(`${pid}/smaps_rollup`))?.[1] ?? 0));
  return kib.reduce((sum, each) => sum + each, 0) / 1024;
}

/**
 * Leaves a file as it is after a boot. One that was just written lies in the page cache in long runs,
 * which Linux maps whole, so its size in memory would depend on who wrote it.
 */
export function evict(file: string): void {
  execFileSync("sync", [file]);
  execFileSync("dd", [`if=${file}`, "iflag=nocache", "count=0", "status=none"]);
}

export function peakMemoryMib(pid: number): number {
  return Number(/^VmHWM:\s+(\d+)/m.exec(proc(`${pid}/status`))?.[1]) / 1024;
}

export function descriptors(pid: number): number {
  return existsSync(`/proc/${pid}`) ? readdirSync(`/proc/${pid}/fd`).length : 0;
}

export function freePort(): Promise<number> {
  return new Promise((resolve) => {
    const server = createServer().listen(0, "127.0.0.1", () => {
      const { port } = server.address() as { port: number };
      server.close(() => resolve(port));
    });
  });
}

/** Asks every 20 ms without waiting, since a server that is starting may never answer an early request. */
export async function untilAnswers(url: string): Promise<void> {
  const done = new AbortController();
  const signal = AbortSignal.any([done.signal, AbortSignal.timeout(60_000)]);
  while (!signal.aborted) {
    fetch(url, { signal }).then(
      (response) => response.ok && done.abort(),
      () => {},
    );
    await setTimeout(20, undefined, { signal }).catch(() => {});
  }
  if (!done.signal.aborted) throw new Error(`${url} never answered.`);
}
