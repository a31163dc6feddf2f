// Whoever loses access leaves nothing running behind.
import { randomUUID } from "node:crypto";
import { credentialOf, expect, script, test } from "../fixtures.ts";
import { CommandLine } from "../support/command.ts";
import { BUILT_IN_KEY, Seed } from "../support/seed.ts";
import { waitsIn } from "./support/crash.ts";
import { descendants, fileIn } from "./support/host.ts";
import { lastRequest, Talk } from "./support/talk.ts";

const LEAVER = { name: "leaver", password: "the leaver's own password" };
const FREE = { access: "no_approvals" };

for (const how of ["remove_member", "disable_user"]) {
  test(`${how} ends a person's turns, queue and schedules`, async ({ berth, api, seed, model }) => {
    const scene = await seed.scene("berth");
    const { bot, project } = scene;
    await berth.addUser(LEAVER);
    await api("add_member", { bot, name: LEAVER.name });
    const leaver = berth.apiFor(LEAVER.name);
    const user = (await leaver("viewer")).user.id;
    const timing = { repeat: { cron: "0 0 1 1 *" }, time_zone: "UTC" };
    const schedule = {
      id: randomUUID(),
      name: "Yearly",
      prompt: "Hi",
      project: project.id,
      agent: "berth",
      timing,
    };
    await leaver("save_schedule", { bot, schedule });

    await new Talk(leaver, scene, FREE).send(script({ run: "sleep 601" }));
    const discussion = new Talk(leaver, scene, FREE, { discuss: true });
    await discussion.send(`@berth ${script({ run: "sleep 602" })}`);
    await discussion.send(`@berth ${script({ run: "touch queued" })}`);
    await waitsIn(berth, "sleep 601");
    await waitsIn(berth, "sleep 602");

    await api(how, { bot, user, disabled: true });
    expect(descendants(berth.pid).filter(({ command }) => command.startsWith("sleep"))).toEqual([]);
    const { state } = await api("chat_page", { chat: discussion.id });
    expect([state.turn ?? null, state.queue]).toEqual([null, []]);
    const draft = { id: randomUUID(), text: `@berth ${script({ run: "touch next" })}` };
    await api("send", { chat: discussion.id, draft });
    await expect.poll(() => fileIn(project, "next")).toBe("");
    expect(fileIn(project, "queued")).toBeUndefined();
    expect(credentialOf(lastRequest(model))).toBe(BUILT_IN_KEY);

    await api("disable_user", { user, disabled: false });
    if (how === "remove_member") await api("add_member", { bot, name: LEAVER.name });
    expect(await berth.apiFor(LEAVER.name)("schedules", { bot })).toMatchObject([
      { schedule: { paused: true } },
    ]);
  });
}

test("a disabled administrator's links, terminals and models stop working", async ({
  berth,
  api,
  seed,
  model,
}) => {
  await berth.addUser(LEAVER, { admin: true });
  const leaver = berth.apiFor(LEAVER.name);
  const bot = await seed.bot();
  await new Seed(leaver, berth.dataDir, model.url).model();
  const talk = new Talk(api, { bot, agent: "berth", project: await seed.project(bot) });
  await talk.turn("Hello");
  const token = /#?([\w-]+)$/.exec(await leaver("invite", { admin: true }))?.[1];
  await api("invitation", { token });
  expect(await api("invitations")).toMatchObject([{ issued_by: LEAVER.name }]);
  const shell = new CommandLine(berth, await berth.createToken(LEAVER.name)).start([
    "exec",
    bot,
    "--",
    "sleep",
    "603",
  ]);
  await waitsIn(berth, "sleep 603");

  await api("disable_user", { user: (await leaver("viewer")).user.id, disabled: true });
  expect((await shell.ended).code).not.toBe(0);
  await expect(api("invitation", { token })).rejects.toThrow("link_invalid");
  const asked = model.requests.length;
  await expect(talk.send("Again")).rejects.toThrow("agent_not_ready");
  expect(model.requests).toHaveLength(asked);
});

test("a discussion runs on a model that all its members may use", async ({ berth, api, seed, model }) => {
  const scene = await seed.scene("berth");
  await berth.addUser(LEAVER);
  await api("add_member", { bot: scene.bot, name: LEAVER.name });
  const member = berth.apiFor(LEAVER.name);
  // Members reach no private address, and nothing is ever sent to this one.
  const own = await new Seed(member, berth.dataDir, "https://model.invalid").model({
    name: "A model of my own",
  });
  const offered = (who: typeof api) => who("catalog", { bot: scene.bot, agent: "berth", discussion: true });
  expect(await offered(member)).toEqual(await offered(api));
  expect(JSON.stringify(await offered(member))).not.toContain(own);

  const discussion = new Talk(member, scene, {}, { discuss: true });
  expect(await discussion.turn("@berth Hello")).toMatchObject({ reason: "completed" });
  await expect(discussion.call("set_model", { model: own })).rejects.toThrow();
  expect(credentialOf(lastRequest(model))).toBe(BUILT_IN_KEY);
});
