// Who may use each server function and route. A new one fails the first test until it has a row here.
import { createECDH, randomBytes, randomUUID as uuid } from "node:crypto";
import { globSync, readFileSync } from "node:fs";
import { ADMIN, expect, KEYS, script, test } from "../fixtures.ts";
import { type Ask, Visitor } from "../support/visitor.ts";

/** Each level admits the people after it. The owner is no administrator. */
const ADMITTED = {
  anyone: ["nobody", "stranger", "member", "owner"],
  user: ["stranger", "member", "owner"],
  member: ["member", "owner"],
  owner: ["owner"],
  /** The owner's own thing, which is missing for all others, the administrator too. */
  private: ["owner"],
  /** As `private` in a one-to-one chat, and as `member` in a discussion. */
  chat: [],
  admin: ["admin"],
};

type Level = keyof typeof ADMITTED;
/** The ids of the owner's things, and `who` asks. */
type Ids = Record<string, string>;
/** The last item is the problem that those admitted meet, for what the scene lacks. */
type Row = [Level, (ids: Ids) => object, string?];

const SECRET = "Hidden-words";
const PASSWORD = "a long test password";
const none = () => ({});
const inBot =
  (more = {}) =>
  ({ bot }: Ids) => ({ bot, ...more });
const inChat =
  (more = {}) =>
  ({ chat }: Ids) => ({ chat, ...more });
const inProject =
  (more = {}) =>
  ({ bot, project }: Ids) => ({ bot, project, place: { project }, ...more });
const named = (more: (who: string) => object) => (ids: Ids) => inProject(more(ids.who))(ids);
const ofSchedule = ({ bot, schedule }: Ids) => ({ bot, schedule });
const draft = () => ({ id: uuid(), text: "Hello" });
const timing = { repeat: { cron: "0 0 1 1 *" }, time_zone: "UTC" };
const schedule = ({ project }: Ids, id: string) => ({
  id,
  name: id,
  prompt: "Hi",
  project,
  agent: "berth",
  timing,
});
const custom = (name: string) => ({
  name,
  program: { command: "false" },
  arguments: "",
  variables: [],
  credentials: [],
});
const mcp = (id: string) => ({
  id,
  name: "tools",
  enabled: false,
  transport: { stdio: { command: "false", variables: [] } },
});
const model = ({ service }: Ids) => ({
  model: { id: uuid(), name: "Own", base_url: service, model: "scripted", context_size: 8192 },
});
const subscription = ({ service }: Ids) => ({
  subscription: {
    endpoint: service,
    p256dh: createECDH("prime256v1").generateKeys("base64url"),
    auth: randomBytes(16).toString("base64url"),
    locale: "en",
  },
});

