// What stands around a server: PostgreSQL, nginx, a cable to cut, and further servers.
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, writeFileSync } from "node:fs";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { test as base, expect } from "../fixtures.ts";
import { Berth } from "./berth.ts";
import { removeFolder } from "./paths.ts";

export const SCRIPTS = fileURLToPath(new URL("../../scripts", import.meta.url));

export interface Cable {
  port: number;
  /** Drops every connection. New ones can still be made. */
  cut(): void;
}

interface Fixtures {
  /** Things to undo after the test, last first. */
  after: (undo: () => unknown) => void;
  scratch: string;
  /** The URL of an empty database. */
  postgres: string;
  /** A server that has not been started, with the settings of `berth` and these. */
  another: (dataDir: string, settings?: NodeJS.ProcessEnv, listen?: string) => Berth;
  /** Starts nginx with these lines in its `server` block, and returns its port. */
  nginx: (server: string) => Promise<number>;
  /** A relay to a port on loopback. */
  cable: (port: number) => Promise<Cable>;
}

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

/** 0 while nothing listens. */
export async function statusOf(url: string, headers: Record<string, string> = {}): Promise<number> {
  const response = await fetch(url, { headers, redirect: "manual" }).catch(() => undefined);
  return response?.status ?? 0;
}

async function end(child: ChildProcess, how: () => unknown): Promise<void> {
  const ended = child.exitCode === null ? once(child, "exit") : undefined;
  how();
  await ended;
}

export const test = base.extend<Fixtures>({
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads the dependencies from this pattern
  after: async ({}, use) => {
    const steps: (() => unknown)[] = [];
    await use((undo) => steps.unshift(undo));
    for (const undo of steps) await undo();
  },

  scratch: async ({ after }, use) => {
    const folder = mkdtempSync(join(tmpdir(), "berth-"));
    after(() => removeFolder(folder));
    await use(folder);
  },

  postgres: async ({ after }, use) => {
    const report = ["sh", "-c", 'echo "$BERTH_TEST_POSTGRES"; cat'];
    const server = spawn(join(SCRIPTS, "with-postgres.sh"), report, { stdio: ["pipe", "pipe", "inherit"] });
    after(() => end(server, () => server.stdin.end()));
    const [url] = await Promise.race([once(server.stdout, "data"), once(server, "exit")]);
    expect(String(url)).toMatch(/^postgres:/);
    await use(String(url).trim());
  },

  another: async ({ berth, after }, use, testInfo) => {
    let count = 0;
    await use((dataDir, settings = {}, listen = undefined) => {
      const server = new Berth(dataDir, { ...berth.env, ...settings }, listen);
      const log = testInfo.outputPath(`another-${++count}.log`);
      after(async () => {
        await server.stop().finally(() => writeFileSync(log, server.log));
        expect(server.logFaults(), "errors in another server's log").toEqual([]);
      });
      return server;
    });
  },

  nginx: async ({ scratch, after }, use) => {
    await use(async (server) => {
      const port = await freePort();
      const spools = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];
      writeFileSync(
        join(scratch, "nginx.conf"),
        `daemon off; master_process off; pid nginx.pid; events {}
         http {
           access_log off; log_not_found off;
           ${spools.map((name) => `${name}_temp_path ${name};`).join(" ")}
           server { listen 127.0.0.1:${port}; ${server} }
         }`,
      );
      const nginx = spawn("nginx", ["-p", scratch, "-c", "nginx.conf", "-e", "stderr"], {
        env: { PATH: `${process.env.PATH}:/usr/sbin` },
        stdio: "inherit",
      });
      await once(nginx, "spawn");
      after(() => end(nginx, () => nginx.kill()));
      await expect.poll(() => statusOf(`http://127.0.0.1:${port}/`)).not.toBe(0);
      return port;
    });
  },

  cable: async ({ after }, use) => {
    await use(async (port) => {
      const sockets: Socket[] = [];
      const relay = createServer({ noDelay: true }, (near) => {
        const far = connect({ port, host: "127.0.0.1", noDelay: true });
        near.pipe(far).pipe(near);
        sockets.push(
          near.on("error", () => far.destroy()),
          far.on("error", () => near.destroy()),
        );
      });
      await once(relay.listen(0, "127.0.0.1"), "listening");
      const cut = (): void => {
        for (const socket of sockets.splice(0)) socket.destroy();
      };
      after(() => {
        relay.close();
        cut();
      });
      return { port: (relay.address() as AddressInfo).port, cut };
    });
  },
});
