// The file browser, on the Detail Page and beside a chat.
import { randomBytes } from "node:crypto";
import { existsSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, reload, script, test, visit } from "../fixtures.ts";
import { writeFiles } from "../scripted/git.ts";
import { button, completed } from "../support/composer.ts";
import { handOver } from "./support/host.ts";
import { dialog, pane, textOf, treeRow } from "./support/review.ts";

const ODD = "-ü &#?%~41 <b>'\".txt";
const PIXEL =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
const MARK = "localStorage.setItem('ran', 'yes')";

test("files of any name are shown, uploaded, downloaded, renamed and deleted", async ({
  page,
  seed,
  berth,
  browserErrors,
}) => {
  browserErrors.allowRequest(400, "/api/read_file", "/api/rename_file");
  // What is on screen is asked for again once it has been renamed or deleted.
  browserErrors.allowRequest(404, "/api/read_file", "/api/list_files");
  const bot = await seed.bot();
  const project = await seed.project(bot, "sample", {
    [`deep/${ODD}`]: "odd\n",
    "page.html": `<script>${MARK}</script>`,
    "picture.svg": `<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9" onload="${MARK}"/>`,
  });
  writeFileSync(join(project.path, "pixel"), Buffer.from(PIXEL, "base64"));
  writeFileSync(Buffer.concat([Buffer.from(`${project.path}/line\nend`), Buffer.of(0xff)]), "bytes\n");
  writeFiles(berth.dataDir, { "outside.txt": "outside\n" });
  symlinkSync(join(berth.dataDir, "outside.txt"), join(project.path, "out"));
  symlinkSync("deep", join(project.path, "within"));
  handOver(project);
  await visit(page, `/bots/${bot}/files`);
  const content = page.locator(".tree-content");
  const download = async () => {
    const [file] = await Promise.all([
      page.waitForEvent("download"),
      page.getByRole("link", { name: "Download" }).click(),
    ]);
    return readFileSync(await file.path());
  };

  await page.locator(".tree-row", { hasText: "end\ufffd" }).click();
  await expect(content).toContainText("bytes");
  expect(`${await download()}`).toBe("bytes\n");
  await treeRow(page, "out").click();
  await expect(content).toContainText("leads out of the workspace");
  const address = `/bots/${bot}/projects/${project.id}/file?path=`;
  for (const path of ["out", "../x"]) expect((await page.request.get(address + path)).status()).toBe(400);
  await treeRow(page, "within").click();
  await expect(treeRow(page, `within/${ODD}`)).toBeVisible();

  for (const [name, width] of [
    ["pixel", 1],
    ["picture.svg", 9],
  ] as const) {
    await treeRow(page, name).click();
    await expect(content.getByRole("img", { name })).toHaveJSProperty("naturalWidth", width);
  }
  await treeRow(page, "page.html").click();
  await expect(content).toContainText("<script>");
  for (const query of ["page.html&type=text/html", "picture.svg&type=image/svg%2Bxml"]) {
    expect((await page.request.get(address + query)).headers()).toMatchObject({
      "content-type": "application/octet-stream",
      "content-disposition": expect.stringMatching(/^attachment/),
      "content-security-policy": expect.stringContaining("sandbox"),
      "x-content-type-options": "nosniff",
    });
  }
  expect(await page.evaluate(() => localStorage.getItem("ran"))).toBeNull();

  await treeRow(page, "deep").click();
  const large = randomBytes(3 << 20);
  await page.locator("input[type=file]").setInputFiles([
    { name: "large.bin", mimeType: "application/octet-stream", buffer: large },
    { name: ODD, mimeType: "text/plain", buffer: Buffer.from("new\n") },
  ]);
  await expect(dialog(page)).toContainText(ODD);
  expect(textOf(project, `deep/${ODD}`)).toBe("odd\n");
  await button(dialog(page), "Replace").click();
  await expect.poll(() => textOf(project, `deep/${ODD}`)).toBe("new\n");
  await treeRow(page, "deep/large.bin").click();
  await expect(content).toContainText("over 2 MB");
  expect((await download()).equals(large)).toBe(true);

  const name = async (action: string, path: string) => {
    await button(page, action).click();
    await dialog(page).getByLabel("Path in the project").fill(path);
    await page.keyboard.press("Enter");
  };
  await name("New folder", "made");
  await expect(treeRow(page, "made")).toHaveAttribute("aria-current", "true");
  await name("New file", "made/empty.txt");
  await expect(content).toContainText("made/empty.txt");
  await treeRow(page, `deep/${ODD}`).click();
  await name("Rename", "page.html");
  await expect(dialog(page)).toContainText("is there already");
  await button(dialog(page), "Cancel").click();
  await name("Rename", `made/${ODD}`);
  await expect(treeRow(page, `made/${ODD}`)).toBeVisible();
  await treeRow(page, "made").click();
  await button(content, "Delete").click();
  await button(dialog(page), "Delete").click();
  await expect(treeRow(page, "made")).toBeHidden();
  expect(existsSync(join(project.path, "made"))).toBe(false);
});

test("a path in the feed opens, and an edit notices a concurrent change", async ({
  page,
  seed,
  browserErrors,
}) => {
  browserErrors.allowRequest(400, "/api/save_file");
  const scene = await seed.scene("berth", { "src/main.rs": "fn main() {}\r\n" });
  handOver(scene.project);
  await visit(page, `/chats/${await seed.chat(scene, script({ say: "See [the start](src/main.rs)." }))}`);
  await completed(page, 1);
  const [files, editor] = [pane(page), page.getByLabel("Text of the file")];
  await button(page, "the start").click();
  await expect(files.locator(".token-keyword")).toHaveText("fn");

  await button(files, "Edit").click();
  await editor.fill("fn main() {}\n// mine\n");
  await reload(page);
  await button(page, "the start").click();
  await expect(editor).toHaveValue("fn main() {}\n// mine\n");
  await expect(button(files, "Save")).toBeEnabled();
  writeFiles(scene.project.path, { "src/main.rs": "// theirs\r\n" });
  await button(files, "Save").click();
  await expect(files.getByRole("alert")).toContainText(/has changed since you began.*\/\/ theirs/);
  expect(textOf(scene.project, "src/main.rs")).toBe("// theirs\r\n");
  await button(files, "Overwrite with mine").click();
  await expect(editor).toBeHidden();
  expect(textOf(scene.project, "src/main.rs")).toBe("fn main() {}\r\n// mine\r\n");
});
