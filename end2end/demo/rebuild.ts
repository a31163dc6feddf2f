// `make dev`: builds Berth again when its source changes, and restarts the demo's server on the same data.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { type FSWatcher, readdirSync, watch } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import type { Berth } from "../support/berth.ts";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));
/** A debug build reads `style/` from the disk, so that folder needs no build. */
const SOURCES = ["app", "frontend", "migrations", "server"];
const EDITORS_FILE = /^[.#]|~$/;
/** Saving several files at once is one change. */
const SETTLE_MS = 200;

function foldersBelow(folder: string): string[] {
  const entries = readdirSync(folder, { withFileTypes: true });
  const children = entries.filter((entry) => entry.isDirectory() && entry.name !== "tests");
  return [folder, ...children.flatMap(({ name }) => foldersBelow(join(folder, name)))];
}

/** Watches folders, since a watch on a file is lost when an editor saves by renaming. */
function watchSources(changed: () => void): FSWatcher[] {
  const folders = SOURCES.flatMap((source) => foldersBelow(join(ROOT, source)));
  return [
    watch(ROOT, (_, name) => name === "Cargo.toml" && changed()),
    ...folders.map((folder) => watch(folder, (_, name) => EDITORS_FILE.test(name ?? "") || changed())),
  ];
}

/** Runs until `signal` is aborted. After a failed build the server goes on as it was. */
export async function rebuildOnChange(berth: Berth, build: string[], signal: AbortSignal): Promise<void> {
  const [program = "", ...args] = build;
  let change = Promise.withResolvers<void>();
  let watchers = watchSources(() => change.resolve());
  const unwatch = (): void => {
    for (const watcher of watchers) watcher.close();
  };
  signal.addEventListener("abort", unwatch);

  for (;;) {
    await change.promise;
    await sleep(SETTLE_MS, undefined, { signal });
    change = Promise.withResolvers();
    // The change may have added a folder.
    unwatch();
    watchers = watchSources(() => change.resolve());

    const began = Date.now();
    const [code] = await once(spawn(program, args, { cwd: ROOT, stdio: "inherit", signal }), "exit");
    if (code !== 0) {
      console.error("The build failed. Waiting for another change.");
      continue;
    }
    await berth.restart().then(
      () => console.log(`Restarted after ${Math.round((Date.now() - began) / 1000)} s. Reload the page.`),
      () => console.error("The server did not restart. Waiting for another change."),
    );
  }
}
