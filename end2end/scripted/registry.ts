// An npm registry. Until told otherwise, the latest version of each real agent is the pinned one.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, posix } from "node:path";
import { pathOf, type Service, sendJson, serve } from "./loopback.ts";
import { PACKAGES, pinnedVersion, storeEntry } from "./pinned.ts";

/** The latest version in each mode that has one of its own. */
export const VERSIONS = { newer: "99.0.0", broken: "99.1.0", corrupt: "99.2.0", stalling: "99.3.0" } as const;

export type RegistryMode = keyof typeof VERSIONS | "pinned" | "hanging" | "unreachable";

export interface Registry extends Service {
  mode: RegistryMode;
  /** How often `npm view` has asked about a package. An install's requests do not count. */
  lookups(name: string): number;
  downloads(name: string): number;
  /** Makes downloads wait until the returned function is called. */
  holdDownloads(): () => void;
  /** Adds a package of the test's own, whose program has this text. It becomes the latest. */
  publish(name: string, version: string, program: string): void;
}

/** `address` is where its clients know it, if that is not where it listens. */
export async function startRegistry(address?: string): Promise<Registry> {
  const real: string[] = Object.values(PACKAGES);
  const published: { name: string; version: string; program: string }[] = [];
  const archives = new Map<string, Buffer>();

  function release(name: string, version: string, program: string): object {
    const manifest = { name, version, bin: { [posix.basename(name)]: "program.cjs" } };
    const path = `/${name}/-/${version}.tgz`;
    const archive = archives.get(path) ?? pack(manifest, program);
    archives.set(path, archive);
    const integrity = `sha512-${createHash("sha512").update(archive).digest("base64")}`;
    return { ...manifest, dist: { tarball: (address ?? service.url) + path, integrity } };
  }

  function packument(name: string): object | undefined {
    const versions: Record<string, object> = {};
    const { mode } = registry;
    if (real.includes(name)) {
      // It is in the store already, so nobody needs its archive.
      const version = pinnedVersion(name);
      versions[version] = { name, version, dist: { tarball: `${service.url}/${name}/-/${version}.tgz` } };
      if (mode !== "pinned" && mode !== "hanging" && mode !== "unreachable") {
        versions[VERSIONS[mode]] = release(name, VERSIONS[mode], mode === "broken" ? CRASH : launcher(name));
      }
    }
    for (const { version, program } of published.filter((each) => each.name === name)) {
      versions[version] = release(name, version, program);
    }
    const latest = Object.keys(versions).at(-1);
    return latest === undefined ? undefined : { name, "dist-tags": { latest }, versions };
  }

  let released = Promise.resolve();
  const service = await serve(async (request, response) => {
    if (registry.mode === "hanging") return;
    if (registry.mode === "unreachable") return void response.destroy();
    response.setHeader("cache-control", "no-store");
    const path = decodeURIComponent(pathOf(request));
    const archive = archives.get(path);
    if (archive === undefined) {
      const found = packument(path.slice(1));
      return sendJson(response, found ? 200 : 404, found ?? { error: "Not found" });
    }
    await released;
    if (registry.mode === "stalling") response.write(archive.subarray(0, 16));
    else response.end(registry.mode === "corrupt" ? archive.subarray(0, 16) : archive);
  });

  const registry: Registry = {
    ...service,
    mode: "pinned",
    lookups: (name) =>
      service.requests.filter(
        ({ path, headers }) => decodeURIComponent(path) === `/${name}` && headers["npm-command"] === "view",
      ).length,
    downloads: (name) => service.requests.filter(({ path }) => path.startsWith(`/${name}/-/`)).length,
    holdDownloads() {
      const { promise, resolve } = Promise.withResolvers<void>();
      released = promise;
      return resolve;
    },
    publish(name, version, program) {
      published.push({ name, version, program });
    },
  };
  return registry;
}

const CRASH = `#!/usr/bin/env node
console.error("This release is broken.");
process.exit(1);
`;

/** A few lines in place of 400 MB: they start the pinned release, which `Seed.newerAdapter` provides. */
function launcher(name: string): string {
  const folder = `/workspace/.${storeEntry(name)}`;
  const program = JSON.stringify(`${folder}/node_modules/.bin/${posix.basename(name)}`);
  return `#!/usr/bin/env node
process.execve(${program}, [${program}, ...process.argv.slice(2)], process.env);
`;
}

function pack(manifest: object, program: string): Buffer {
  const folder = mkdtempSync(join(tmpdir(), "berth-package-"));
  try {
    mkdirSync(join(folder, "package"));
    writeFileSync(join(folder, "package/package.json"), JSON.stringify(manifest));
    writeFileSync(join(folder, "package/program.cjs"), program, { mode: 0o755 });
    return execFileSync("tar", ["-czf", "-", "-C", folder, "package"]);
  } finally {
    rmSync(folder, { recursive: true });
  }
}