// In the order of the walk: what removes a thing comes after its other uses.
const CALLS: Record<string, Row> = {
  set_up: ["anyone", () => ({ token: "x", name: "x", password: PASSWORD }), "setup_link_invalid"],
  sign_in: ["anyone", () => ({ name: "stranger", password: PASSWORD })],
  sign_on_name: ["anyone", none],
  invitation: ["anyone", () => ({ token: "x" }), "link_invalid"],
  join: ["anyone", () => ({ token: "x", name: "x", password: PASSWORD }), "link_invalid"],

  viewer: ["user", none],
  bots: ["user", none],
  needs_you: ["user", none],
  agent_presets: ["user", none],
  highlight: ["user", () => ({ language: "none", code: "x" })],
  create_bot: ["user", ({ who }) => ({ name: `Another of ${who}` })],
  remember_effort: ["user", () => ({ agent: "berth", model: "m", effort: "low" })],
  model_notes: ["user", none],
  roles: ["user", none],
  dependants: ["admin", ({ model }) => ({ of: { model } })],
  save_role: ["private", ({ role }) => ({ role: { id: role, name: "Terse", instructions: "Be terse." } })],
  delete_role: ["private", ({ role }) => ({ role })],
  own_skills: ["user", none],
  save_skill: ["user", () => ({ skill: { name: "terse", text: "Be terse." }, replaces: null })],
  remove_skill: ["user", () => ({ kind: "skill", name: "terse" })],
  upload_skills: ["user", () => ({ files: [] }), "no_skills_found"],
  api_tokens: ["user", none],
  create_api_token: ["user", () => ({ name: "Laptop" })],
  revoke_api_token: ["private", ({ token }) => ({ token })],
  push_key: ["user", none],
  subscribe_to_push: ["user", subscription, "private_address"],
  unsubscribe_from_push: ["user", none],
  test_push: ["user", () => ({ text: "Hello" }), "push_failed"],
  push_failures: ["user", none],
  git_identity: ["user", none],
  save_git_identity: ["user", ({ who }) => ({ identity: { name: who, email: `${who}@example.com` } })],
  preview_runs: ["user", () => ({ timing })],
  connected_models: ["user", none],
  save_connected_model: ["user", model, "private_address"],
  list_service_models: ["user", model, "private_address"],
  test_connected_model: ["user", model, "private_address"],

  people: ["admin", none],
  invitations: ["admin", none],
  invite: ["admin", () => ({ admin: false })],
  reset_password: ["admin", ({ bystander }) => ({ user: bystander })],
  withdraw_invitation: ["admin", ({ invitation }) => ({ invitation })],
  disable_user: ["admin", ({ bystander }) => ({ user: bystander, disabled: true })],
  audit_log: ["admin", () => ({ area: null, before: null })],
  save_model_note: [
    "admin",
    () => ({ note: { agent: "codex", agent_name: "", model: "m", model_name: "" } }),
  ],

  rules: ["member", inBot()],
  projects: ["member", inBot()],
  agents: ["member", inBot()],
  members: ["member", inBot()],
  workspace: ["member", inBot()],
  catalog: ["member", inBot({ agent: "berth" })],
  refresh_catalog: ["member", inBot({ agent: "berth" })],
  commands: ["member", inProject({ agent: "berth" })],
  chats: ["member", inBot({ kind: null, limit: 10 })],
  archived_chats: ["member", inBot({ limit: 10 })],
  search: ["member", inBot({ query: SECRET })],
  start_chat: [
    "member",
    ({ bot, project }) => ({
      chat: { id: uuid(), bot, project, agent: "berth", discuss: true },
      draft: draft(),
    }),
  ],

  proposal: ["member", inProject()],
  environment_run: ["member", inProject({ log_bytes: 0 })],
  cancel_environment_run: ["member", inProject()],
  kept_hosts: ["member", inProject()],
  files_off: ["member", inProject({ agent: "codex" })],
  find_files: ["member", inProject({ query: "a" })],
  list_files: ["member", inProject({ folder: "" })],
  read_file: ["member", inProject({ path: "a.txt" })],
  save_file: ["member", inProject({ path: "a.txt", text: "", version: "old" }), "ChangedMeanwhile"],
  create_folder: ["member", named((who) => ({ path: who }))],
  rename_file: ["member", named((who) => ({ from: who, to: `${who}2`, overwrite: "Refuse" }))],
  delete_file: ["member", named((who) => ({ path: `${who}2` }))],
  git_status: ["member", inProject()],
  branches: ["member", inProject()],
  switch_branch: ["member", named((who) => ({ name: who, create: true }))],
  is_folder_busy: ["member", inProject()],
  worktrees: ["member", inProject()],
  remove_worktree: ["member", inProject({ directory: "/workspace/tree", force: false }), "NotFound"],
  unsaved_work: ["member", inProject()],
  commit: ["member", inProject({ paths: [], message: "Add a" }), "NothingToCommit"],
  pull: ["member", inProject(), "NoRemote"],
  push_plan: ["member", inProject(), "NoRemote"],
  push: ["member", inProject(), "NoRemote"],

  chat_summary: ["chat", inChat()],
  chat_page: ["chat", inChat()],
  older_turns: ["chat", inChat({ before: 5 })],
  turns_from: ["chat", inChat({ entry: 2 })],
  turn_changes: ["chat", inChat({ from: 0 })],
  changes: ["chat", inChat({ scope: "uncommitted" })],
  diff: ["chat", inChat({ scope: "uncommitted", path: "a.txt" })],
  rewind_notes: ["chat", inChat({ scope: { from: 1000 } })],
  preview_rewind: ["chat", inChat({ scope: { from: 1000 } })],
  rewind: ["chat", inChat({ scope: { from: 1000 }, chosen: [] })],
  rename_chat: ["chat", inChat({ title: "Renamed" })],
  set_editing: ["chat", inChat({ message: uuid(), editing: true }), "no_longer_queued"],
  edit_queued: ["chat", inChat({ message: uuid(), text: "x" }), "no_longer_queued"],
  remove_queued: ["chat", inChat({ message: uuid() }), "no_longer_queued"],
  send_now: ["chat", inChat({ message: uuid() }), "no_longer_queued"],
  answer: ["chat", inChat({ approval: uuid(), answer: "allow_once" }), "already_answered"],
  retry_now: ["chat", inChat()],
  go_back: ["chat", inChat({ turn: 1000, chosen: [], draft: draft() }), "no_such_turn"],
  fork_chat: ["chat", inChat({ fork: { id: uuid(), after: { number: 1000 } } }), "no_such_turn"],
  switch_agent: ["chat", inChat({ agent: "berth" })],
  clear_context: ["chat", inChat()],
  last_choices: ["member", ({ bot, project }) => ({ bot, project })],
  remember_choices: ["member", ({ bot, project }) => ({ bot, project, choices: { access: "ask" } })],
  usage: ["user", () => ({ days: 1, time_zone: null })],
  budgets: ["member", ({ bot }) => ({ bot, scope: { bot } })],
  set_budget: ["owner", ({ bot }) => ({ bot, scope: { bot }, budget: null })],
  set_price: ["admin", () => ({ model: "m", price: null })],
  set_access: ["chat", inChat({ access: "ask" })],
  set_model: ["chat", ({ chat, model }) => ({ chat, model })],
  set_effort: ["chat", inChat({ effort: "low" })],
  send: ["chat", ({ chat }) => ({ chat, draft: draft() })],
  stop: ["chat", inChat()],

  schedules: ["member", inBot()],
  save_schedule: ["member", (ids) => ({ bot: ids.bot, schedule: schedule(ids, uuid()) })],
  schedule_runs: ["private", ofSchedule],
  run_schedule: ["private", ofSchedule],
  delete_schedule: ["private", ofSchedule],

  rename_bot: ["owner", inBot({ name: "Renamed" })],
  save_bot_settings: ["owner", inBot({ settings: {} })],
  remove_rule: ["owner", inBot({ rule: uuid() })],
  add_project: ["owner", inBot({ project: { name: "more", source: "empty" } })],
  retry_clone: ["owner", inProject()],
  ask_for_every_push: ["owner", inProject({ asks: true })],
  trust_project: ["owner", inProject({ trusted: true })],
  approve_environment: ["owner", inProject({ proposed: {}, recipe: {} })],
  decline_environment: ["owner", inProject({ proposed: {} })],
  forget_kept_host: ["owner", inProject({ host: "example.test" })],
  variables: ["owner", inBot()],
  save_variables: ["owner", inBot({ variables: [{ name: "A", value: "b" }] })],
  remove_variable: ["owner", inBot({ project: null, name: "A" })],
  import_skills: ["owner", ({ bot, service }) => ({ bot, url: service }), "skills_unreadable"],
  import_home_skills: ["owner", inBot(), "no_skills_found"],
  test_agent: ["owner", inBot({ agent: "codex" }), "agent_failed"],
  enable_agent: ["owner", inBot({ agent: "codex", enabled: false })],
  pin_adapter: ["owner", inBot({ agent: "codex", version: "" })],
  save_agent_setup: ["owner", inBot({ agent: "codex", form: { secret: KEYS.codex } })],
  forget_credential: ["owner", inBot({ agent: "codex", mode: "api_key" })],
  begin_device_login: ["owner", inBot()],
  cancel_device_login: ["owner", inBot()],
  save_custom_agent: ["owner", inBot({ agent: null, custom: custom("Second") })],
  remove_custom_agent: ["owner", ({ bot, agent }) => ({ bot, agent })],
  mcp_servers: ["owner", inBot()],
  save_mcp_server: ["owner", ({ bot, server }) => ({ bot, server: mcp(server) })],
  test_mcp_server: ["owner", ({ bot, server }) => ({ bot, server: mcp(server) }), "mcp_failed"],
  begin_mcp_sign_in: [
    "owner",
    ({ bot, server, service }) => ({ bot, server, callback: service }),
    "not_found",
  ],
  finish_mcp_sign_in: ["owner", inBot({ answer: "state=x&code=x" }), "mcp_sign_in_stale"],
  sign_out_of_mcp_server: ["owner", ({ bot, server }) => ({ bot, server })],
  remove_mcp_server: ["owner", ({ bot, server }) => ({ bot, server })],
  git_tokens: ["owner", inBot()],
  save_git_token: [
    "owner",
    ({ bot, service }) => ({ bot, token: { host: service, token: "t" } }),
    "private_address",
  ],
  remove_git_token: ["owner", ({ bot, service }) => ({ bot, host: service })],
  storage: ["owner", inBot()],
  free_space: ["owner", inBot({ path: "/home/agent/.cache" })],
  restart_workspace: ["owner", inBot()],
  remove_member: ["owner", ({ bot, bystander }) => ({ bot, user: bystander })],
  add_member: ["owner", inBot({ name: "member" })],

  archive_chat: ["private", inChat({ archived: true })],
  delete_chat: ["private", inChat()],
  remove_connected_model: ["admin", ({ model }) => ({ model })],
  remove_project: ["owner", inProject()],
  delete_bot: ["owner", inBot()],
  change_password: ["user", () => ({ current: "not the password", new: PASSWORD }), "wrong_password"],
  sign_out: ["user", none],
};

