// Made-up public hosts: a proxy for the server to sit behind, which leads each name to a loopback port.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createServer, request as forward } from "node:http";
import { type AddressInfo, connect, type Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Duplex } from "node:stream";
import { TLSSocket } from "node:tls";
import type { Listener } from "./loopback.ts";

const NAMES = ["api", "channel", "forge", "model", "npm", "other"].map((name) => `${name}.test`);

export interface Internet extends Listener {
  /** Serves `https://NAME` and `http://NAME` by the plain listener at `url`. */
  host(name: string, url: string): void;
  /** The file of the authority that signed the hosts' certificate. */
  authority: string;
  /** Each host that was asked for. */
  reached: Set<string>;
}

export async function startInternet(): Promise<Internet> {
  const folder = mkdtempSync(join(tmpdir(), "berth-internet-"));
  const certificate = (name: string, ...more: string[]): void => {
    const key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", `${name}.key`];
    const args = ["req", "-x509", ...key, "-subj", `/CN=${name}`, "-out", `${name}.pem`, ...more];
    execFileSync("openssl", args, { cwd: folder, stdio: "pipe" });
  };
  certificate("authority", "-addext", "keyUsage=keyCertSign");
  const names = `subjectAltName=${NAMES.map((name) => `DNS:${name}`).join()}`;
  const signed = ["-CA", "authority.pem", "-CAkey", "authority.key"];
  certificate("hosts", ...signed, "-addext", names, "-addext", "basicConstraints=CA:FALSE");
  const [key, cert] = ["hosts.key", "hosts.pem"].map((name) => readFileSync(join(folder, name)));

  const ports = new Map<string, number>();
  const reached = new Set<string>();
  const tunnels: Duplex[] = [];
  const server = createServer((request, response) => {
    const { hostname, pathname, search } = new URL(request.url ?? "");
    reached.add(hostname);
    const port = ports.get(hostname);
    if (!port) return void response.writeHead(502).end();
    const { method, headers } = request;
    const onward = forward({ host: "127.0.0.1", port, method, headers, path: pathname + search }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode ?? 502, answer.headers)),
    );
    request.pipe(onward).on("error", () => response.destroy());
  });
  server.on("connect", (request, socket: Socket) => {
    const [name = "", wanted] = (request.url ?? "").split(":");
    reached.add(name);
    tunnels.push(socket.on("error", () => {}));
    const port = ports.get(name);
    if (!port) return void socket.end("HTTP/1.1 502 Bad Gateway\r\n\r\n");
    socket.write("HTTP/1.1 200 OK\r\n\r\n", () => {
      const near = wanted === "443" ? new TLSSocket(socket, { isServer: true, key, cert }) : socket;
      const far = connect({ port, host: "127.0.0.1" });
      near.pipe(far).pipe(near);
      tunnels.push(
        near.on("error", () => far.destroy()),
        far.on("error", () => near.destroy()),
      );
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    authority: join(folder, "authority.pem"),
    reached,
    host: (name, url) => void ports.set(name, Number(new URL(url).port)),
    async close() {
      const closed = once(server.close(), "close");
      server.closeAllConnections();
      for (const tunnel of tunnels) tunnel.destroy();
      await closed;
      rmSync(folder, { recursive: true });
    },
  };
}
