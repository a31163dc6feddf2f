import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { ANSWERS, ARCHIVE, OWNER, survey } from "../first_format/survey.ts";
import { credentialOf, expect, script, signIn, visit } from "../fixtures.ts";
import type { Json } from "../scripted/loopback.ts";
import { test } from "../support/hosting.ts";
import { BUILT_IN_KEY } from "../support/seed.ts";
import { answers, sendFrom } from "./support/controls.ts";
import { lastHeard, lastRequest } from "./support/talk.ts";

test("a data folder of the first release opens whole, also once moved to PostgreSQL", async ({
  another,
  scratch,
  postgres,
  model,
  browser,
  browserErrors,
  after,
}) => {
  const then: Json = JSON.parse(readFileSync(ANSWERS, "utf8"));
  const berth = another(join(scratch, "data"));
  mkdirSync(berth.dataDir);
  execFileSync("tar", ["-xzf", ARCHIVE, "--no-same-owner", "-C", berth.dataDir]);
  await berth.start();
  const api = berth.apiFor(OWNER.name);
  expect(await survey(api)).toMatchObject(then);
  expect(await api("agents", { bot: then.bots[0][0].id })).toContainEqual(
    expect.objectContaining({ name: "Misbehaving" }),
  );

  const moved = another(join(scratch, "moved"), { BERTH_DATABASE_URL: postgres });
  await berth.cli(["backup", join(scratch, "backup"), "--data-dir", berth.dataDir, "--with-key"]);
  await moved.cli(["restore", join(scratch, "backup"), "--data-dir", moved.dataDir]);
  await moved.start();
  expect(await survey(moved.apiFor(OWNER.name))).toMatchObject(then);

  // The scripted model listens elsewhere now.
  await api("save_connected_model", {
    model: { ...then.connected_models[0][0], base_url: model.url, api_key: BUILT_IN_KEY },
  });
  const context = await browser.newContext({ baseURL: berth.url });
  after(() => context.close());
  browserErrors.watch(context);
  const page = await context.newPage();
  await signIn(page, OWNER);
  await visit(page, `/chats/${then.chats[0].find(({ title }: Json) => title === "First").id}`);
  await sendFrom(page, script({ run: "cat a.txt" }, { echo: true }));
  await expect(answers(page).last()).toContainText("один");
  expect(lastHeard(model)).toContain("heliotrope");
  expect(credentialOf(lastRequest(model))).toBe(BUILT_IN_KEY);
  expect(berth.log + moved.log).not.toContain("ERROR");
});
