// Bots, their projects, their network, and the host that they run on.
import { chownSync, existsSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { ADMIN, expect, script, test, visit } from "../fixtures.ts";
import { serve } from "../scripted/loopback.ts";
import { approval, button } from "./support/controls.ts";
import { Talk } from "./support/talk.ts";

test("projects are cloned and attached, and a bot is renamed and deleted", async ({
  seed,
  api,
  berth,
  git,
  page,
}) => {
  await seed.model();
  const bot = await seed.bot();
  await visit(page, `/bots/${bot}/network`);
  await page.getByLabel("Private hosts").fill(git.url);
  await button(page, "Save").click();
  await expect(page.getByLabel("Private hosts")).toHaveValue(new URL(git.url).host);

  await page.getByRole("link", { name: "Projects", exact: true }).click();
  const release = git.hold();
  await button(page, "Add project").click();
  await page.getByRole("radio", { name: "Git repository" }).check();
  await page.getByLabel("Git URL").fill(git.addRepository("cloned", { "a.txt": "one\n" }));
  await button(page, "Add").click();
  await expect(page.getByText("Cloning…")).toBeVisible();
  release();
  await expect(page.getByText("Cloning…")).toBeHidden();
  expect(readFileSync(join(seed.workspace(bot), "cloned/a.txt"), "utf8")).toBe("one\n");

  const folder = join(berth.dataDir, "../attached");
  mkdirSync(folder);
  // A folder of root's is refused.
  if (process.getuid?.() === 0) chownSync(folder, 1000, 1000);
  await button(page, "Add project").click();
  await page.getByRole("radio", { name: "Host folder" }).check();
  await page.getByRole("textbox", { name: "Folder", exact: true }).fill(folder);
  await button(page, "Add").click();
  await expect(page.getByRole("listitem", { name: "attached" })).toBeVisible();
  const project = (await api("projects", { bot })).find(({ name }: { name: string }) => name === "attached");
  const talk = new Talk(api, { bot, agent: "berth", project }, { access: "auto_edits" });
  await talk.turn(script({ write: "b.txt", content: "two\n" }));

  await page.getByRole("link", { name: "General" }).click();
  await page.getByLabel("Bot name").fill("Dock");
  await button(page, "Save").click();
  await expect(button(page, /^Switch bot/)).toContainText("Dock");
  await button(page, "Delete bot").click();
  await button(page.getByRole("dialog"), "Delete").click();
  await expect.poll(() => existsSync(seed.workspace(bot))).toBe(false);
  expect(await api("bots")).toEqual([]);
  expect(readFileSync(join(folder, "b.txt"), "utf8")).toBe("two\n");
});

test("git, npm, pip and curl follow the network setting", async ({ seed, api, berth, git, registry }) => {
  const bot = await seed.bot();
  const index = await serve((_, response) => {
    response
      .writeHead(200, { "content-type": "text/html" })
      .end('<a href="sample-1.0.tar.gz">sample-1.0.tar.gz</a>');
  });
  registry.publish("sample", "1.0.0", "");
  const tools = {
    git: `git ls-remote ${git.addRepository("sample", { a: "" })}`,
    npm: `npm view sample --registry ${registry.url} --fetch-retries 0 --prefer-online --no-update-notifier --cache /tmp/npm`,
    pip: `python3 -m pip index versions sample --index-url ${index.url} --retries 0 --disable-pip-version-check`,
    curl: `curl --fail ${index.url}`,
  };
  Object.assign(berth.env, { BERTH_URL: berth.url, BERTH_TOKEN: await berth.createToken(ADMIN.name) });
  const [{ settings }] = await api("bots");
  const working = async (change: object) => {
    await api("save_bot_settings", { bot, settings: { ...settings, ...change } });
    const lines = Object.entries(tools).map(
      ([name, command]) => `${command} >/dev/null 2>&1 && echo ${name}`,
    );
    // The services are on the host's loopback, which a workspace would take for its own.
    return berth.cli(["exec", bot, "--", "sh", "-c", `unset no_proxy NO_PROXY; ${lines.join("; ")}; true`]);
  };
  const hosts = [git, registry, index].map(({ url }) => new URL(url).host);

  expect(await working({ network: "listed", private_hosts: hosts })).toBe("git\nnpm\npip\ncurl");
  expect(await working({ network: "public", private_hosts: hosts.slice(0, 2) })).toBe("git\nnpm");
  expect(await working({ network: "listed", hosts })).toBe("");
  expect(await working({ network: "none", private_hosts: hosts })).toBe("");
  await index.close();
});

test("a connection to an unlisted host is put to the user", async ({ seed, api, page }) => {
  const scene = await seed.scene("codex");
  const service = await serve((_, response) => void response.end(), 0, "127.0.0.2");
  const { host } = new URL(service.url);
  const talk = new Talk(api, scene, { access: "no_approvals" });
  const fetching = script({ run: `curl -sS ${service.url}` });
  await talk.send(fetching);
  await visit(page, talk.path);
  await expect(approval(page)).toContainText(host);
  await button(page, "Deny").click();
  await talk.until(({ turn }) => !turn);
  await talk.send(fetching);
  await button(page, "Allow for this bot").click();
  await talk.until(({ turn }) => !turn);
  expect((await api("bots"))[0].settings.hosts).toEqual([host]);
  // Listing a host does not open a private address.
  expect((await talk.turn(fetching)).tools[0].output).toContain("not public");
  expect(service.requests).toEqual([]);
  await service.close();
});

test("a data folder has one server, and doctor names what is missing", async ({ berth }) => {
  await expect(berth.cli(["serve", "--data-dir", berth.dataDir, "--listen", "127.0.0.1:0"])).rejects.toThrow(
    /another/i,
  );
  expect((await fetch(`${berth.url}/healthz`)).ok).toBe(true);
  expect(await berth.cli(["doctor"])).toContain("sandbox");
  berth.env.PATH = "/nonexistent";
  await expect(berth.cli(["doctor"])).rejects.toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/install/i),
  });
});
