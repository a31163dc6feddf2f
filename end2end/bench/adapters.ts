// From Send to the first model request with a cold real adapter: through Berth, and bare.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { Json } from "../scripted/loopback.ts";
import { type Model, script, startModel } from "../scripted/model.ts";
import { PACKAGES, pinnedVersion } from "../scripted/pinned.ts";
import { type Agent, KEYS } from "../support/seed.ts";
import type { BerthContender } from "./berth.ts";
import { median, repeat, timed } from "./measure.ts";
import { installedProgram } from "./opencode.ts";

const ROUNDS = 15;

export async function coldStart(
  berth: BerthContender,
  agent: Agent,
  folder: string,
): Promise<{ berth: number; bare: number }> {
  const model = await startModel();
  const { bot } = berth.scene;
  await berth.api("pin_adapter", { bot, agent, version: pinnedVersion(PACKAGES[agent]) });
  await berth.seed.agent(bot, agent, { baseUrl: model.url });
  // The first round of each fills caches, and is left out.
  const rounds = await repeat(ROUNDS + 1, async (n) => {
    let chat = "";
    const inside = await timed(async () => {
      chat = await berth.begin(script({ hold: `berth${n}` }), { agent, choices: { access: "ask" } });
      await model.reached(`berth${n}`);
    });
    await berth.api("delete_chat", { chat });
    return { inside, bare: await bare(agent, join(folder, agent), model, `bare${n}`) };
  });
  await model.close();
  return {
    berth: median(rounds.slice(1).map(({ inside }) => inside)),
    bare: median(rounds.slice(1).map(({ bare }) => bare)),
  };
}

async function bare(agent: Agent, home: string, model: Model, hold: string): Promise<number> {
  const cwd = join(home, "project");
  mkdirSync(cwd, { recursive: true });
  const config = {
    model_provider: "scripted",
    model_providers: { scripted: { name: "Scripted", base_url: `${model.url}/v1`, env_key: "MODEL_KEY" } },
    features: { plugins: false, apps: false },
    analytics: { enabled: false },
  };
  const settings = {
    "claude-code": {
      ANTHROPIC_API_KEY: KEYS[agent],
      ANTHROPIC_BASE_URL: model.url,
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    },
    codex: {
      MODEL_KEY: KEYS[agent],
      CODEX_CONFIG: JSON.stringify(config),
      MODEL_PROVIDER: "scripted",
      OPENAI_API_KEY: KEYS[agent],
    },
  };
  const env = { PATH: process.env.PATH, HOME: home, ...settings[agent] };
  const start = performance.now();
  const adapter = spawn(installedProgram(PACKAGES[agent]), {
    cwd,
    env,
    detached: true,
    stdio: ["pipe", "pipe", "ignore"],
  });
  const lines = createInterface({ input: adapter.stdout })[Symbol.asyncIterator]();
  const request = async (method: string, params: object): Promise<Json> => {
    adapter.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id: method, method, params })}\n`);
    for (let line = await lines.next(); !line.done; line = await lines.next()) {
      const { id, result, error } = JSON.parse(line.value);
      if (id === method && error) throw new Error(`${method}: ${JSON.stringify(error)}`);
      if (id === method) return result;
    }
  };
  await request("initialize", { protocolVersion: 1, clientCapabilities: {} });
  if (agent === "codex")
    await request("authenticate", { methodId: "api-key", _meta: { "api-key": { apiKey: KEYS[agent] } } });
  const { sessionId } = await request("session/new", { cwd, mcpServers: [] });
  const prompt = [{ type: "text", text: script({ hold }) }];
  await Promise.race([model.reached(hold), request("session/prompt", { sessionId, prompt })]);
  const ms = performance.now() - start;
  if (adapter.pid) process.kill(-adapter.pid, "SIGKILL");
  await once(adapter, "exit");
  return ms;
}
