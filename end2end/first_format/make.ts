// Made data.tar.gz and answers.json with the first release. Every secret in them is a dummy.
// They stand for data that people already have, so a later version must not make them anew.
import { execFileSync } from "node:child_process";
import { createECDH, randomBytes, randomUUID as uuid } from "node:crypto";
import { mkdtempSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { request } from "@playwright/test";
import { script, startModel } from "../scripted/model.ts";
import { startProvider } from "../scripted/oidc.ts";
import { Talk } from "../specs/support/talk.ts";
import { Berth } from "../support/berth.ts";
import { removeFolder } from "../support/paths.ts";
import { Seed } from "../support/seed.ts";
import { ANSWERS, ARCHIVE, emptyTables, OWNER, survey } from "./survey.ts";

const [model, provider] = [await startModel(), await startProvider()];
const folder = mkdtempSync(join(tmpdir(), "berth-"));
const berth = new Berth(join(folder, "data"), { PATH: process.env.PATH, HOME: folder });
const api = berth.apiFor(OWNER.name);
const seed = new Seed(api, berth.dataDir, model.url);

async function addPeople(): Promise<void> {
  await berth.addUser({ ...OWNER, name: "member" });
  await api("invite", { admin: false });
  await api("save_git_identity", { identity: { name: "admin", email: "admin@example.com" } });
  const browser = await request.newContext({ baseURL: berth.url, extraHTTPHeaders: { origin: berth.url } });
  await browser.post("/api/sign_in", { data: OWNER });
  await browser.get("/oidc/start?link=1", { headers: { "sec-fetch-site": "none" } });
  await browser.dispose();
  // For someone who is in no chat, so that nothing is ever sent to it.
  await berth.addUser({ ...OWNER, name: "subscriber" });
  const subscription = {
    endpoint: "https://push.invalid/dummy",
    p256dh: createECDH("prime256v1").generateKeys("base64url"),
    auth: randomBytes(16).toString("base64url"),
    locale: "en",
  };
  await berth.apiFor("subscriber")("subscribe_to_push", { subscription });
}

async function addWork(): Promise<void> {
  const bot = await seed.bot();
  await seed.model();
  const scene = { bot, agent: "berth", project: await seed.project(bot) };
  const project = scene.project.id;
  await api("add_member", { bot, name: "member" });
  const role = { id: uuid(), name: "Reviewer", instructions: "Review, and change nothing." };
  await api("save_role", { role });
  const transport = { http: { url: "https://mcp.invalid/", header: "bearer", secret: "dummy-mcp-secret" } };
  await api("save_mcp_server", { bot, server: { id: uuid(), name: "tools", enabled: false, transport } });
  await api("save_git_token", { bot, token: { host: "git.invalid", token: "dummy-git-token" } });

  const headers = { authorization: `Bearer ${await berth.createToken(OWNER.name)}` };
  const upload = await fetch(`${berth.url}/bots/${bot}/attachments?name=memo.txt`, {
    method: "POST",
    headers,
    body: "A memo.",
  });
  const talk = new Talk(api, scene, { access: "ask" }, { role: role.id });
  const work = script(
    { think: "Planning." },
    { steps: [{ text: "Write", status: "in_progress" }] },
    { write: "a.txt", content: "один\n" },
    { run: "cat a.txt" },
    { ask: "Which?", options: ["This", "That"] },
    { say: "Written." },
    { run: "rm a.txt" },
  );
  await talk.send(`The word is heliotrope.\n${work}`, { attachments: [await upload.json()] });
  await talk.answer();
  await talk.answer("allow_always");
  const [question] = (await talk.asked()).subject.questions.questions;
  await talk.answer({ reply: [[question.id, [question.choices[0].id]]] });
  await talk.deny("Keep it.");
  await talk.ended();

  await talk.send(script({ hold: "restart" }));
  await model.reached("restart");
  await talk.call("remove_queued", { message: await talk.send("Never mind") });
  await berth.restart();
  await talk.call("stop");
  await talk.ended();
  await talk.turn(script({ fail: "quota" }));
  await talk.call("rename_chat", { title: "First" });

  const discussion = { id: uuid(), bot, project, agent: "berth", discuss: true };
  await api("start_chat", { chat: discussion, draft: { id: uuid(), text: "Привет" } });

  const agent = await seed.misbehavingAgent(bot);
  await new Talk(api, { ...scene, agent }).turn("misbehave: crash");
  await api("refresh_catalog", { bot, agent });
  await api("remember_effort", { agent, model: "large", effort: "high" });
  await api("save_model_note", {
    note: { agent, agent_name: "", model: "large", model_name: "", multiplier: 2 },
  });

  const timing = { repeat: { cron: "0 0 1 1 *" }, time_zone: "UTC" };
  const schedule = {
    id: uuid(),
    name: "Yearly",
    prompt: "Hello",
    project,
    agent: "berth",
    timing,
    paused: true,
  };
  await api("save_schedule", { bot, schedule });
  await api("run_schedule", { bot, schedule: schedule.id });
  while (!(await api("schedule_runs", { bot, schedule: schedule.id }))[0]?.outcome) await setTimeout(100);
}

try {
  await berth.addUser(OWNER, { admin: true });
  await berth.start();
  Object.assign(berth.env, provider.settings(berth.url));
  await berth.restart();
  await addPeople();
  await addWork();
  await berth.restart();
  writeFileSync(ANSWERS, `${JSON.stringify(await survey(api))}\n`);
  await berth.stop();

  const empty = emptyTables(join(berth.dataDir, "berth.db"));
  if (empty.length > 0) throw new Error(`These tables are empty: ${empty.join(", ")}`);
  const members = ["berth.db", "secret.key", "attachments", "bots"];
  execFileSync("tar", [
    "-czf",
    ARCHIVE,
    "--owner=0",
    "--group=0",
    "--numeric-owner",
    "-C",
    berth.dataDir,
    ...members,
  ]);
} finally {
  await berth.kill();
  await Promise.all([model.close(), provider.close()]);
  removeFolder(folder);
}
