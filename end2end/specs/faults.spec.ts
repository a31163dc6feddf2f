// Nothing that was acknowledged or shown is lost, and nothing unstored is acknowledged.
import { randomUUID } from "node:crypto";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ADMIN, expect, script, test } from "../fixtures.ts";
import type { Json } from "../scripted/loopback.ts";
import { onSmallDisk } from "./support/remounted.ts";
import { Talk } from "./support/talk.ts";

const SEED = 20_261;
const DISK_BYTES = 32 * 2 ** 20;
const KILLS = 16;
const TURN = script(
  { count: 10 },
  { write: "a.txt", content: "a\n" },
  { think: "One more." },
  { run: "echo ran" },
  { count: 10 },
);

test("kills at many points of a turn lose nothing", async ({ seed, api, berth }) => {
  test.slow();
  const scene = await seed.scene("berth");
  const headers = { authorization: `Bearer ${await berth.createToken(ADMIN.name)}` };
  /** Reads a chat's log from its start, as a page does, until `enough` or until the server is gone. */
  const watch = (chat: string, enough: (events: Json[]) => boolean): Promise<Json[]> =>
    new Promise((resolve) => {
      const events: Json[] = [];
      const socket = new WebSocket(`${berth.url.replace("http", "ws")}/socket`, { headers } as never);
      socket.onopen = () => socket.send(JSON.stringify({ watch: { chat, after: 0 } }));
      socket.onclose = () => resolve(events);
      socket.onmessage = ({ data }) => {
        for (const { seq, event } of JSON.parse(data).events?.events ?? []) events.push({ seq, event });
        if (enough(events)) socket.close();
      };
    });
  const ends = (events: Json[]) => events.filter(({ event }) => event.turn_ended).length;

  let random = SEED;
  for (let round = 0; round < KILLS; round += 1) {
    random = (random * 48_271) % 2_147_483_647;
    const point = 1 + (random % 40);
    const talk = new Talk(api, scene, { access: "no_approvals" });
    const first = await talk.send(TURN);
    const draft = { id: randomUUID(), text: "The next one" };
    const sending = talk.call("send", { draft }).then(
      () => true,
      () => false,
    );
    const seen = await watch(talk.id, (events) => {
      if (events.length >= point || ends(events) === 2) void berth.kill();
      return false;
    });
    const acknowledged = await sending;
    await berth.ended();
    await berth.start();
    if (!acknowledged || round % 2 === 0) await talk.call("send", { draft });

    const where = `round ${round}, killed after event ${point}`;
    await talk.until(({ turn, queue }) => !turn && queue.length === 0);
    const { seq } = await talk.call("chat_page");
    const stored = await watch(talk.id, (events) => events.length >= seq);
    expect(stored.slice(0, seen.length), where).toEqual(seen);
    expect(
      stored.map(({ seq }) => seq),
      where,
    ).toEqual(stored.map((_, index) => index + 1));
    expect(
      stored.flatMap(({ event }) => event.turn_started?.id ?? []),
      where,
    ).toEqual([first, draft.id]);
    expect(await talk.entries("stop"), where).toEqual([{ reason: "completed" }, { reason: "completed" }]);
    expect((await talk.state()).running_calls, where).toEqual([]);
  }
});

test("a full disk acknowledges nothing, and the chat goes on once there is room", async ({
  seed,
  api,
  berth,
  model,
}) => {
  const talk = new Talk(api, await seed.scene("berth"));
  await talk.turn("Before");

  berth.expectError(/database or disk is full/);
  await onSmallDisk(berth, { bytes: DISK_BYTES }, async (disk) => {
    await talk.send(script({ say: "Stored. " }, { hold: "full" }, { count: 5000 }));
    await model.reached("full");
    expect(() => writeFileSync(join(disk, "filler"), Buffer.alloc(DISK_BYTES))).toThrow("ENOSPC");
    model.release("full");
    const draft = { id: randomUUID(), text: "x ".repeat(90_000) };
    await expect(talk.call("send", { draft })).rejects.toThrow("disk_full");

    rmSync(join(disk, "filler"));
    expect(await talk.ended()).toMatchObject({ reason: "storage" });
    expect(await talk.entries("user")).toHaveLength(2);
    expect((await talk.state()).queue).toEqual([]);
    await talk.call("send", { draft });
    expect(await talk.ended()).toMatchObject({ reason: "completed" });
  });
});

test("a turn goes on when the server started on a full disk, once there is room", async ({
  seed,
  api,
  berth,
  model,
}) => {
  const talk = new Talk(api, await seed.scene("berth"));
  await talk.send(script({ hold: "killed" }, { say: "Went on." }));
  await model.reached("killed");
  await berth.kill();
  model.release("killed");

  berth.expectError(/database or disk is full/);
  await onSmallDisk(berth, { bytes: DISK_BYTES, isFull: true }, async (disk) => {
    await expect.poll(() => berth.log).toContain("disk is full");
    rmSync(join(disk, "filler"));
    expect(await talk.ended()).toMatchObject({ reason: "completed", text: "Went on." });
  });
});
