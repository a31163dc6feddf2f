// Patterns, and what else spares a question.
import { expect, script, visit } from "../fixtures.ts";
import { button, completed, field, send } from "../support/composer.ts";
import { ALL_AGENTS } from "../support/seed.ts";
import { approval } from "./support/controls.ts";
import { test } from "./support/review.ts";
import { lastHeard, Talk } from "./support/talk.ts";

const FILES = {
  Makefile: "install test lint:\n\t@echo $@ $(ARGS)\n",
  ...Object.fromEntries([1, 2, 3, 4].map((n) => [`part${n}.txt`, "version 0\n"])),
};

function fix(round: number): string {
  const edit = (n: number) => ({
    edit: `part${n}.txt`,
    old: `version ${round - 1}`,
    new: `version ${round}`,
  });
  return script(
    { run: "make install" },
    { run: `make test ARGS=-x${round}` },
    ...[1, 2, 3, 4].map(edit),
    { run: `make test -s ARGS='-k case${round}' 2>&1 | tail -${round}0` },
    { run: `make test -j${round} > result.log` },
    { run: "make lint" },
    { run: `git add -A && git commit -q -m "Fix it (round ${round})"` },
    { run: `git push origin HEAD:refs/heads/fix-${round}` },
  );
}

for (const agent of ALL_AGENTS) {
  test(`${agent}'s second fix asks only about its push`, async ({ api, seed, privateGit, clonePrivate }) => {
    test.setTimeout(180_000);
    const { bot } = await seed.scene(agent);
    await api("save_git_identity", { identity: { name: "n", email: "n@example.test" } });
    const project = await clonePrivate(bot, FILES);
    const questions = async (round: number, answer: string) => {
      const [talk, asked] = [new Talk(api, { bot, agent, project }), [] as string[]];
      await talk.send(fix(round));
      while ((await talk.until((state) => !state.turn || state.approvals.length > 0)).state.turn) {
        const subject = await talk.answer(answer);
        asked.push(subject.push ? "the push" : (subject.action.call.command ?? "an edit"));
      }
      expect(privateGit.git("site", "show", `fix-${round}:part4.txt`)).toBe(`version ${round}`);
      return asked;
    };

    const first = await questions(1, "allow_always");
    expect(first.filter((it) => it.includes("push"))).toEqual(["git push origin HEAD:refs/heads/fix-1"]);
    expect(await questions(2, "allow_once")).toEqual(["the push"]);
  });

  test(`${agent}'s card says what a command is for`, async ({ api, seed }) => {
    const talk = new Talk(api, await seed.scene(agent));
    await talk.send(script({ run: "touch a", why: "Make the marker" }));
    expect((await talk.deny()).action.call.description).toBe("Make the marker");
  });
}

test("a pattern is edited on the card, and a link cannot lead a redirection out", async ({
  page,
  api,
  seed,
}) => {
  const scene = await seed.scene("berth");
  const talk = new Talk(api, scene);
  const commands = [
    "ln -s /tmp/outside link",
    "ln -s a b",
    "echo 1",
    "echo 2 > log",
    "echo 3 > link",
    "touch last",
  ];
  await talk.send(script(...commands.map((run) => ({ run, why: "Try it out" }))));
  await visit(page, talk.path);
  const pattern = approval(page).getByRole("textbox", { name: "Pattern" });

  await expect(approval(page)).toContainText("Try it out");
  await expect(pattern).toHaveValue("ln -s /tmp/outside link");
  await pattern.fill("ls *");
  await expect(approval(page)).toContainText("must cover this command");
  await expect(button(page, "Always allow")).toBeDisabled();
  await pattern.fill(" ln  -s * ");
  await button(page, "Always allow").click();
  await expect(pattern).toHaveValue("echo *");
  await button(page, "Always allow").click();

  await expect(approval(page)).toContainText("echo 3 > link");
  await expect(pattern).toBeHidden();
  await button(page, "Stop asking in this chat").click();
  await completed(page, 1);
  expect((await api("rules", { bot: scene.bot })).map(({ rule }: { rule: object }) => rule)).toEqual([
    { pattern: "ln -s *" },
    { pattern: "echo *" },
  ]);
  expect((await api("last_choices", { bot: scene.bot, project: scene.project.id })).access).toBeNull();
});

test("a new chat starts with what was last chosen for its project, and slash commands choose too", async ({
  page,
  seed,
  model,
}) => {
  const { bot } = await seed.scene("berth");
  await seed.model({ name: "Large", model: "large" });
  await seed.project(bot, "second");
  const chooseProject = async (name: string) => {
    await button(page, /^Project: /).click();
    await page.getByRole("menuitemradio", { name }).click();
  };
  await visit(page, `/bots/${bot}`);
  await chooseProject("sample");
  await send(page, "Remember the word quince.");
  await completed(page, 1);
  await send(page, "/model large");
  await expect(button(page, "Model: Large")).toBeVisible();
  await send(page, "/clear");
  await expect(page.getByText("Context cleared")).toBeVisible();
  await send(page, "/plan What next?");
  await completed(page, 2);
  expect(lastHeard(model)).toMatch(/"model":"large".*What next/);
  expect(lastHeard(model)).not.toMatch(/quince|\/plan|\/clear/);
  await field(page).press("ArrowUp");
  await expect(field(page)).toHaveValue("What next?");

  await visit(page, `/bots/${bot}`);
  await chooseProject("sample");
  await expect(button(page, "Model: Large")).toBeVisible();
  await expect(button(page, /: Plan$/)).toBeVisible();
  await chooseProject("second");
  await expect(button(page, /: Ask for approval$/)).toBeVisible();

  await chooseProject("sample");
  await seed.misbehavingAgent(bot);
  for (const name of ["Misbehaving", "Berth"]) {
    await button(page, /^Agent: /).click();
    await page.getByRole("menuitemradio", { name }).click();
    await expect(button(page, `Agent: ${name}`)).toBeVisible();
  }
  await expect(button(page, "Model: Large")).toBeVisible();
});
