// What reaches the model, and what is made of its answers, with both real adapters.
import { createHash, randomBytes, randomUUID } from "node:crypto";
import { ADMIN, AGENTS, expect, script, test } from "../fixtures.ts";
import type { Json } from "../scripted/loopback.ts";
import { startModel } from "../scripted/model.ts";
import { PNG } from "../support/composer.ts";
import { filesBelow } from "./support/host.ts";
import { lastHeard, lastRequest, Talk } from "./support/talk.ts";

for (const agent of AGENTS) {
  test(`model, reasoning level and role reach ${agent}'s requests`, async ({ seed, api, model, berth }) => {
    const scene = await seed.scene(agent);
    const role = { id: randomUUID(), name: "Reviewer", instructions: "Answer as a lighthouse keeper." };
    await api("save_role", { role });
    const talk = new Talk(api, scene, {}, { role: role.id });
    const requested = async (chat: Talk) => {
      expect(await chat.turn("Hello")).toMatchObject({ reason: "completed" });
      const { body } = lastRequest(model);
      // Codex may leave the request's own level alone, and set the real one in an item of the input.
      const update = body.input?.findLast(({ type }: Json) => type === "configuration_update");
      return { model: body.model, effort: (body.output_config ?? (update ?? body).reasoning)?.effort };
    };

    const first = await requested(talk);
    expect(first.effort).toBe(agent === "codex" ? "medium" : "high");
    expect(lastHeard(model)).toContain(role.instructions);
    expect((await talk.state()).usage.used).toBeGreaterThan(0);
    await talk.call("set_effort", { effort: "low" });
    expect(await requested(talk)).toEqual({ ...first, effort: "low" });

    const catalog = await api("catalog", { bot: scene.bot, agent });
    const other = catalog.models.findLast(
      ({ id, efforts }: Json) => id !== catalog.default_model && efforts.some(({ id }: Json) => id === "low"),
    );
    await talk.call("set_model", { model: other.id });
    const switched = { model: expect.stringContaining(other.id), effort: "low" };
    expect(await requested(talk)).toEqual(switched);
    await berth.restart();
    expect(await requested(talk)).toEqual(switched);
    expect(lastHeard(model)).toContain(role.instructions);

    const plain = catalog.models.find(({ efforts }: Json) => efforts.length === 0);
    if (plain) {
      await talk.call("set_model", { model: plain.id });
      expect((await requested(talk)).effort).toBeUndefined();
      await talk.call("set_model", { model: other.id });
      expect(await requested(talk)).toEqual(switched);
    }

    await talk.call("set_model", { model: "no-such-model" });
    expect(await talk.turn("Kept")).toMatchObject({ reason: "model_unavailable" });
    expect(await requested(new Talk(api, scene))).toEqual({ ...first, effort: "low" });
    expect(lastHeard(model)).not.toContain(role.instructions);
  });

  test(`all that a slow command of ${agent} prints is kept, in order`, async ({ seed, api, berth }) => {
    const talk = new Talk(api, await seed.scene(agent), { access: "no_approvals" });
    const run = "echo first$NODE_OPTIONS; sleep 1; echo second; sleep 1; echo first";
    const { tools } = await talk.turn(script({ run }));
    expect(tools.map(({ output }) => output.trim())).toEqual(["first\nsecond\nfirst"]);

    const { key } = (await talk.call("chat_page")).feed.entries.find(({ kind }: Json) => kind.tool);
    const headers = { authorization: `Bearer ${await berth.createToken(ADMIN.name)}` };
    const whole = await fetch(`${berth.url}${talk.path}/outputs/${key}`, { headers });
    expect(await whole.text()).toBe(tools[0].output);
  });

  test(`attachments reach ${agent} byte for byte`, async ({ seed, api, model, berth }) => {
    const scene = await seed.scene(agent);
    const token = await berth.createToken(ADMIN.name);
    const upload = async (name: string, bytes: Buffer): Promise<Json> => {
      const address = `${berth.url}/bots/${scene.bot}/attachments?name=${encodeURIComponent(name)}`;
      const headers = { authorization: `Bearer ${token}` };
      return (await fetch(address, { method: "POST", headers, body: new Uint8Array(bytes) })).json();
    };
    const pathOf = ({ id, name }: Json) => `/attachments/${id}/${name}`;
    const before = filesBelow(scene.project.path);
    const talk = new Talk(api, scene, { access: "no_approvals" });

    const png = Buffer.from(PNG, "base64");
    const [image, damaged] = [await upload("dot.png", png), await upload("torn.png", png.subarray(0, 40))];
    expect(await talk.turn("", { attachments: [image, damaged] })).toMatchObject({
      reason: "completed",
      notices: [{ image_sent_as_file: { name: "torn.png" } }],
    });
    expect(lastHeard(model).match(/"type":"(input_)?image"/g)).toHaveLength(1);
    expect(lastHeard(model)).toContain(pathOf(damaged));

    const bytes = randomBytes(100_000);
    const [binary, notes] = [
      await upload("данные 1.bin", bytes),
      await upload("notes.txt", Buffer.from("puffin\r\n")),
    ];
    const link = `${model.url}/a-page`;
    const summing = await talk.turn(`See ${link}\n${script({ run: `sha256sum '${pathOf(binary)}'` })}`, {
      attachments: [binary, notes],
    });
    expect(summing.tools[0].output).toContain(createHash("sha256").update(bytes).digest("hex"));
    expect(lastHeard(model)).toContain(pathOf(binary));
    expect(model.requests.map(({ path }) => path)).not.toContain("/a-page");

    await talk.setAccess("read_only");
    const { feed } = await talk.call("chat_page");
    const entry = feed.entries.findLast(({ kind }: Json) => kind.user).key;
    const quote = { entry, text: "See", attachments: [notes] };
    const reading = await talk.turn(script({ read: pathOf(notes) }), { quote });
    expect(reading.tools[0].output).toContain("puffin");
    expect(lastHeard(model).split(`- ${pathOf(notes)}`)).toHaveLength(3);
    expect(filesBelow(scene.project.path)).toEqual(before);
  });

  test(`queue, Send now, subagents and late work with ${agent}`, async ({ seed, api, model }) => {
    const talk = new Talk(api, await seed.scene(agent, { "a.txt": "one\n" }), { access: "no_approvals" });
    await talk.send(script({ hold: "busy" }, { run: "echo first" }));
    await model.reached("busy");
    const queued = await talk.send("A draft");
    await talk.call("edit_queued", { message: queued, text: script({ say: "From the queue." }) });
    await talk.call("remove_queued", { message: await talk.send("Taken back") });
    await talk.call("send_now", { message: await talk.send("Steer to starboard") });
    // Codex does not wait for the held answer, so the rest of the queue may have gone too.
    await talk.until(({ queue }) => queue.length <= 1);
    model.release("busy");
    await talk.until(({ queue }) => queue.length === 0);
    expect(await talk.ended()).toMatchObject({ reason: "completed", text: "From the queue." });
    expect(await talk.entries("stop")).toEqual([{ reason: "completed" }, { reason: "completed" }]);
    expect(lastHeard(model)).toContain("Steer to starboard");
    expect(lastHeard(model)).not.toContain("Taken back");

    const { tools } = await talk.turn(
      script({ subagent: [{ run: "echo nested-$((6*7))" }, { say: "Found." }] }),
    );
    const [parent, child] = [
      tools.find(({ kind }) => kind === "subagent"),
      tools.find(({ parent }) => parent),
    ];
    expect(child).toMatchObject({
      parent: parent.id,
      status: "done",
      output: expect.stringContaining("nested-42"),
    });

    const late = [{ hold: "late" }, { run: "echo late-$((6*7))" }, { hold: "later" }];
    await talk.send(
      agent === "codex"
        ? script({ subagent: late, background: true })
        : script(
            { run: "until [ -e /tmp/go ]; do sleep 0.1; done", background: true },
            { run: "(sleep 2; touch /tmp/go) >/dev/null 2>&1 &" },
          ),
    );
    expect(await talk.ended()).toMatchObject({ reason: "completed" });
    model.release("late");
    await expect
      .poll(async () => JSON.stringify((await talk.call("chat_page")).feed))
      .toContain(agent === "codex" ? "late-42" : "The background work has finished.");
    await talk.call("stop");
    expect(await talk.state()).toMatchObject({ agent_live: false, background: false, running_calls: [] });
  });

  test(`no failure of ${agent} counts as success`, async ({ seed, api }) => {
    test.slow();
    const scene = await seed.scene(agent, { "a.txt": "one\n" });
    const talk = new Talk(api, scene, { access: "no_approvals" });
    const reasons = [
      [429, "rate_limit"],
      ["quota", "quota"],
      [500, "overloaded"],
      ["cut", "network"],
      ["output_limit", "output_limit"],
      ["refusal", "refusal"],
    ] as const;
    for (const [fail, reason] of reasons) {
      await talk.send(script({ say: "Half an answer" }, { fail }), { max_wait_seconds: 0 });
      if (fail === 500) await talk.until(({ turn }) => turn?.phase.retrying ?? !turn);
      const turn = await talk.ended();
      expect.soft(turn, `${fail}`).toMatchObject({ reason });
      if (fail === "cut") expect.soft(turn.text.match(/Half/g)).toHaveLength(1);
    }

    const [{ settings }] = await api("bots");
    await api("save_bot_settings", {
      bot: scene.bot,
      settings: { ...settings, repeat_limit: 3, call_limit: 6 },
    });
    const polling = { run: "echo x >>count; wc -l count" };
    expect(await talk.turn(script({ repeat: 5, step: polling }))).toMatchObject({ reason: "completed" });
    expect(await talk.turn(script({ repeat: 20, step: { run: "cat a.txt" } }))).toMatchObject({
      reason: "looping",
    });
    expect(await talk.turn(script({ repeat: 20, step: polling }))).toMatchObject({
      reason: "too_many_calls",
    });

    const gone = await startModel();
    await gone.close();
    await seed.agent(scene.bot, agent, { baseUrl: gone.url });
    expect(await talk.turn("Anyone there?", { max_wait_seconds: 0 })).toMatchObject({ reason: "network" });
  });
}