const file = ({ bot, project }: Ids, path: string) => `/bots/${bot}/projects/${project}/file?path=${path}`;

const ROUTES: Record<string, Row> = {
  "GET /healthz": ["anyone", () => ({ path: "/healthz" })],
  "GET /manifest.webmanifest": ["anyone", () => ({ path: "/manifest.webmanifest" })],
  "GET /service-worker.js": ["anyone", () => ({ path: "/service-worker.js" })],
  "GET /assets/{hash}/{*name}": ["anyone", ({ asset }) => ({ path: asset })],
  // Nobody's login opens these: they need a setting, and the metrics a token of their own.
  "GET /metrics": ["anyone", () => ({ path: "/metrics" }), "signed_out"],
  "GET /oidc/start": ["anyone", () => ({ path: "/oidc/start" }), "not_found"],
  "GET /oidc/callback": ["anyone", () => ({ path: "/oidc/callback" }), "not_found"],
  "GET /mcp/callback": ["anyone", () => ({ path: "/mcp/callback?state=x" }), "not_found"],
  "POST /api/{name}": ["anyone", () => ({ path: "/api/unknown" }), "not_found"],
  "POST /bots/{bot}/attachments": [
    "member",
    ({ bot }) => ({ path: `/bots/${bot}/attachments?name=a`, body: 1 }),
  ],
  "GET /bots/{bot}/attachments/{attachment}": [
    "private",
    ({ bot, attachment }) => ({ path: `/bots/${bot}/attachments/${attachment}` }),
  ],
  "GET /bots/{bot}/projects/{project}/file": ["member", (ids) => ({ path: file(ids, "a.txt") })],
  "PUT /bots/{bot}/projects/{project}/file": [
    "member",
    (ids) => ({ path: file(ids, `${ids.who}.txt`), body: 1 }),
  ],
  "GET /chats/{chat}/export": ["chat", ({ chat }) => ({ path: `/chats/${chat}/export?format=json` })],
  "GET /chats/{chat}/outputs/{entry}": [
    "private",
    ({ chat, entry }) => ({ path: `/chats/${chat}/outputs/${entry}` }),
  ],
  "SOCKET /socket": ["chat", ({ chat }) => ({ path: "/socket", body: { watch: { chat, after: 0 } } })],
  "SOCKET /bots/{bot}/terminal/socket": [
    "owner",
    ({ bot }) => ({ path: `/bots/${bot}/terminal/socket`, body: { rows: 24, columns: 80 } }),
  ],
  "SOCKET /bots/{bot}/exec": ["owner", ({ bot }) => ({ path: `/bots/${bot}/exec`, body: ["true"] })],
};

