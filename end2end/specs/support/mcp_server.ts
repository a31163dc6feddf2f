// The MCP project's published reference server, as a command and over HTTP.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdtempSync, rmSync } from "node:fs";
import { request as forward } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { type Listener, listen, sendJson } from "../../scripted/loopback.ts";

const MODULES = fileURLToPath(new URL("../../node_modules", import.meta.url));
const PROGRAM = "@modelcontextprotocol/server-everything/dist/index.js";
const NOT_NEEDED =
  /node_modules\/(\.bin|@biomejs|@playwright|@types|@typescript|playwright|typescript)|\.(map|d\.[cm]?ts)$/;

/** Copies it into a workspace, and returns the command that starts it there. */
export function installMcpServer(workspace: string): string {
  cpSync(MODULES, join(workspace, ".mcp/node_modules"), {
    recursive: true,
    filter: (path) => !NOT_NEEDED.test(path),
  });
  return `node /workspace/.mcp/node_modules/${PROGRAM} stdio`;
}

/** It has no authentication of its own, so it listens on a Unix socket behind a check of the secret. */
export async function startMcpServer(secret: string): Promise<Listener> {
  const folder = mkdtempSync(join(tmpdir(), "berth-mcp-"));
  const socketPath = join(folder, "socket");
  const server = spawn(process.execPath, [join(MODULES, PROGRAM), "streamableHttp"], {
    env: { PORT: socketPath },
    stdio: ["ignore", "ignore", "pipe"],
  });
  const ended = once(server, "exit");
  await new Promise((resolve, reject) => {
    createInterface({ input: server.stderr }).on(
      "line",
      (line) => line.includes("listening") && resolve(line),
    );
    ended.then(() => reject(new Error("The MCP server ended.")), reject);
  });
  const listener = await listen((request, response) => {
    const { method, url: path, headers } = request;
    if (headers.authorization !== `Bearer ${secret}`)
      return sendJson(response, 401, { error: "wrong secret" });
    const inner = forward({ socketPath, method, path, headers, agent: false }, (reply) => {
      response.writeHead(reply.statusCode ?? 502, reply.headers).flushHeaders();
      reply.pipe(response);
    });
    inner.on("error", () => response.destroy());
    response.on("close", () => inner.destroy());
    request.pipe(inner);
  });
  return {
    url: `${listener.url}/mcp`,
    async close() {
      await listener.close();
      server.kill("SIGKILL");
      await ended;
      rmSync(folder, { recursive: true });
    },
  };
}
