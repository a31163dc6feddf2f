// Bounded abuse of a release build on loopback. `make stress` runs it.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, readdirSync } from "node:fs";
import { connect, type Socket } from "node:net";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { descriptors, memoryMib, processTree, repeat, timed } from "../bench/measure.ts";
import { berth, eventually, seeded } from "./scene.ts";

async function rawRequest(line: string, headers: string): Promise<Socket> {
  const { port, host } = new URL(berth.server.url);
  const socket = connect(Number(port), "127.0.0.1").on("error", () => {});
  await once(socket, "connect");
  socket.write(
    `${line} HTTP/1.1\r\nHost: ${host}\r\nAuthorization: Bearer ${berth.token}\r\n${headers}\r\n\r\n`,
  );
  return socket;
}

test("viewers that never read hold up nobody", async () => {
  const chat = await berth.newChat("bench-turn t0");
  const watch = Buffer.from(JSON.stringify({ watch: { chat, after: 0 } }));
  const stalled = await repeat(10, async () => {
    const upgrade =
      "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==";
    const socket = await rawRequest("GET /socket", upgrade);
    assert.match(String(await once(socket, "data")), /^HTTP\/1.1 101/);
    // A text frame with a mask of zeros.
    socket.pause().write(Buffer.concat([Buffer.from([0x81, 0x80 | watch.length, 0, 0, 0, 0]), watch]));
    return socket;
  });
  await repeat(5, (n) => berth.turn(chat, `bench-print t${n} 10000000`));
  for (const socket of stalled) socket.destroy();
});

test("a command that prints 1 GB", async () => {
  const chat = await berth.newChat("bench-print t0 1000000000");
  assert.ok(JSON.stringify(await berth.api("chat_page", { chat })).length < 100_000);
});

test("an agent that floods is stopped, and its chat still opens", async () => {
  const { bot } = berth.scene;
  copyFileSync(new URL("flood.ts", import.meta.url), join(berth.seed.workspace(bot), ".flood.mts"));
  const custom = {
    name: "Flood",
    program: { command: "node /workspace/.flood.mts" },
    arguments: "",
    variables: [],
    credentials: [],
  };
  const agent = await berth.api("save_custom_agent", { bot, agent: null, custom });
  const endings = {
    text: "output_limit",
    calls: "too_many_calls",
    stderr: "completed",
    "text afterwards": "completed",
  };
  for (const [prompt, reason] of Object.entries(endings)) {
    const chat = await berth.begin(prompt, { agent });
    assert.equal((await (await berth.viewer(chat)).ended()).reason, reason, prompt);
    if (prompt !== "stderr") await eventually(() => assert.equal(processTree(berth.pid).length, 1));
    assert.ok(JSON.stringify(await berth.api("chat_page", { chat })).length < 20_000_000);
    await berth.api("delete_chat", { chat });
  }
});

test("1,000 chats opened and closed leave nothing behind", async (context) => {
  const cycle = async (count: number): Promise<void> => {
    const lane = async (n: number): Promise<void> => {
      const chat = await berth.newChat(`bench-turn t${n}`);
      berth.leave(chat);
      await berth.api("delete_chat", { chat });
    };
    await Promise.all([0, 1, 2, 3].map(() => repeat(count / 4, lane)));
    await setTimeout(6000);
  };
  await cycle(100);
  const before = { memory: memoryMib([berth.pid]), descriptors: descriptors(berth.pid) };
  await cycle(1000);
  const after = { memory: memoryMib([berth.pid]), descriptors: descriptors(berth.pid) };
  context.diagnostic(JSON.stringify({ before, after }));
  assert.equal(processTree(berth.pid).length, 1);
  assert.ok(after.descriptors <= before.descriptors + 4 && after.memory <= before.memory + 5);
});

test("200 Stops at random moments each end everything within 2 s", async (context) => {
  const [random, chat] = [seeded(9), await berth.newChat("bench-turn t0")];
  const viewer = await berth.viewer(chat);
  const times = await repeat(200, async (n) => {
    await berth.send(chat, n % 2 ? `bench-detach t${n}` : `bench-load t${n} 500`);
    await setTimeout(random() ** 2 * 400);
    const ms = await timed(() => berth.api("stop", { chat }));
    assert.equal((await viewer.ended()).reason, "by_user");
    // Berth's own recording of the turn may still run.
    await eventually(() => assert.equal(processTree(berth.pid).length, 1));
    return ms;
  });
  context.diagnostic(`the slowest took ${Math.round(Math.max(...times))} ms`);
  assert.ok(Math.max(...times) < 2000);
});