/** The pages get their data from the calls above. */
const OPEN_PAGES = ["login", "join", "setup"];
const PAGES = ["", "bots", "bots/:bot", "bots/:bot/:tab", "chats/:chat", "needs-you", "settings/:tab?"];

function declared(folder: string, pattern: RegExp): string[][] {
  const files = globSync(`${import.meta.dirname}/../../${folder}/**/*.rs`);
  return files.flatMap((path) => [...readFileSync(path, "utf8").matchAll(pattern)].map((it) => it.slice(1)));
}

test("every server function, route and page is listed", () => {
  const calls = [
    ...declared("app/src", /^ +"(\w+)" \w+\(/gm).flat(),
    ...declared("app/src", /^ *#\[(?:leptos::)?server\b([^\]]*)\]/gm)
      .filter(([options]) => !options.includes("$endpoint"))
      .map(([options]) => /endpoint = "(\w+)"/.exec(options)?.[1] ?? `one with no endpoint: ${options}`),
  ];
  expect(new Set(Object.keys(CALLS))).toEqual(new Set(calls));

  const routes = declared(
    "server/src",
    /\.route\(\s*"([^"]+)",\s*((?:\.?\w+\((?:[^()]|\([^()]*\))*\)?\s*)+)/g,
  ).flatMap(([path, handlers]) =>
    [...handlers.matchAll(/\b(get|post|put|patch|delete|any)\(/g)].map(
      ([, method]) => `${method.toUpperCase()} ${path}`,
    ),
  );
  const listed = Object.keys(ROUTES).map((route) => route.replace("SOCKET", "GET"));
  expect(new Set([...listed, "GET /"])).toEqual(new Set(routes));
  expect(new Set([...OPEN_PAGES, ...PAGES])).toEqual(
    new Set(declared("app/src", /path!\("([^"]*)"\)/g).flat()),
  );
});

function refusal(level: Level, who: string): string {
  if (who === "nobody") return "signed_out";
  if (level === "admin") return "admin_only";
  return level === "owner" && who === "member" ? "owner_only" : "not_found";
}

/** "ok", or the problem's name. */
function verdict({ status, body }: { status: number; body: string }): string {
  if (status < 400 && !(status === 101 && body.startsWith('{"failed"'))) return "ok";
  const words = [...body.matchAll(/"(\w+)"/g)].map(([, word]) => word);
  return words.find((word) => !["failed", "chat", "problem", "review"].includes(word)) ?? `${status} ${body}`;
}

test.use({ settings: { BERTH_METRICS_TOKEN: "a-token-for-the-metrics-alone" } });

test("each admits only those it should", async ({ berth, api, seed, model: service, issuer }) => {
  const people: Record<string, Visitor> = { nobody: new Visitor(berth.url) };
  for (const name of ADMITTED.user) {
    await berth.addUser({ name, password: PASSWORD });
    people[name] = await new Visitor(berth.url).signIn({ name, password: PASSWORD });
  }
  people.admin = await new Visitor(berth.url).signIn(ADMIN);

  const owner = berth.apiFor("owner");
  const ids: Ids = { chat: uuid(), schedule: uuid(), role: uuid(), server: uuid(), service: service.url };
  const discussion = uuid();
  ids.model = await seed.model();
  const bot = (await owner("create_bot", { name: `${SECRET} bot` })).id;
  const project = (await owner("add_project", { bot, project: { name: "p", source: "empty" } })).id;
  await berth.addUser({ name: "bystander", password: PASSWORD });
  Object.assign(ids, { bot, project, bystander: (await berth.apiFor("bystander")("viewer")).user.id });
  await owner("add_member", { bot, name: "bystander" });
  await owner("add_member", { bot, name: "member" });
  const chat = { bot, project, agent: "berth", choices: { access: "no_approvals" } };
  const text = `${SECRET}\n${script({ run: "echo a | tee a.txt" })}`;
  await owner("start_chat", { chat: { ...chat, id: ids.chat }, draft: { id: uuid(), text } });
  await owner("start_chat", { chat: { ...chat, id: discussion, discuss: true }, draft: draft() });
  await owner("save_schedule", { bot, schedule: schedule(ids, ids.schedule) });
  await owner("save_role", CALLS.save_role[1](ids));
  await api("invite", { admin: false });
  ids.invitation = (await api("invitations"))[0].id;
  ids.token = (await owner("api_tokens"))[0].id;
  ids.agent = await owner("save_custom_agent", { bot, agent: null, custom: custom("First") });
  const upload = { method: "POST", path: `/bots/${bot}/attachments?name=a`, body: 1 };
  ids.attachment = JSON.parse((await people.owner.ask(upload)).body).id;
  const login = await people.nobody.ask({ method: "GET", path: "/login" });
  ids.asset = /\/assets\/\w+\/favicon\.svg/.exec(login.body)?.[0] ?? "";
  await expect.poll(async () => (await owner("chat_summary", ids)).status).toBe("done");
  ids.entry = (await owner("chat_page", ids)).feed.entries.find((entry) => entry.kind.tool).key;
  const strangersBot = (await berth.apiFor("stranger")("create_bot", { name: "Own" })).id;

  const faults: string[] = [];
  const check = (what: string, found: unknown, wanted: unknown): void => {
    if (found !== wanted) faults.push(`${what}: ${found}, not ${wanted}`);
  };
  const unknown = (...names: string[]): Ids => Object.fromEntries(names.map((name) => [name, uuid()]));
  const answer = async (who: string, ask: Ask): Promise<string> => {
    const { status, body } = await people[who].ask(ask);
    return `${status} ${body.replace(/[0-9a-f-]{36}/g, "ID")}`;
  };

  for (const page of PAGES) {
    const path = `/${page
      .replace(":tab?", "")
      .replace(":tab", "agents")
      .replace(/:(\w+)/, (_, id) => ids[id])}`.replace(/(.)\/$/, "$1");
    const { headers } = await people.nobody.ask({ method: "GET", path });
    check(`${path} signed out`, headers.location?.split("?")[0], "/login");
    const shown = await people.stranger.ask({ method: "GET", path });
    check(`${path} tells a stranger`, shown.body.includes(SECRET), false);
    const missing = await people.stranger.ask({ method: "GET", path: path.replace(/[0-9a-f-]{36}/, uuid()) });
    check(`${path} as a stranger`, shown.status, missing.status);
  }

  async function walk(name: string, level: Level, ask: (changed: Ids) => Ask, outcome = "ok"): Promise<void> {
    const asOwner = ask({ who: "owner" });
    if (asOwner.method !== "GET") {
      for (const origin of [issuer.url, "null", null]) {
        check(`${name} from ${origin}`, (await people.owner.ask(asOwner, origin)).status, 403);
      }
    }
    const admitted: string[] = ADMITTED[level];
    const refused = [...ADMITTED.anyone, ...(level === "private" ? ["admin"] : [])];
    for (const who of refused.filter((who) => !admitted.includes(who))) {
      const wanted = refusal(level, who);
      const found = verdict(await people[who].ask(ask({ who })));
      // Deleting a missing role succeeds, and saving one makes it.
      check(`${name} as ${who}`, found, name === "delete_role" && who !== "nobody" ? "ok" : wanted);
      if (wanted === "not_found" && name !== "save_role") {
        const missing = ask({ who, ...unknown("bot", "chat", "token", "role") });
        check(
          `${name} as ${who}, beside a missing one`,
          await answer(who, ask({ who })),
          await answer(who, missing),
        );
      }
    }
    // Naming one's own bot must not open what lies in another.
    const inner = ["project", "attachment", "schedule"].filter((id) =>
      JSON.stringify(asOwner).includes(ids[id]),
    );
    if (inner.length > 0) {
      const own = { who: "stranger", bot: strangersBot };
      const missing = await answer("stranger", ask({ ...own, ...unknown(...inner) }));
      check(`${name} through another bot`, await answer("stranger", ask(own)), missing);
    }
    if (name === "delete_role") check("the owner's roles", (await owner("roles")).length, 1);
    for (const who of admitted) {
      const reply = await people[who].ask(ask({ who }));
      check(`${name} as ${who}`, verdict(reply), outcome);
      if (who === "stranger") check(`${name} tells a stranger`, reply.body.includes(SECRET), false);
      if (who === "member") check(`${name} shows the owner's chat`, reply.body.includes(ids.chat), false);
    }
  }

  for (const [name, [level, make, outcome]] of Object.entries({ ...ROUTES, ...CALLS })) {
    const ask = (changed: Ids): Ask => {
      const made = make({ ...ids, ...changed });
      return name in ROUTES
        ? ({ method: name.split(" ")[0], ...made } as Ask)
        : { method: "POST", path: `/api/${name}`, body: made };
    };
    const inDiscussion = (changed: Ids): Ask => ask({ chat: discussion, ...changed });
    await walk(name, level === "chat" ? "private" : level, ask, outcome);
    const there = /^(go_back|fork_chat|switch_agent|clear_context)$/.test(name)
      ? "not_in_discussion"
      : outcome;
    if (level === "chat") await walk(`${name} in a discussion`, "member", inDiscussion, there);
    if (/^(archive|delete)_chat$/.test(name)) await walk(`${name} in a discussion`, "owner", inDiscussion);
  }
  expect(faults).toEqual([]);
});
