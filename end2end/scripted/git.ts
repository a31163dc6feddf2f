// A git host: the real `git http-backend` behind a loopback listener.
import { execFile, execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { type Listener, listen } from "./loopback.ts";

export interface GitHost extends Listener {
  /** Makes a repository with one commit on `main`, and returns the address to clone. */
  addRepository(name: string, files: Record<string, string>): string;
  /** Makes requests wait until the returned function is called. */
  hold(): () => void;
}

/** It wants `GIT_TOKEN` as the password for every request, and accepts pushes. */
export interface PrivateGitHost extends Listener {
  /** Makes a repository with one commit on `main`, and returns the address to clone. */
  addRepository(name: string, files: Record<string, string>): string;
  /** Runs git in that repository, and returns what it prints. */
  git(name: string, ...args: string[]): string;
  /** Adds a commit to its `main`, as someone else's push would. */
  commit(name: string, files: Record<string, string>): void;
  /** `METHOD PATH` of each request that had the token. */
  authorized: string[];
}

export const GIT_TOKEN = "ghp_scripted0token0for0the0git0host";

/** Neither the user's git settings nor their name reach a test. */
const GIT_ENV = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };

export async function startGitHost(): Promise<GitHost> {
  const root = mkdtempSync(join(tmpdir(), "berth-git-"));
  let released = Promise.resolve();
  const listener = await listen(async (request, response) => {
    await released;
    await runBackend(root, request, response);
  });
  return {
    url: listener.url,
    addRepository(name, files) {
      commitFiles(join(root, `${name}.git`), files);
      return `${listener.url}/${encodeURIComponent(name)}.git`;
    },
    hold() {
      const { promise, resolve } = Promise.withResolvers<void>();
      released = promise;
      return resolve;
    },
    async close() {
      await listener.close();
      rmSync(root, { recursive: true });
    },
  };
}

/** On 127.0.0.2, since a sandbox takes 127.0.0.1 for its own and would not ask the gateway. */
export async function startPrivateGitHost(): Promise<PrivateGitHost> {
  const root = mkdtempSync(join(tmpdir(), "berth-git-"));
  const authorized: string[] = [];
  const server = createServer((request, response) => {
    const login = Buffer.from(request.headers.authorization?.replace("Basic ", "") ?? "", "base64");
    if (!login.toString().endsWith(`:${GIT_TOKEN}`)) {
      response.writeHead(401, { "www-authenticate": "Basic" }).end();
      return;
    }
    authorized.push(`${request.method} ${request.url}`);
    runBackend(root, request, response).catch(() => response.destroy());
  });
  await once(server.listen(0, "127.0.0.2"), "listening");
  const url = `http://127.0.0.2:${(server.address() as AddressInfo).port}`;
  const folder = (name: string): string => join(root, `${name}.git`);
  return {
    url,
    authorized,
    addRepository(name, files) {
      commitFiles(folder(name), files);
      runGit(folder(name), "config", "http.receivepack", "true");
      runGit(folder(name), "config", "receive.denyCurrentBranch", "updateInstead");
      return `${url}/${encodeURIComponent(name)}.git`;
    },
    git: (name, ...args) => runGit(folder(name), ...args),
    commit: (name, files) => commitFiles(folder(name), files),
    async close() {
      const closed = once(server.close(), "close");
      server.closeAllConnections();
      await closed;
      rmSync(root, { recursive: true });
    },
  };
}

export function runGit(folder: string, ...args: string[]): string {
  const identity = ["-c", "user.name=Berth", "-c", "user.email=berth@example.test"];
  // Where the tests run as root, a workspace belongs to another user.
  const anyOwner = ["-c", "safe.directory=*"];
  const options = { cwd: folder, env: GIT_ENV, stdio: "pipe", encoding: "utf8" } as const;
  return execFileSync("git", [...identity, ...anyOwner, ...args], options).trimEnd();
}

export function writeFiles(folder: string, files: Record<string, string>): void {
  mkdirSync(folder, { recursive: true });
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
}

export function commitFiles(folder: string, files: Record<string, string>): void {
  writeFiles(folder, files);
  runGit(folder, "init", "--initial-branch=main");
  runGit(folder, "add", "--all");
  runGit(folder, "commit", "--allow-empty", "--message=Add the files");
}

async function runBackend(root: string, request: IncomingMessage, response: ServerResponse): Promise<void> {
  const url = new URL(request.url ?? "/", "http://scripted");
  const env = {
    ...GIT_ENV,
    GIT_PROJECT_ROOT: root,
    GIT_HTTP_EXPORT_ALL: "1",
    GIT_PROTOCOL: request.headers["git-protocol"]?.toString(),
    REQUEST_METHOD: request.method,
    PATH_INFO: decodeURIComponent(url.pathname),
    QUERY_STRING: url.search.slice(1),
    CONTENT_TYPE: request.headers["content-type"],
    HTTP_CONTENT_ENCODING: request.headers["content-encoding"],
  };
  const backend = promisify(execFile)("git", ["http-backend"], {
    env,
    encoding: "buffer",
    maxBuffer: 2 ** 28,
  });
  // It may answer, with 404 for one, before it has read the body.
  if (backend.child.stdin) request.pipe(backend.child.stdin).on("error", () => request.resume());
  const { stdout } = await backend;

  const headEnd = stdout.indexOf("\r\n\r\n");
  for (const [, name = "", value = ""] of stdout.toString("utf8", 0, headEnd).matchAll(/^(.+?): (.*)/gm)) {
    if (name === "Status") response.statusCode = Number.parseInt(value, 10);
    else response.setHeader(name, value);
  }
  response.end(stdout.subarray(headEnd + 4));
}
