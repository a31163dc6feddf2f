// Edit, Retry and Fork take files and conversation along together.
import { randomUUID } from "node:crypto";
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, script, visit } from "../fixtures.ts";
import { button, completed } from "../support/composer.ts";
import { ALL_AGENTS } from "../support/seed.ts";
import { crash } from "./support/crash.ts";
import { filesBelow } from "./support/host.ts";
import { test } from "./support/review.ts";
import { lastHeard, Talk } from "./support/talk.ts";

const COMMIT = "git add -A; git -c user.name=n -c user.email=n@example.test commit -q -m";
/** Only a session holds a command's output. A transcript does not. */
const IN_SESSION = "out-42";

for (const agent of ALL_AGENTS) {
  const forksSessions = agent !== "berth";

  test(`${agent} goes back to an edited message, and retries it`, async ({
    page,
    api,
    berth,
    seed,
    model,
  }) => {
    const scene = await seed.scene(agent);
    const talk = new Talk(api, scene, { access: "no_approvals" });
    const log = () => readFileSync(join(scene.project.path, "log"), "utf8");
    const adding = (word: string) => `${word} ${script({ run: `echo ${word} >> log; echo out-$((42))` })}`;
    for (const word of ["apple", "banana", "cherry"]) await talk.turn(adding(word));
    await crash(berth);
    await visit(page, talk.path);
    const [dialog, mine] = [page.getByRole("dialog"), page.getByRole("article", { name: "You" })];

    await mine.nth(1).hover();
    await button(mine.nth(1), "Edit message").click();
    await expect(dialog.getByRole("checkbox", { name: "log" })).toBeChecked();
    await expect(dialog.getByLabel("Message")).toBeFocused();
    await dialog.getByLabel("Message").fill(adding("damson"));
    await button(dialog, "Go back and send").click();
    await completed(page, 4);
    expect(log()).toBe("apple\ndamson\n");
    expect(lastHeard(model)).toMatch(/apple.*damson/);
    expect(lastHeard(model)).not.toMatch(/banana|cherry/);
    expect(lastHeard(model).split(IN_SESSION).length - 1).toBe(forksSessions ? 2 : 1);
    await expect(page.locator(".abandoned").getByRole("article", { name: "You" })).toHaveText([
      /banana/,
      /cherry/,
    ]);

    await mine.last().hover();
    await button(mine.last(), "Retry this turn").click();
    await button(dialog, "Go back and send").click();
    await completed(page, 5);
    expect(log()).toBe("apple\ndamson\n");
    expect(lastHeard(model).split(IN_SESSION).length - 1).toBe(forksSessions ? 2 : 1);
    expect(await talk.entries("notice")).not.toContain("session_lost");
    const command = { turn: 2, chosen: [], draft: { id: randomUUID(), text: "/plan More" } };
    await expect(talk.call("go_back", command)).rejects.toThrow("command_in_edit");
  });

  test(`${agent}'s fork has that turn's files and context, and outlives its source`, async ({
    page,
    api,
    seed,
    model,
  }) => {
    const scene = await seed.scene(agent, { "kept.txt": "kept\n", "gone.txt": "gone\n" });
    const talk = new Talk(api, scene, { access: "no_approvals" });
    const first = `${COMMIT} first; mv gone.txt new.txt; chmod 600 new.txt; echo out-$((42))`;
    await talk.turn(`apple ${script({ run: first })}`);
    await talk.turn(`banana ${script({ run: `echo later > kept.txt; ${COMMIT} second` })}`);
    await visit(page, talk.path);
    const mine = page.getByRole("article", { name: "You" });
    await mine.first().hover();
    await button(mine.first(), "Fork from here").click();
    await button(page.getByRole("dialog"), "Fork").click();
    await expect(page.getByText("Forked from")).toBeVisible();
    await expect(mine).toHaveText([/apple/]);

    const fork = Talk.existing(api, page.url().split("/").at(-1) ?? "");
    const folder = join(seed.workspace(scene.bot), ".worktrees", fork.id);
    const { ".git": _, ...files } = filesBelow(folder);
    expect(files).toEqual({ "kept.txt": "kept\n", "new.txt": "gone\n" });
    expect(statSync(join(folder, "new.txt")).mode & 0o777).toBe(0o600);
    await talk.call("delete_chat");

    const { tools, notices } = await fork.turn(
      script({ run: "pwd; git log -1 --format=%s; git status --short" }),
    );
    expect(tools.at(-1).output).toContain(`/workspace/.worktrees/${fork.id}\nfirst\n D gone.txt\n?? new.txt`);
    expect(notices).not.toContain("session_lost");
    expect(lastHeard(model)).toContain("apple");
    expect(lastHeard(model)).not.toContain("banana");
    expect(lastHeard(model).includes(IN_SESSION)).toBe(forksSessions);
    await fork.call("stop");
    const later = await fork.turn("And again");
    expect([later.reason, later.notices.includes("session_lost")]).toEqual(["completed", false]);
    expect(lastHeard(model)).toContain("apple");
  });
}

test("the agent's chip hands the chat to another agent, and back", async ({ page, api, seed, model }) => {
  const scene = await seed.scene("berth");
  await seed.agent(scene.bot, "codex");
  const talk = new Talk(api, scene);
  await talk.turn("apple");
  await visit(page, talk.path);
  for (const [name, word, kind] of [
    ["Codex", "banana", "acp_agent"],
    ["Berth", "cherry", "chat"],
  ] as const) {
    await button(page, /^Agent: /).click();
    await page.getByRole("menuitemradio", { name }).click();
    await expect(button(page, `Agent: ${name}`)).toBeVisible();
    await expect(page.getByText(`${name} takes over`)).toBeVisible();
    expect((await talk.turn(word)).reason).toBe("completed");
    expect((await talk.call("chat_summary")).kind).toBe(kind);
  }
  expect(lastHeard(model).match(/apple|banana|cherry/g)).toEqual(["apple", "banana", "cherry"]);
});
