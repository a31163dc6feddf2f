// Reviewing and rewinding a chat's work, from a private clone to the push.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, reload, script, visit } from "../fixtures.ts";
import { commitFiles, runGit } from "../scripted/git.ts";
import { button, completed, field, send } from "../support/composer.ts";
import { handOver } from "./support/host.ts";
import { dialog, footers, pane, previewRewind, test, textOf, treeRow } from "./support/review.ts";

const GREETING = 'export function greet(name) {\n  return "Hello, " + name;\n}\n';
const numbered = (count: number): string =>
  Array.from({ length: count }, (_, n) => `line ${n + 1}\n`).join("");

test("the whole job, from a private clone to the push", async ({
  page,
  api,
  seed,
  model,
  privateGit,
  clonePrivate,
  browserErrors,
}) => {
  const bot = await seed.bot();
  const agent = await seed.agent(bot, "claude-code");
  const project = await clonePrivate(bot, { "src/greet.js": GREETING, "old.md": numbered(9) });
  const task = script(
    { edit: "src/greet.js", old: "Hello", new: "Welcome" },
    { run: "mv old.md new.md && echo scratch >notes.txt" },
  );
  await visit(
    page,
    `/chats/${await seed.chat({ bot, agent, project }, `Greet warmly\n${task}`, "no_approvals")}`,
  );
  const [review, place] = [pane(page), { project: project.id }];

  await test.step("the turn ends with its files, and a diff marks the changed words", async () => {
    await expect(footers(page)).toContainText(/Changed files: 3\s*\+2 −1/);
    await expect(button(page, "Branch: main")).toBeVisible();
    expect(runGit(project.path, "diff", "--cached", "--name-only")).toBe("");
    await footers(page).getByTitle("src/greet.js").click();
    await expect(review.locator(".code-line.added mark")).toContainText(["Welcome"]);
    await expect(review.locator(".token-keyword").first()).toBeVisible();
    await button(review, "Side by side").click();
    await expect(review.locator(".split-row").nth(1)).toContainText(/Hello.*Welcome/);
    await treeRow(review, "new.md").click();
    await expect(review).toContainText("old.md → new.md");
    await expect(review).toContainText("No lines changed.");
  });

  await test.step("comments survive a reload, and go to the agent as one message", async () => {
    const comment = (name: string) => review.getByRole("textbox", { name, exact: true });
    await treeRow(review, "src/greet.js").click();
    await button(review, "Comment on removed line 2").click();
    await comment("Comment on removed line 2").fill("Was <b>this</b> so bad?");
    await button(review, "Comment on line 2").click();
    await comment("Comment on line 2").fill(
      `Shorter.\n${script({ edit: "src/greet.js", old: "Welcome", new: "Hi" })}`,
    );
    await reload(page);
    await footers(page).getByTitle("src/greet.js").click();
    await expect(comment("Comment on removed line 2")).toHaveValue("Was <b>this</b> so bad?");
    await field(page).fill("a draft of mine");
    await button(review, "Send to the agent").click();
    await expect(review.locator(".code-line.added")).toContainText('"Hi, "');
    await expect(review.getByRole("textbox")).toHaveCount(0);
    await expect(field(page)).toHaveValue("a draft of mine");
    expect(JSON.stringify(model.requests)).toMatch(
      /greet.js:2 \(removed line\).{1,60}Was <b>this<\/b> so bad.{1,60}Shorter/,
    );
    await review.getByRole("radio", { name: "This chat" }).check();
    await expect(review.locator(".code-line.removed")).toContainText('"Hello, "');
  });

  await test.step("a rewind is previewed, told to the agent, and undone", async () => {
    await previewRewind(page, 0);
    await expect(dialog(page).getByRole("checkbox", { checked: true })).toHaveCount(4);
    await button(dialog(page), "Rewind (4)").click();
    await expect(page.getByText(/^Files rewound/)).toBeVisible();
    expect(runGit(project.path, "status", "--porcelain")).toBe("");
    await button(page, "Undo").click();
    await button(dialog(page), "Undo (4)").click();
    await expect(page.getByText(/^Rewind undone/)).toBeVisible();
    expect(textOf(project, "src/greet.js")).toContain("Hi");
    await send(page, "What now?");
    await completed(page, 3);
    expect(JSON.stringify(model.requests)).toContain("rewound earlier turns");
  });

  await test.step("the chosen files are committed and pushed, after a pull", async () => {
    browserErrors.allowRequest(400, "/api/push");
    await review.getByRole("radio", { name: "Uncommitted" }).check();
    await review.getByRole("checkbox", { name: "Include: notes.txt" }).uncheck();
    await review.getByLabel("Author’s name").fill("Test Author");
    await review.getByLabel("Author’s email").fill(" author@example.test ");
    await review.getByLabel("Commit message").fill("Greet briefly");
    await button(review, "Commit (2)").click();
    await expect(review).toContainText("1 to push");
    privateGit.commit("site", { "theirs.txt": "theirs\n" });
    await button(review, "Push").click();
    await expect(dialog(page)).toContainText(`To: ${privateGit.url}/site.git`);
    await button(dialog(page), "Push").click();
    await expect(dialog(page)).toContainText("Pull, then push again.");
    await button(dialog(page), "Cancel").click();
    await button(review, "Pull").click();
    await expect(review).toContainText("merged them with yours");
    await button(review, "Push").click();
    await expect(dialog(page)).toContainText(/Last commit: \w+ Merge/);
    const stale = { ...(await api("push_plan", { bot, place })), commit: "0000000 Unseen" };
    await expect(api("push", { bot, place, shown: stale })).rejects.toThrow("PushChanged");
    await button(dialog(page), "Push").click();
    await expect(review).toContainText("Pushed.");
    expect(privateGit.git("site", "log", "-1", "--format=%an <%ae> %s", "main^")).toBe(
      "Test Author <author@example.test> Greet briefly",
    );
    expect(privateGit.git("site", "ls-tree", "-r", "--name-only", "main")).toBe(
      "new.md\nsrc/greet.js\ntheirs.txt",
    );
  });
});

