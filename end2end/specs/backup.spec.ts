import { execFileSync } from "node:child_process";
import {
  copyFileSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { gunzipSync, gzipSync } from "node:zlib";
import { ADMIN, credentialOf, expect, KEYS, script } from "../fixtures.ts";
import type { Berth } from "../support/berth.ts";
import { test } from "../support/hosting.ts";
import { lastHeard, lastRequest, Talk } from "./support/talk.ts";

function refusal(berth: Berth, args: string[], message: string): Promise<void> {
  return expect(berth.cli(args)).rejects.toHaveProperty("stderr", expect.stringContaining(message));
}

test("a running server's backup restores into PostgreSQL, where a chat goes on with its context", async ({
  berth,
  seed,
  model,
  postgres,
  another,
  scratch,
}) => {
  let api = berth.apiFor(ADMIN.name);
  const scene = await seed.scene("claude-code");
  const talk = new Talk((name, args) => api(name, args), scene, { access: "no_approvals" });
  const headers = { authorization: `Bearer ${await berth.createToken(ADMIN.name)}` };
  const uploads = `/bots/${scene.bot}/attachments`;
  const uploaded = await fetch(`${berth.url}${uploads}?name=memo.txt`, {
    method: "POST",
    headers,
    body: "A memo.",
  });
  const attachment = (await uploaded.json()) as { id: string };
  const outside = join(scratch, "outside.txt");
  writeFileSync(outside, "Not the agent's to see");
  const make = `printf 'echo ran' > тест.sh; chmod +x тест.sh; ln -s ${outside} link; mkfifo pipe`;
  await talk.turn(`The word is heliotrope.\n${script({ run: make })}`, { attachments: [attachment] });

  await talk.send(script({ hold: "busy" }, { say: "Undisturbed." }));
  await model.reached("busy");
  const file = join(scratch, "berth.tar.gz");
  expect(await berth.cli(["backup", file, "--data-dir", berth.dataDir])).toContain("secret.key");
  model.release("busy");
  expect(await talk.ended()).toMatchObject({ reason: "completed", text: "Undisturbed.", notices: [] });
  const packed = gunzipSync(readFileSync(file));
  const key = join(berth.dataDir, "secret.key");
  for (const secret of [readFileSync(key, "utf8").trim(), KEYS["claude-code"], "Not the agent's to see"]) {
    expect(packed.includes(secret), secret).toBe(false);
  }
  expect(statSync(file).mode & 0o777).toBe(0o600);
  await berth.stop();

  const restored = another(join(scratch, "restored"), { BERTH_DATABASE_URL: postgres });
  await restored.cli(["restore", file, "--data-dir", restored.dataDir, "--key-file", key]);
  const second = join(scratch, "second");
  await refusal(
    restored,
    ["restore", file, "--data-dir", second, "--key-file", key],
    "the database is not empty",
  );
  expect(existsSync(second)).toBe(false);

  await restored.start();
  api = restored.apiFor(ADMIN.name);
  expect(await talk.ended()).toMatchObject({ reason: "completed", notices: ["interrupted"] });
  const use = "./тест.sh; readlink link; echo more >> тест.sh && cat /attachments/*/memo.txt";
  const turn = await talk.turn(script({ run: use }, { echo: true }));
  expect(turn).toMatchObject({ reason: "completed", notices: [] });
  expect(turn.text).toMatch(/ran\s+\S+outside\.txt\s+A memo\./);
  expect(lastHeard(model)).toContain("heliotrope");
  expect(credentialOf(lastRequest(model))).toBe(KEYS["claude-code"]);
  expect(await (await fetch(`${restored.url}${uploads}/${attachment.id}`, { headers })).text()).toBe(
    "A memo.",
  );

  await test.step("and back into SQLite", async () => {
    const { feed } = await talk.call("chat_page");
    await restored.stop();
    await restored.cli(["backup", file, "--data-dir", restored.dataDir, "--with-key"]);
    const back = another(second);
    await back.cli(["restore", file, "--data-dir", second]);
    await back.start();
    api = back.apiFor(ADMIN.name);
    expect((await talk.call("chat_page")).feed).toEqual(feed);
  });
});

test("what cannot be restored or opened is refused, and nothing changes", async ({
  berth,
  seed,
  scratch,
}) => {
  await seed.scene("berth");
  const [file, other, target] = [join(scratch, "whole"), join(scratch, "other"), join(scratch, "target")];
  const key = join(berth.dataDir, "secret.key");
  await berth.cli(["backup", file, "--data-dir", berth.dataDir]);
  const whole = readFileSync(file);
  const edited = (from: string | RegExp, to: string) =>
    gzipSync(Buffer.from(gunzipSync(whole).toString("latin1").replace(from, to), "latin1"));
  const flipped = Buffer.from(whole);
  flipped.writeUInt8(~whole.readUInt8(whole.length - 6) & 0xff, whole.length - 6);
  const wrongKey = join(scratch, "wrong.key");
  writeFileSync(wrongKey, Buffer.alloc(32, 7).toString("base64"));

  const restore = (archive: string, ...more: string[]) => ["restore", archive, "--data-dir", target, ...more];
  await refusal(berth, restore(file), "--key-file");
  await refusal(berth, restore(file, "--key-file", wrongKey), "is not the key");
  for (const [bytes, message] of [
    [whole.subarray(0, whole.length - 40), "is damaged"],
    [flipped, "is damaged"],
    [Buffer.from("no archive"), "is no Berth backup"],
    [edited('"format": 2', '"format": 9'), "a newer Berth"],
    [edited(/"schema": \d/, '"schema": 9'), "a newer Berth"],
    [edited('"password_hash"', '"password_mash"'), "nothing was restored"],
  ] as const) {
    writeFileSync(other, bytes);
    await refusal(berth, restore(other, "--key-file", key), message);
    expect(existsSync(target)).toBe(false);
  }
  mkdirSync(target);
  writeFileSync(join(target, "keep"), "");
  await refusal(berth, restore(file, "--key-file", key), "is not empty");
  expect(readdirSync(target)).toEqual(["keep"]);
  await refusal(berth, ["backup", other, "--data-dir", target], "there is no database");
  await refusal(berth, ["backup", key, "--data-dir", berth.dataDir], "is no backup");
  execFileSync("tar", ["-tzf", file]);

  await berth.stop();
  const databaseFile = join(berth.dataDir, "berth.db");
  async function refusedUnchanged(message: string): Promise<void> {
    const before = readFileSync(databaseFile);
    await refusal(berth, ["serve", "--data-dir", berth.dataDir, "--listen", "127.0.0.1:0"], message);
    expect(readFileSync(databaseFile).equals(before)).toBe(true);
  }
  renameSync(key, other);
  await refusedUnchanged("secret.key is missing");
  expect(existsSync(key)).toBe(false);
  copyFileSync(wrongKey, key);
  await refusedUnchanged("is not the key");
  renameSync(other, key);
  const database = new DatabaseSync(databaseFile);
  database.exec("INSERT INTO _sqlx_migrations VALUES (9999, 'later', CURRENT_TIMESTAMP, 1, x'00', 0)");
  database.close();
  await refusedUnchanged("a newer Berth");
});
