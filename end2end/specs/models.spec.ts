import { readFileSync } from "node:fs";
import { join } from "node:path";
import { credentialOf, expect, script, test, visit } from "../fixtures.ts";
import { startModel } from "../scripted/model.ts";
import { AGENTS, KEYS } from "../support/seed.ts";
import { AGENT_NAMES, answers, button, sendFrom } from "./support/controls.ts";
import { choose, fill, openTab, pressAndConfirm, row } from "./support/settings.ts";

const KEY = "sk-typed-into-the-page";

test("a model is connected on the page, takes its first turn, and is changed and removed", async ({
  page,
  api,
  seed,
  model,
  browserErrors,
}) => {
  browserErrors.allowRequest(502, "/api/test_connected_model");
  const bot = await seed.bot();
  await seed.project(bot);
  const dialog = page.getByRole("dialog");
  await visit(page, `/bots/${bot}/agents`);
  await expect(page.locator("li.agent").first()).toHaveAccessibleName("Berth");
  await button(row(page, "Berth"), /Needs setup/).click();
  await page.getByRole("link", { name: "Connect model" }).click();

  await button(page, "Connect model").click();
  await button(dialog, "Ollama").click();
  await expect(dialog.getByLabel("Base URL")).toHaveValue("http://localhost:11434/v1");
  await fill(dialog, { "Base URL": ` ${model.url}/v1/chat/completions `, "API key": "sk-revoked" });
  await button(dialog, "List models").click();
  await expect(dialog.getByLabel("Model id")).toHaveValue("scripted");
  model.reject(["sk-revoked"]);
  await button(dialog, "Test").click();
  await expect(dialog.getByRole("alert")).toContainText("The service rejected the key.");

  await fill(dialog, {
    "API key": KEY,
    Name: "Local",
    "Context size": "128k",
    "Reasoning levels": "Low, medium high",
    "Cost multiplier": "x0,5",
  });
  await expect(dialog.getByRole("combobox", { name: "Default level" })).toHaveValue("medium");
  await choose(dialog, { "Default level": "high" });
  await dialog.getByRole("switch", { name: "Takes images" }).click();
  await button(dialog, "Test").click();
  await expect(dialog.getByRole("status")).toContainText("The test passed");
  await button(dialog, "Save").click();
  await expect(row(page, "Local")).toBeVisible();
  const saved = {
    base_url: `${model.url}/v1`,
    api_key: null,
    has_api_key: true,
    context_size: 128_000,
    takes_images: true,
    efforts: ["low", "medium", "high"],
    default_effort: "high",
    multiplier: 0.5,
  };
  expect(await api("connected_models")).toMatchObject([saved]);

  await button(row(page, "Local"), "Edit").click();
  await fill(dialog, { Name: "Workstation" });
  await button(dialog, "Save").click();
  await expect(row(page, "Workstation")).toBeVisible();
  expect(await api("connected_models")).toMatchObject([saved]);

  await visit(page, `/bots/${bot}`);
  await sendFrom(page, script({ say: "Hello from the model." }));
  await expect(answers(page).getByText("Hello from the model.")).toBeVisible();
  const request = model.requests.findLast(({ body }) => body?.tools);
  expect([request && credentialOf(request), request?.body.reasoning_effort]).toEqual([KEY, "high"]);

  await visit(page, `/bots/${bot}/interaction`);
  await expect(page.getByRole("combobox", { name: "Default Agent" })).toHaveText("Built-in agent");
  await openTab(page, "Agents");
  await expect(row(page, "Berth")).toContainText(/Workstation.*Ready/);
  await row(page, "Berth").getByRole("switch").click();
  await expect(row(page, "Berth")).toContainText("Disabled");

  await visit(page, "/settings/models");
  await pressAndConfirm(row(page, "Workstation"), "Remove");
  await expect(page.getByText("No model is connected")).toBeVisible();
});

for (const [protocol, vendor, base, endpoint] of [
  ["OpenAI Responses", "OpenAI", "/v1/openai", "/responses"],
  ["Anthropic Messages", "Anthropic", "/v1", "/messages"],
] as const) {
  test(`Test finds ${protocol}, and a chat edits a file through it`, async ({ page, seed }) => {
    const service = await startModel({ only: base + endpoint });
    const bot = await seed.bot();
    const project = await seed.project(bot, "sample", { "a.txt": "old\n" });
    const dialog = page.getByRole("dialog");
    const shown = dialog.getByRole("combobox", { name: "Protocol" }).locator("option:checked");
    await visit(page, "/settings/models");
    await button(page, "Connect model").click();
    await button(dialog, vendor).click();
    await expect(shown).toHaveText(protocol);

    await fill(dialog, {
      "Base URL": service.url + base,
      "API key": KEY,
      "Model id": "scripted",
      "Reasoning levels": "low, high",
    });
    await expect(shown).toHaveText("Chat Completions");
    await button(dialog, "Test").click();
    await expect(dialog.getByRole("status")).toContainText(`the model answered in ${protocol}.`);
    await expect(shown).toHaveText(protocol);
    await button(dialog, "Save").click();
    await expect(row(page, "scripted")).toBeVisible();

    const steps = script({ think: "Hm." }, { edit: "a.txt", old: "old", new: "new" }, { say: "Edited." });
    const chat = await seed.chat({ bot, agent: "berth", project }, steps, "auto_edits");
    await visit(page, `/chats/${chat}`);
    await expect(answers(page).getByText("Edited.")).toBeVisible();
    expect(readFileSync(join(project.path, "a.txt"), "utf8")).toBe("new\n");
    await service.close();
  });
}

for (const agent of AGENTS) {
  test(`${agent} asks another service for that service's own model`, async ({ page, seed, model }) => {
    const bot = await seed.bot();
    const project = await seed.project(bot);
    const setup = row(page, AGENT_NAMES[agent]);
    await visit(page, `/bots/${bot}/agents?agent=${agent}`);
    await fill(setup, { "API key": KEYS[agent], "Base URL": model.url, "Model id": "their/model-1" });
    await button(setup, "Save").click();
    await expect(setup).toContainText("Ready");

    const chat = await seed.chat({ bot, agent, project }, script({ say: "Hello." }));
    await visit(page, `/chats/${chat}`);
    await expect(answers(page).getByText("Hello.")).toBeVisible();
    // Codex's adapter always asks one of OpenAI's models for the chat's title.
    const asked = model.requests.flatMap(({ body }) =>
      body?.model && !body.text?.format ? [body.model] : [],
    );
    expect(new Set(asked)).toEqual(new Set(["their/model-1"]));
  });
}