test("a rewind keeps others' edits and flags overlaps", async ({ page, api, seed, model }) => {
  const scene = await seed.scene("berth", { "apart.txt": numbered(20), "clash.txt": "one\n" });
  const { project } = scene;
  handOver(project);
  const edits = script({ run: "sed -i 's/^line 2$/agent/' apart.txt && echo agent >clash.txt" });
  await visit(page, `/chats/${await seed.chat(scene, edits, "no_approvals")}`);
  await expect(footers(page)).toHaveCount(1);

  await send(page, script({ run: "true" }, { hold: "both" }, { say: "Only waited." }));
  await model.reached("both");
  await seed.chat(scene, script({ write: "other.txt", content: "other\n" }), "no_approvals");
  await expect.poll(() => existsSync(join(project.path, "other.txt"))).toBe(true);
  model.release("both");
  await expect(footers(page).nth(1)).toContainText("may not be the agent’s");
  const byHand = {
    "apart.txt": textOf(project, "apart.txt").replace("line 19", "hand"),
    "clash.txt": "hand\n",
  };
  for (const [path, text] of Object.entries(byHand)) {
    const file = { bot: scene.bot, place: { project: project.id }, path };
    await api("save_file", { ...file, text, version: (await api("read_file", file)).Text.version });
  }

  await previewRewind(page, 0);
  const row = (name: string) => dialog(page).locator("label", { hasText: name });
  await expect(row("apart.txt")).toContainText("Later edits by others are kept.");
  await expect(row("clash.txt")).toContainText("overwrites those edits");
  await expect(row("other.txt")).toContainText("this change may be its");
  await button(dialog(page), "Rewind (1)").click();
  await expect(page.getByText("Files rewound: 1")).toBeVisible();
  expect(["apart.txt", "clash.txt", "other.txt"].map((name) => textOf(project, name))).toEqual([
    numbered(20).replace("line 19", "hand"),
    "hand\n",
    "other\n",
  ]);

  await previewRewind(page, 0);
  await row("clash.txt").click();
  await button(dialog(page), "Rewind (1)").click();
  await expect.poll(() => textOf(project, "clash.txt")).toBe("one\n");
});

test("on a phone, long, huge and binary changes are reviewed from the keyboard", async ({ page, seed }) => {
  await page.setViewportSize({ width: 390, height: 800 });
  const scene = await seed.scene("berth");
  commitFiles(scene.project.path, { "a.txt": numbered(100) });
  handOver(scene.project);
  const task = script({
    run: "sed -i 's/^line 50$/fifty/' a.txt; printf 'a\\0b' >b.bin; seq 50000 >c.txt; seq 2000000 >d.txt",
  });
  await visit(page, `/chats/${await seed.chat(scene, task, "no_approvals")}`);
  await button(footers(page), "Review").click();
  const review = pane(page);
  await expect(field(page)).toBeHidden();

  const lines = review.locator(".code-line");
  await expect(lines).toHaveCount(8);
  await button(review, "Show unchanged lines: 46").click();
  await expect(lines.nth(45)).toHaveText("46line 46");
  await review.locator(".file-body").focus();
  for (const key of ["ArrowDown", "ArrowDown", "Enter"]) await page.keyboard.press(key);
  await expect(review.getByRole("textbox", { name: "Comment on line 2" })).toBeFocused();
  await page.keyboard.type("Why?");

  await button(review, "Next file").click();
  await expect(review).toContainText("This file is not text");
  await button(review, "Next file").click();
  await expect(lines).toHaveCount(399);
  await button(review, /^Show more/).click();
  await expect(lines).toHaveCount(799);
  await button(review, "Next file").click();
  await expect(review).toContainText("too large to compare");
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(390);

  await button(review, "Send to the agent").click();
  await expect(field(page)).toBeVisible();
  await completed(page, 2);
});
