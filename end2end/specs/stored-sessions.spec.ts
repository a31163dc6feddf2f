// Agents' sessions and snapshots of every data format go on in this version.
import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { OWNER, survey } from "../first_format/survey.ts";
import { AGENTS, expect } from "../fixtures.ts";
import type { Json } from "../scripted/loopback.ts";
import { test } from "../support/hosting.ts";
import { descendants, filesHolding } from "./support/host.ts";
import { rewind } from "./support/rewinding.ts";
import { lastHeard, Talk } from "./support/talk.ts";

const FIXTURES = [
  { format: "first_format/with_sessions", killedIn: "" },
  { format: "first_format/with_sessions", killedIn: "sh move" },
  { format: "first_format/with_sessions", killedIn: "sh rest" },
  { format: "second_format", killedIn: "" },
];

for (const { format, killedIn } of FIXTURES) {
  test(`chats of ${format} resume and rewind${killedIn && `, after a kill in "${killedIn}"`}`, async ({
    another,
    scratch,
    model,
  }) => {
    const fixture = join(import.meta.dirname, "..", format);
    const then: Json = JSON.parse(readFileSync(join(fixture, "answers.json"), "utf8"));
    const bot = then.bots[0][0].id;
    const berth = another(join(scratch, "data"));
    const own = join(berth.dataDir, "bots", bot);
    mkdirSync(berth.dataDir);
    execFileSync("tar", ["-xzf", join(fixture, "data.tar.gz"), "--no-same-owner", "-C", berth.dataDir]);
    if (killedIn) {
      const starting = berth.start().catch(() => {});
      const isOver = () => !existsSync(join(own, "home/.local/state/berth/snapshots"));
      while (!descendants(berth.pid).some(({ command }) => command.includes(killedIn)) && !isOver())
        await setImmediate();
      await berth.kill();
      await starting;
    }
    await berth.start();
    const api = berth.apiFor(OWNER.name);
    expect(await survey(api)).toMatchObject(then);

    for (const agent of AGENTS) {
      const talk = Talk.existing(api, then.chats[0].find(({ title }: Json) => title === agent).id);
      expect(await talk.turn(`Go on, ${randomUUID()}`)).toMatchObject({ reason: "completed", notices: [] });
      expect(lastHeard(model)).toContain(`word-of-${agent}`);
      expect(lastHeard(model)).not.toContain("<earlier_conversation>");
      expect(await rewind(talk)).toEqual(["a.txt"]);
      expect(readFileSync(join(own, "workspace", agent, "a.txt"), "utf8")).toBe("before\n");
      const elsewhere = filesHolding(own, `word-of-${agent}`).filter((path) => !path.includes(talk.id));
      expect(elsewhere).toEqual([]);
    }
    expect(filesHolding(berth.dataDir, "deleted-word")).toEqual([]);
  });
}
