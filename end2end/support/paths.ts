// Where scripts/provide.sh keeps things, so that Playwright also runs without `make`.
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";

const { env } = process;
const CACHE = join(env.XDG_CACHE_HOME || join(homedir(), ".cache"), "berth");

export const BINARY = env.BERTH_BINARY || join(env.CARGO_TARGET_DIR || join(CACHE, "target"), "debug/berth");
export const CHANNEL_DIR = join(CACHE, "channel");
export const FORGE_DIR = join(CACHE, "forge");
export const PACKAGES_DIR = env.BERTH_PACKAGES_DIR || join(CACHE, "packages");

export function findChromium(): string {
  const folders = (env.PATH ?? "").split(delimiter);
  const found = ["chromium", "chromium-browser", "google-chrome"]
    .flatMap((name) => folders.map((folder) => join(folder, name)))
    .find((path) => existsSync(path));
  if (found === undefined) throw new Error("Chromium is not on PATH. `make test` installs it.");
  return found;
}

/** Also removes what an agent has made unwritable. */
export function removeFolder(folder: string): void {
  execFileSync("sh", ["-c", 'rm -rf "$0" 2>/dev/null || { chmod -R u+rwX "$0" && rm -rf "$0"; }', folder]);
}
