// The test's server again, on a host that differs in a few mounts which only this server sees.
import { spawn } from "node:child_process";
import { once } from "node:events";
import type { Berth } from "../../support/berth.ts";
import { BINARY } from "../../support/paths.ts";
import { descendants } from "./host.ts";

/** `mounts` are bubblewrap's arguments, and `prelude` a shell line. `body` gets that server's root folder. */
export async function remounted(
  berth: Berth,
  { mounts, prelude = "true" }: { mounts: string[]; prelude?: string },
  body: (root: string) => Promise<void>,
): Promise<void> {
  await berth.stop();
  const serve = [BINARY, "serve", "--data-dir", berth.dataDir, "--listen", new URL(berth.url).host];
  const command = ["sh", "-c", `${prelude} && exec "$@"`, "sh", ...serve];
  const outer = spawn("bwrap", ["--dev-bind", "/", "/", ...mounts, "--die-with-parent", ...command], {
    env: berth.env,
  });
  outer.stderr.setEncoding("utf8").on("data", (text: string) => {
    berth.log += text;
  });
  const ended = once(outer, "exit");
  await Promise.race([once(outer.stdout, "data"), ended]);
  const server = descendants(outer.pid)[0];
  if (!server) throw new Error(`The server did not start:\n${berth.log}`);
  try {
    await body(`/proc/${server.pid}/root`);
  } finally {
    process.kill(server.pid, "SIGTERM");
    await ended;
  }
}

/** With a copy of its data on a disk that a file named `filler` can fill. */
export function onSmallDisk(
  berth: Berth,
  { bytes, isFull = false }: { bytes: number; isFull?: boolean },
  body: (disk: string) => Promise<void>,
): Promise<void> {
  const { dataDir } = berth;
  const mounts = ["--bind", dataDir, "/mnt", "--size", `${bytes}`, "--tmpfs", dataDir];
  const fill = isFull ? ` && ! cat /dev/zero 2>/dev/null >'${dataDir}/filler'` : "";
  const prelude = `cp -a /mnt/. '${dataDir}'${fill}`;
  return remounted(berth, { mounts, prelude }, (root) => body(root + dataDir));
}
