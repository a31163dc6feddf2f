// A push that cannot be undone asks, whatever the mode.
import { expect, script, visit } from "../fixtures.ts";
import { button, completed } from "../support/composer.ts";
import { approval } from "./support/controls.ts";
import { test } from "./support/review.ts";
import { Talk } from "./support/talk.ts";

const COMMIT = "git -c user.name=n -c user.email=n@example.test commit -q --allow-empty -m work";

test("No approvals asks for a rewrite, a deletion, a tag and the default branch", async ({
  page,
  api,
  seed,
  privateGit,
  clonePrivate,
}) => {
  const { bot, agent } = await seed.scene("berth");
  const project = await clonePrivate(bot, { "a.txt": "one\n" });
  const talk = new Talk(api, { bot, agent, project }, { access: "no_approvals" });
  const refs = () => privateGit.git("site", "show-ref");
  const isUnasked = async (run: string) => {
    const before = refs();
    expect((await talk.turn(script({ run }))).reason).toBe("completed");
    expect(refs()).not.toBe(before);
  };
  const denied = async (run: string) => {
    const before = refs();
    await talk.send(script({ run }));
    const { push } = await talk.deny();
    expect((await talk.ended()).tools[0].output).toMatch(/remote rejected.*not approved in Berth/);
    expect(refs()).toBe(before);
    return push.updates;
  };

  await isUnasked(`${COMMIT}; git push origin HEAD:refs/heads/topic`);
  await isUnasked(`${COMMIT}; git push --force origin HEAD:topic`);
  expect(await denied("git push origin :topic")).toMatchObject([{ deletes: true }]);
  expect(await denied("git tag v1; git push origin v1")).toMatchObject([{ name: "refs/tags/v1" }]);
  expect(await denied("git push --force origin HEAD~:topic")).toMatchObject([
    { loss: { commits: { count: 1 } } },
  ]);

  await denied(
    `head -c 3M /dev/urandom >big; git add big; ${COMMIT}; git push origin main; git reset -q --hard @~`,
  );

  await test.step("a rule covers ordinary pushes to the default branch", async () => {
    await visit(page, talk.path);
    await talk.send(script({ run: "git push origin main" }));
    await expect(approval(page)).toContainText("Default branch");
    await button(page, "Always allow").click();
    await completed(page, 7);
    await isUnasked(`${COMMIT}; git push origin main`);
  });

  await test.step("the card names a colleague's commit that was never fetched", async () => {
    privateGit.commit("site", { "b.txt": "a colleague's\n" });
    const theirs = privateGit.git("site", "rev-parse", "--short", "main");
    await talk.send(script({ run: `${COMMIT}; git push --force origin main` }));
    await expect(approval(page)).toContainText(new RegExp(`Commits that would be lost.*${theirs}`, "s"));
    await expect(button(page, "Always allow")).toBeHidden();
    await button(page, "Allow once").click();
    await completed(page, 9);
    expect(privateGit.git("site", "ls-tree", "--name-only", "main")).toBe("a.txt");
  });

  await test.step("a project can ask for every push", async () => {
    await visit(page, `/bots/${bot}/projects`);
    await page.getByRole("listitem", { name: "site" }).getByLabel("Ask before every push").check();
    await expect
      .poll(async () => JSON.stringify(await api("projects", { bot })))
      .toContain('"asks_every_push":true');
    await denied(`${COMMIT}; git push origin HEAD:topic`);
    await denied("git push origin main");
  });

  await visit(page, "/settings/audit");
  await expect(page.getByRole("listitem").filter({ hasText: "Push sent" })).toHaveText([
    /\+refs\/heads\/main/,
    / refs\/heads\/main/,
    / refs\/heads\/main/,
    /refs\/heads\/topic/,
    /refs\/heads\/topic/,
  ]);
});
