// An open chat follows the server again after whatever came between them.
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { ADMIN, expect, script, test, visit } from "../fixtures.ts";
import { CommandLine } from "../support/command.ts";
import { answers } from "./support/controls.ts";
import { Talk } from "./support/talk.ts";

const HELD = script({ say: "Before. " }, { hold: "middle" }, { say: "After." });

test("a frozen tab whose socket was dropped silently catches up within 2 s", async ({
  seed,
  api,
  model,
  page,
}) => {
  const connections: { dropped: boolean; heard: string[] }[] = [];
  await page.routeWebSocket(/\/socket/, (socket) => {
    const connection = { dropped: false, heard: [] };
    connections.push(connection);
    const server = socket.connectToServer();
    socket.onMessage((message) => connection.dropped || server.send(message));
    server.onMessage((message) => {
      connection.heard.push(String(message));
      if (!connection.dropped) socket.send(message);
    });
  });
  // A request that blocks stops the page's timers and events as a freeze does, and costs no CPU.
  const freeze = async (meanwhile: () => Promise<unknown>) => {
    await page.route(
      "**/freeze",
      async (route) => {
        await Promise.all([meanwhile(), new Promise((resolve) => setTimeout(resolve, 6000))]);
        await route.fulfill({ body: "" });
      },
      { times: 1 },
    );
    await page.evaluate(() => {
      const request = new XMLHttpRequest();
      request.open("GET", "/freeze", false);
      request.send();
    });
  };
  const talk = new Talk(api, await seed.scene("berth"));
  await talk.send(HELD);
  await model.reached("middle");
  await visit(page, talk.path);
  await expect(answers(page)).toContainText("Before.");
  await expect.poll(() => connections.at(-1)?.heard).toContain('"heartbeat"');

  await freeze(async () => {});
  await expect.poll(() => connections[0].heard).toContain('"pong"');

  await freeze(() => {
    for (const connection of connections) connection.dropped = true;
    model.release("middle");
    return talk.ended();
  });
  await expect(answers(page)).toContainText("After.", { timeout: 2000 });
});

test("the open chat and `berth run` outlast a database that cannot be read", async ({
  seed,
  berth,
  model,
  page,
  browserErrors,
}) => {
  berth.expectError(/no such table: chats/);
  // Any of the page's reloads may meet the missing table. A 500 with another cause fails the log's check.
  browserErrors.allowRequest(500, /^\/api\//);
  await seed.scene("berth");
  const cli = new CommandLine(berth, await berth.createToken(ADMIN.name));
  const run = cli.start(["run", "Test bot", HELD]);
  await run.shows("Before.");
  let heartbeats = 0;
  page.on("websocket", (socket) =>
    socket.on("framereceived", ({ payload }) => {
      heartbeats += Number(payload === '"heartbeat"');
    }),
  );
  await visit(page, `/chats/${await run.chat()}`);
  await expect.poll(() => heartbeats).toBeGreaterThan(0);

  const database = new DatabaseSync(join(berth.dataDir, "berth.db"), { timeout: 10_000 });
  database.exec("ALTER TABLE chats RENAME TO chats_away");
  const note = page.locator(".dock").getByRole("alert");
  await expect(note).toBeVisible();
  await run.shows("Trying again");
  // Ten seconds more, in which the connection has to stay alive.
  await expect.poll(() => heartbeats).toBeGreaterThan(1);
  database.exec("ALTER TABLE chats_away RENAME TO chats");
  database.close();

  model.release("middle");
  await expect(answers(page)).toContainText("After.");
  await expect(note).toBeHidden();
  expect(await run.ended).toMatchObject({ code: 0, stdout: expect.stringContaining("After.") });
});

test("a chat whose bot is deleted during a turn says that it is gone", async ({
  seed,
  api,
  model,
  page,
  browserErrors,
}) => {
  // The page may load its parts again before it hears that they are gone.
  browserErrors.allowRequest(404, /^\/api\//);
  const scene = await seed.scene("berth");
  const chat = await seed.chat(scene, HELD);
  await model.reached("middle");
  await visit(page, `/chats/${chat}`);
  await expect(page.getByText("Working…")).toBeVisible();
  await api("delete_bot", { bot: scene.bot });
  await expect(page.getByRole("heading", { name: "Nothing here" })).toBeVisible();
  await expect(page.getByText("Working…")).toBeHidden();
});
