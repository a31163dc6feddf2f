// What can be seen of a workspace from the host: its processes and its files.
import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import type { Project } from "../../support/seed.ts";

export interface HostProcess {
  pid: number;
  parent: number;
  command: string;
}

function describe(pid: number): HostProcess[] {
  try {
    const [state, parent] = readFileSync(`/proc/${pid}/stat`, "utf8")
      .replace(/^.*\) /s, "")
      .split(" ");
    const command = readFileSync(`/proc/${pid}/cmdline`, "utf8").replaceAll("\0", " ");
    return state === "Z" ? [] : [{ pid, parent: Number(parent), command }];
  } catch {
    // It has just ended.
    return [];
  }
}

/** Detached processes are among them, since a container's first process adopts them. */
export function descendants(root: number | undefined): HostProcess[] {
  const all = readdirSync("/proc").map(Number).filter(Number.isInteger).flatMap(describe);
  const below = (pid: number | undefined): HostProcess[] =>
    all.filter(({ parent }) => parent === pid).flatMap((child) => [child, ...below(child.pid)]);
  return below(root);
}

/** The commands of those that still run. */
export function survivors(processes: HostProcess[]): string[] {
  return processes.flatMap(({ pid }) => describe(pid)).map(({ command }) => command);
}

/** Where the tests run as root, seeded files are not the agent's to change until this is done. */
export function handOver({ path }: Project): void {
  execFileSync("chown", ["-R", `--reference=${path}`, path]);
}

export function fileIn(project: Project, name: string): string | undefined {
  const path = join(project.path, name);
  return existsSync(path) ? readFileSync(path, "utf8") : undefined;
}

/** Every file below a folder, with its bytes as Latin-1. Berth may be recording a turn there meanwhile. */
export function filesBelow(folder: string): Record<string, string> {
  for (let tries = 1; ; tries++) {
    try {
      const paths = readdirSync(folder, { recursive: true, withFileTypes: true })
        .filter((entry) => entry.isFile())
        .map((entry) => join(entry.parentPath, entry.name));
      return Object.fromEntries(paths.map((path) => [relative(folder, path), readFileSync(path, "latin1")]));
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "ENOENT" || tries === 50) throw error;
    }
  }
}

export function filesHolding(folder: string, word: string): string[] {
  return Object.entries(filesBelow(folder)).flatMap(([path, text]) => (text.includes(word) ? [path] : []));
}

/** The command lines and variables of the server's processes, and the bot's files. */
export function visibleToAgents(berth: { pid: number; dataDir: string }, bot: string): string[] {
  return [
    ...descendants(berth.pid).flatMap(({ pid, command }) => [command, environmentOf(pid)]),
    ...Object.values(filesBelow(join(berth.dataDir, "bots", bot))),
  ];
}

function environmentOf(pid: number): string {
  try {
    return readFileSync(`/proc/${pid}/environ`, "latin1");
  } catch {
    // It has just ended.
    return "";
  }
}
