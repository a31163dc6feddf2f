// The MCP project's published reference server, as a command and over HTTP.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { request as forward, type IncomingMessage, type ServerResponse } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { buffer } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { type Listener, listen } from "../../scripted/loopback.ts";
import type { Step } from "../../scripted/model/script.ts";

const MODULES = fileURLToPath(new URL("../../node_modules", import.meta.url));
const PROGRAM = "@modelcontextprotocol/server-everything/dist/index.js";
const NOT_NEEDED =
  /node_modules\/(\.bin|@biomejs|@playwright|@types|@typescript|playwright|typescript)|\.(map|d\.[cm]?ts)$/;

/** Codex offers MCP tools only to scripts, which have to list them. */
export function callTool(agent: string, tool: string, input: object): Step[] {
  const program = `text(ALL_TOOLS.map((tool) => tool.name)); text(await tools.${tool.replaceAll("-", "_")}(${JSON.stringify(input)}));`;
  return [agent === "codex" ? { tool: "exec", input: program } : { tool, input }, { echo: true }];
}

/** Copies it into a workspace, and returns the command that starts it there. */
export function installMcpServer(workspace: string): string {
  cpSync(realpathSync(MODULES), join(workspace, ".mcp/node_modules"), {
    recursive: true,
    filter: (path) => !NOT_NEEDED.test(path),
  });
  return `node /workspace/.mcp/node_modules/${PROGRAM} stdio`;
}

/** Answers a request that is not to reach the server. */
export type Guard = (request: IncomingMessage, response: ServerResponse) => void;

/** It has no authentication of its own, so it listens on a Unix socket behind `guard`. */
export async function startMcpServer(guard: Guard): Promise<Listener> {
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
  const listener = await listen(async (request, response) => {
    const { method, url: path, headers } = request;
    guard(request, response);
    if (response.writableEnded) return;
    // In one write: the server closes once it has answered, which would fail a later one.
    const body = await buffer(request);
    const inner = forward({ socketPath, method, path, headers, agent: false }, (reply) => {
      response.writeHead(reply.statusCode ?? 502, reply.headers).flushHeaders();
      reply.pipe(response);
    });
    inner.on("error", () => response.destroy());
    response.on("close", () => inner.destroy());
    inner.end(body);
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