test("uploads that break off leave nothing", async () => {
  const { bot } = berth.scene;
  await repeat(50, async (n) => {
    const socket = await rawRequest(`POST /bots/${bot}/attachments?name=${n}`, "Content-Length: 100000000");
    await new Promise((resolve) => socket.write(Buffer.alloc(1 << 21), resolve));
    socket.destroy();
  });
  await eventually(() =>
    assert.deepEqual(readdirSync(join(berth.server.dataDir, "attachments", bot, "uploads")), []),
  );
});

test("oversized, deeply nested and damaged bodies are refused under a memory cap", async () => {
  execFileSync("prlimit", ["--pid", `${berth.pid}`, `--data=${1 << 30}`]);
  const status = async (name: string, body: string): Promise<number> => {
    const headers = { authorization: `Bearer ${berth.token}`, "content-type": "application/json" };
    const response = await fetch(`${berth.server.url}/api/${name}`, { method: "POST", headers, body });
    await response.arrayBuffer();
    return response.status;
  };
  for (const line of ["POST /api/send", `POST /bots/${berth.scene.bot}/attachments?name=a`]) {
    const socket = await rawRequest(line, `Content-Length: ${2 ** 40}`);
    assert.match(String(await once(socket, "data")), /^HTTP\/1.1 413/);
    socket.destroy();
  }
  const nested = [
    "[".repeat(1e6),
    `{"bot":${'{"a":'.repeat(3e5)}`,
    `{"unknown":${"[".repeat(9e5)}${"]".repeat(9e5)}}`,
  ];
  assert.deepEqual(
    new Set(await Promise.all(Array.from({ length: 60 }, (_, n) => status("projects", nested[n % 3] ?? "")))),
    new Set([400]),
  );

  const chat = await berth.newChat(`bench-turn t0\n${"> ".repeat(40_000)}${"[*".repeat(40_000)}`);
  assert.equal(
    (await fetch(berth.address(chat), { headers: { authorization: `Bearer ${berth.token}` } })).status,
    200,
  );
});

test("seeded noise in every text that Berth parses itself never fails the server", async () => {
  const { bot } = berth.scene;
  const pieces = [
    ..."*.:/@[]%~\\\"'`=-,;?#0 \n\0я☃\u{202e}\u{feff}",
    "http://",
    "git@",
    "..",
    "::1",
    "v1",
    "export A_KEY=",
    "L",
    "9999999999",
    "a.example",
  ];
  const random = seeded(4);
  const noise = (): string =>
    Array.from({ length: random() * 9 }, () => pieces[Math.floor(random() * pieces.length)]).join("");
  const calls: Record<string, () => object> = {
    save_bot_settings: () => ({ bot, settings: { hosts: [noise()], image: noise() } }),
    save_git_token: () => ({ bot, token: { host: noise(), user: noise(), token: noise() } }),
    save_connected_model: () => ({
      model: {
        id: crypto.randomUUID(),
        name: noise(),
        base_url: noise(),
        api_key: noise(),
        model: noise(),
        context_size: 9000,
        efforts: [noise()],
      },
    }),
    save_custom_agent: () => ({
      bot,
      agent: null,
      custom: {
        name: noise(),
        program: { command: noise() },
        arguments: noise(),
        variables: [[noise(), noise()]],
        credentials: [],
      },
    }),
    preview_runs: () => ({
      timing: {
        repeat: random() < 0.5 ? { cron: `${noise()} * * * *` } : { once: noise() },
        time_zone: "UTC",
      },
    }),
    search: () => ({ bot, query: noise() }),
  };
  for (const [name, args] of Object.entries(calls)) {
    await repeat(1500, async () => {
      const sent = args();
      await berth
        .api(name, sent)
        .catch((error) => assert.match(error.message, /answered 4\d\d/, JSON.stringify(sent)));
    });
  }
  await berth.api("save_bot_settings", { bot, settings: {} });
});
