// What a server says of the data in this folder, asked the same way then and now.

import { DatabaseSync } from "node:sqlite";
import { fileURLToPath } from "node:url";
import type { Json } from "../scripted/loopback.ts";
import type { Api } from "../support/berth.ts";

export const ARCHIVE = fileURLToPath(new URL("data.tar.gz", import.meta.url));
export const ANSWERS = fileURLToPath(new URL("answers.json", import.meta.url));
export const OWNER = { name: "admin", password: "a dummy fixture password" };

/** Leaves out what ages, such as invitations and the audit log. */
export async function survey(api: Api): Promise<Json> {
  const answers: Json = {};
  const ask = async (name: string, args: object = {}): Promise<Json> => {
    const answer = await api(name, args);
    answers[name] = [...(answers[name] ?? []), answer];
    return answer;
  };
  for (const name of ["people", "roles", "connected_models", "git_identity"]) await ask(name);
  for (const { id: bot } of await ask("bots")) {
    for (const name of ["projects", "members", "rules", "mcp_servers", "git_tokens", "schedules"])
      await ask(name, { bot });
    await ask("search", { bot, query: "heliotrope" });
    for (const { id: chat } of await ask("chats", { bot, kind: null, limit: 50 })) {
      await ask("chat_page", { chat });
      await ask("turn_changes", { chat, from: 0 });
    }
  }
  return answers;
}

export function emptyTables(file: string): string[] {
  const database = new DatabaseSync(file);
  const tables = database.prepare("SELECT name FROM sqlite_master WHERE type = 'table'").all();
  const empty = tables
    .map(({ name }) => String(name))
    .filter((name) => !database.prepare(`SELECT 1 FROM ${name}`).get());
  database.close();
  return empty;
}
