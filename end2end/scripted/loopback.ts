// What every scripted service shares: a loopback listener that records its requests.
import { once } from "node:events";
import type { IncomingHttpHeaders, IncomingMessage, ServerResponse } from "node:http";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { gunzipSync, zstdDecompressSync } from "node:zlib";

// biome-ignore lint/suspicious/noExplicitAny: other programs' JSON, of which a few fields are read
export type Json = any;

export interface Recorded {
  method: string;
  /** With the query string. */
  path: string;
  headers: IncomingHttpHeaders;
  /** Parsed JSON or form fields; otherwise the text. */
  body: Json;
}

export interface Listener {
  url: string;
  close(): Promise<void>;
}

export interface Service extends Listener {
  requests: Recorded[];
}

type Handler<Request> = (request: Request, response: ServerResponse) => void | Promise<void>;

export async function listen(
  handle: Handler<IncomingMessage>,
  port = 0,
  host = "127.0.0.1",
): Promise<Listener> {
  const server = createServer({ noDelay: true }, async (request, response) => {
    try {
      await handle(request, response);
    } catch (error) {
      if (response.destroyed) return;
      console.error(error);
      if (response.headersSent) response.destroy();
      else sendJson(response, 400, { error: { message: String(error) } });
    }
  });
  // A client that reuses an idle connection must not race with our closing it.
  server.keepAliveTimeout = 0;
  await once(server.listen(port, host), "listening");
  return {
    url: `http://${host}:${(server.address() as AddressInfo).port}`,
    async close() {
      const closed = once(server.close(), "close");
      server.closeAllConnections();
      await closed;
    },
  };
}

/** Records each request outside `/_control/`, and lists them at `GET /_control/requests`. */
export async function serve(handle: Handler<Recorded>, port = 0, host?: string): Promise<Service> {
  const requests: Recorded[] = [];
  const listener = await listen(
    async (incoming, response) => {
      const request = await read(incoming);
      if (request.path === "/_control/requests") return sendJson(response, 200, requests);
      if (!request.path.startsWith("/_control/")) requests.push(request);
      await handle(request, response);
    },
    port,
    host,
  );
  return { ...listener, requests };
}

async function read(request: IncomingMessage): Promise<Recorded> {
  const { method = "GET", url: path = "/", headers } = request;
  let bytes = await buffer(request);
  if (headers["content-encoding"] === "zstd") bytes = zstdDecompressSync(bytes);
  if (headers["content-encoding"] === "gzip") bytes = gunzipSync(bytes);
  return { method, path, headers, body: parse(bytes.toString(), headers["content-type"] ?? "") };
}

function parse(text: string, type: string): Json {
  if (text === "") return null;
  if (type.includes("json") || /^[[{]/.test(text)) return JSON.parse(text);
  return type.includes("urlencoded") ? Object.fromEntries(new URLSearchParams(text)) : text;
}

export function pathOf(request: Recorded): string {
  return new URL(request.path, "http://scripted").pathname;
}

export function sendJson(response: ServerResponse, status: number, body: unknown): void {
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
}

/** Runs a service as a program: its address is the first line of output, and it ends with its input. */
export async function runAsProgram(start: () => Promise<Listener>): Promise<void> {
  console.log((await start()).url);
  process.stdin.on("end", () => process.exit(0)).resume();
}
