// A careless command hurts only its own chat, with no setting touched.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ADMIN, expect, script, signIn, test, visit } from "../fixtures.ts";
import { button } from "../support/composer.ts";
import { statusOf } from "../support/hosting.ts";
import { waitsIn } from "./support/crash.ts";
import { descendants } from "./support/host.ts";
import { onSmallDisk } from "./support/remounted.ts";
import { pressAndConfirm } from "./support/settings.ts";
import { Talk } from "./support/talk.ts";

const FREE = { access: "no_approvals" };
const DISK_BYTES = 400 * 2 ** 20;

test("the turn that fills the disk ends first, and the page frees the space", async ({
  berth,
  seed,
  api,
  model,
  page,
}) => {
  const scene = await seed.scene("berth");
  const bot = await seed.bot("Bystander");
  const bystander = new Talk(api, { ...scene, bot, project: await seed.project(bot) }, FREE);

  await onSmallDisk(berth, { bytes: DISK_BYTES }, async () => {
    await bystander.send(script({ hold: "filled" }, { write: "a.txt", content: "a\n" }));
    await model.reached("filled");
    const filler = new Talk(api, scene, FREE);
    const steady = "while :; do head -c 1M /dev/zero; sleep 0.01; done >big.log";
    expect(await filler.turn(script({ run: steady }))).toMatchObject({ reason: "disk_full" });
    model.release("filled");
    expect(await bystander.ended()).toMatchObject({ reason: "completed" });
    expect(await statusOf(`${berth.url}/healthz`)).toBe(200);

    await visit(page, filler.path);
    await page.getByRole("link", { name: "Free space" }).click();
    await expect(page.getByText("The server’s disk is nearly full.")).toBeVisible();
    await pressAndConfirm(page.getByRole("listitem").filter({ hasText: "big.log" }), "Remove");
    await expect(page.getByText("The server’s disk is nearly full.")).toBeHidden();
    expect(await filler.turn("Go on")).toMatchObject({ reason: "completed" });
    await page.goto("about:blank");
  });
});

test("sign-in and Stop work on a full disk, and the health check tells", async ({
  berth,
  seed,
  api,
  model,
  page,
}) => {
  const talk = new Talk(api, await seed.scene("berth"));
  await page.goto("about:blank");
  await page.context().clearCookies();
  berth.expectError(/disk is full/);
  await onSmallDisk(berth, { bytes: DISK_BYTES / 4 }, async (disk) => {
    await talk.send(script({ hold: "full" }));
    await model.reached("full");
    expect(() => writeFileSync(join(disk, "filler"), Buffer.alloc(DISK_BYTES / 4))).toThrow("ENOSPC");
    expect(await statusOf(`${berth.url}/healthz`)).toBe(503);
    expect(await statusOf(`${berth.url}/healthz?disk=ignore`)).toBe(200);
    await signIn(page, ADMIN);
    await visit(page, talk.path);
    await button(page, "Stop").click();
    expect(await talk.ended()).toMatchObject({ reason: "by_user" });
    await page.goto("about:blank");
  });
});

test("a sandbox is killed first, keeps /tmp on disk and has a system call filter", async ({
  berth,
  seed,
  api,
}) => {
  const talk = new Talk(api, await seed.scene("berth"), FREE);
  const look = [
    "test $(stat -fc %i /tmp) = $(stat -fc %i /workspace) && echo on-disk",
    "grep Seccomp: /proc/self/status",
    // These are keyctl and bpf, by their numbers on each processor.
    `perl -e 'for (qw(${process.arch === "arm64" ? "219 280" : "250 321"})) { syscall($_ + 0, 0, 0, 0); print "$!\\n" }'`,
    "unshare -Ur true && echo nests",
  ];
  const { tools } = await talk.turn(script({ run: look.join("; ") }));
  expect(tools[0].output).toMatch(/^on-disk\nSeccomp:\s+2\n(Operation not permitted\n){2}nests\n$/);

  await talk.send(script({ run: "sleep 600" }));
  await waitsIn(berth, "sleep 600");
  const score = (pid?: number) => Number(readFileSync(`/proc/${pid}/oom_score_adj`, "utf8"));
  expect(score(descendants(berth.pid).find(({ command }) => command.startsWith("sleep"))?.pid)).toBe(1000);
  expect(score(berth.pid)).toBeLessThan(1000);
});
