// A real Gitea, which is https://forge.test on the made-up internet.
import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect } from "@playwright/test";
import type { Internet } from "../scripted/internet.ts";
import type { Listener } from "../scripted/loopback.ts";
import { freePort, statusOf } from "./hosting.ts";
import { FORGE_DIR, removeFolder } from "./paths.ts";

const NOBODY = 65_534;

export interface Gitea extends Listener {
  token: string;
  /** Runs a shell script on the host with git and Git LFS, signed in as `team`. */
  shell(script: string): Promise<string>;
}

export async function startGitea(internet: Internet, privateRepositories: string[]): Promise<Gitea> {
  const folder = mkdtempSync(join(tmpdir(), "berth-gitea-"));
  const port = await freePort();
  // It refuses to run as root, and another user cannot enter root's home.
  const user = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : {};
  const program = join(folder, "gitea");
  copyFileSync(join(FORGE_DIR, "bin/gitea"), program);
  writeFileSync(
    join(folder, "app.ini"),
    `WORK_PATH = ${folder}
     [server]
     HTTP_ADDR = 127.0.0.1
     HTTP_PORT = ${port}
     ROOT_URL = https://forge.test/
     DISABLE_SSH = true
     OFFLINE_MODE = true
     LFS_START_SERVER = true
     [database]
     DB_TYPE = sqlite3
     [security]
     INSTALL_LOCK = true
     [cron.update_checker]
     ENABLED = false`.replaceAll(/^ +/gm, ""),
  );
  if (user.uid) execFileSync("chown", ["-R", `${NOBODY}:${NOBODY}`, folder]);
  const options = { ...user, cwd: folder, env: { PATH: "/usr/local/bin:/usr/bin:/bin", HOME: folder } };
  const config = ["--config", join(folder, "app.ini")];
  const run = async (words: string): Promise<string> =>
    (await promisify(execFile)(program, [...config, ...words.split(" ")], options)).stdout.trim();
  await run("migrate");
  await run(
    "admin user create --username team --email team@example.test --random-password --must-change-password=false",
  );
  const token = await run(
    "admin user generate-access-token --username team --raw --scopes write:repository,write:user",
  );
  const server = spawn(program, [...config, "web"], { ...options, stdio: "ignore" });
  const ended = once(server, "exit");
  const url = `http://127.0.0.1:${port}`;
  await expect.poll(() => statusOf(`${url}/api/healthz`)).toBe(200);
  internet.host("forge.test", url);
  for (const name of privateRepositories) {
    const headers = { authorization: `token ${token}`, "content-type": "application/json" };
    const body = JSON.stringify({ name, private: true });
    expect((await fetch(`${url}/api/v1/user/repos`, { method: "POST", headers, body })).status).toBe(201);
  }

  const home = join(folder, "client");
  mkdirSync(home);
  writeFileSync(
    join(home, ".gitconfig"),
    `[user]\nname = Team\nemail = team@example.test\n[init]\ndefaultBranch = main
     [credential]\nhelper = "!f() { echo username=team; echo password=${token}; }; f"
     [url "https://forge.test/"]\ninsteadOf = git@forge.test:`,
  );
  const env = {
    PATH: `${FORGE_DIR}/bin:/usr/bin:/bin`,
    HOME: home,
    https_proxy: internet.url,
    GIT_SSL_CAINFO: internet.authority,
  };
  const shell = async (script: string): Promise<string> =>
    (await promisify(execFile)("sh", ["-ec", script], { cwd: home, env, timeout: 60_000 })).stdout.trim();
  await shell("git lfs install --skip-repo");
  return {
    url,
    token,
    shell,
    async close() {
      server.kill("SIGKILL");
      await ended;
      removeFolder(folder);
    },
  };
}
