// Plain HTTP with a browser's cookie, where a test sets headers that a page cannot.
import { type IncomingHttpHeaders, request } from "node:http";
import { text } from "node:stream/consumers";
import type { Account } from "./berth.ts";

export interface Ask {
  /** `SOCKET` opens a WebSocket, sends `body`, and gives the answering frame back as the body. */
  method: string;
  path: string;
  body?: unknown;
}

export interface Reply {
  status: number;
  body: string;
  headers: IncomingHttpHeaders;
}

const UPGRADE = {
  connection: "upgrade",
  upgrade: "websocket",
  "sec-websocket-version": "13",
  "sec-websocket-key": Buffer.alloc(16).toString("base64"),
};

export class Visitor {
  readonly #url: string;
  #cookie = "";

  constructor(url: string) {
    this.#url = url;
  }

  async signIn(account: Account): Promise<this> {
    const { headers, body } = await this.ask({ method: "POST", path: "/api/sign_in", body: account });
    const cookie = headers["set-cookie"]?.[0]?.split(";")[0];
    if (!cookie) throw new Error(`${account.name} could not sign in: ${body}`);
    this.#cookie = cookie;
    return this;
  }

  /** With a `null` origin, it sends no such header. */
  async ask(ask: Ask, origin: string | null = this.#url): Promise<Reply> {
    const headers = { cookie: this.#cookie, ...(origin === null ? {} : { origin }) };
    const reply = await this.#request(ask, headers);
    return reply.status === 101 ? { ...reply, body: await this.#frame(ask, headers) } : reply;
  }

  #request({ method, path, body }: Ask, headers: Record<string, string>): Promise<Reply> {
    const options =
      method === "SOCKET"
        ? { headers: { ...headers, ...UPGRADE } }
        : { method, headers: { ...headers, "content-type": "application/json" } };
    return new Promise((resolve, reject) => {
      request(this.#url + path, { ...options, agent: false })
        .on("error", reject)
        .on("upgrade", (response, socket) => {
          socket.destroy();
          resolve({ status: 101, body: "", headers: response.headers });
        })
        .on("response", (response) => {
          const { statusCode: status = 0, headers } = response;
          text(response).then((body) => resolve({ status, body, headers }), reject);
        })
        .end(method === "SOCKET" ? undefined : JSON.stringify(body));
    });
  }

  #frame({ path, body }: Ask, headers: Record<string, string>): Promise<string> {
    // Node's WebSocket takes headers, which the DOM's types do not know.
    const socket = new WebSocket(this.#url.replace("http", "ws") + path, { headers } as never);
    return new Promise<string>((resolve, reject) => {
      socket.onopen = () => socket.send(JSON.stringify(body));
      socket.onclose = () => reject(new Error(`${path} closed with no answer.`));
      socket.onmessage = ({ data }) => {
        if (typeof data !== "string") resolve("bytes");
        else if (!/^\{?"(heartbeat|changed|alert)"/.test(data)) resolve(data);
      };
    }).finally(() => socket.close());
  }
}
