import { join } from "node:path";
import { ADMIN, expect, script } from "../fixtures.ts";
import type { Berth } from "../support/berth.ts";
import { freePort, statusOf, test } from "../support/hosting.ts";
import { Seed } from "../support/seed.ts";
import { Talk } from "./support/talk.ts";

test("a standby takes over from a killed leader, and from one that is cut off", async ({
  postgres,
  another,
  cable,
  model,
  scratch,
}) => {
  const dataDir = join(scratch, "data");
  async function standBy(url: string): Promise<[Berth, Promise<unknown>]> {
    const listen = `127.0.0.1:${await freePort()}`;
    const server = another(dataDir, { BERTH_DATABASE_URL: url }, listen);
    const leading = server.start().catch((error: unknown) => error);
    await expect.poll(() => server.log).toContain("waiting as a standby");
    expect(await statusOf(`http://${listen}/healthz`)).toBe(503);
    return [server, leading];
  }

  const first = another(dataDir, { BERTH_DATABASE_URL: postgres });
  await first.addUser(ADMIN, { admin: true });
  await first.start();
  let api = first.apiFor(ADMIN.name);
  const scene = await new Seed(api, dataDir, model.url).scene("berth");
  const talk = new Talk((name, args) => api(name, args), scene, { access: "no_approvals" });

  await test.step("a standby stops when asked", async () => {
    const [idle] = await standBy(postgres);
    await idle.stop();
  });

  const viaCable = new URL(postgres);
  const line = await cable(Number(viaCable.port));
  viaCable.port = String(line.port);
  const [second, secondLeads] = await standBy(viaCable.href);

  await test.step("kill -9 in mid-turn", async () => {
    await talk.send(script({ run: "echo once >> tally" }, { hold: "first" }, { say: "Went on." }));
    await model.reached("first");
    await first.kill();
    model.release("first");
    expect(await secondLeads).toBeUndefined();
    api = second.apiFor(ADMIN.name);
    expect(await talk.ended()).toMatchObject({
      reason: "completed",
      text: "Went on.",
      notices: ["interrupted"],
    });
    const place = { project: scene.project.id };
    expect(await api("read_file", { bot: scene.bot, place, path: "tally" })).toMatchObject({
      Text: { text: "once\n" },
    });
  });

  await test.step("a leader whose connection is cut writes nothing more, and exits", async () => {
    const [third, thirdLeads] = await standBy(postgres);
    await talk.send(script({ hold: "second" }, { say: "Said once." }));
    await model.reached("second");
    // Frozen, it cannot notice that it has been replaced, and wakes up with work to store.
    const pid = second.pid ?? Number.NaN;
    process.kill(pid, "SIGSTOP");
    // Its writes fail on the cut connection, on the read-only one that follows, or after it has closed both.
    second.expectError(/error communicating with database|in a read-only transaction|on a closed pool/);
    line.cut();
    model.release("second");
    const late = api("create_bot", { name: "Too late" }).catch(() => "refused");
    await expect.poll(() => third.log).toContain("taking over");
    process.kill(pid, "SIGCONT");
    await second.ended();
    expect(second.exitCode).toBe(1);
    expect(second.log).toContain("a standby may have taken over");
    expect(await late).toBe("refused");

    expect(await thirdLeads).toBeUndefined();
    api = third.apiFor(ADMIN.name);
    expect(await talk.ended()).toMatchObject({ reason: "completed", notices: ["interrupted"] });
    expect((await talk.entries("stop")).length).toBe(2);
    expect(await api("bots")).toHaveLength(1);
  });
});
