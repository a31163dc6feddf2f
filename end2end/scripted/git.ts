// A git host: the real `git http-backend` behind a loopback listener.
import { execFile, execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import type { IncomingMessage, ServerResponse } from "node:http";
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

export function writeFiles(folder: string, files: Record<string, string>): void {
  mkdirSync(folder, { recursive: true });
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
}

export function commitFiles(folder: string, files: Record<string, string>): void {
  writeFiles(folder, files);
  const identity = ["-c", "user.name=Berth", "-c", "user.email=berth@example.test"];
  const git = (...args: string[]): Buffer =>
    execFileSync("git", [...identity, ...args], { cwd: folder, env: GIT_ENV, stdio: "pipe" });
  git("init", "--initial-branch=main");
  git("add", "--all");
  git("commit", "--allow-empty", "--message=Add the files");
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
