// The real agents that `make test` installs, from ../packages.txt. The adapters' versions are Berth's baselines.
import { readFileSync } from "node:fs";

export const PACKAGES = {
  "claude-code": "@agentclientprotocol/claude-agent-acp",
  codex: "@agentclientprotocol/codex-acp",
  opencode: "opencode-ai",
} as const;

const SPECS = readFileSync(new URL("../packages.txt", import.meta.url), "utf8").split(/\s+/);

export function pinnedVersion(name: string): string {
  const spec = SPECS.find((each) => each.startsWith(`${name}@`));
  if (spec === undefined) throw new Error(`${name} is not in packages.txt.`);
  return spec.slice(name.length + 1);
}

/** The pinned version's folder in a package store. */
export function storeEntry(name: string): string {
  return `${name.replace("/", "+")}@${pinnedVersion(name)}`;
}
