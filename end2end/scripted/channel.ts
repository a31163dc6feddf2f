// A conda channel and a Python index, of the real packages that scripts/provide.sh has fetched.
import { createReadStream, existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { CHANNEL_DIR } from "../support/paths.ts";
import { type Json, type Listener, listen, sendJson } from "./loopback.ts";

/** What leads mise and uv to it, once it is served as channel.test. */
export const CHANNEL_VARIABLES = {
  MISE_CONDA_CHANNEL: "https://channel.test/conda",
  UV_DEFAULT_INDEX: "https://channel.test/simple",
};

export function startChannel(): Promise<Listener> {
  const folder = join(CHANNEL_DIR, "records");
  const records: Json[] = readdirSync(folder).map((name) =>
    JSON.parse(readFileSync(join(folder, name), "utf8")),
  );
  const wheels = join(CHANNEL_DIR, "wheels");
  return listen((request, response) => {
    const [, area, group = "", name = ""] = decodeURIComponent(request.url ?? "").split("/");
    if (area === "conda" && name === "repodata.json") {
      const listed = (ending: string) =>
        Object.fromEntries(
          records
            .filter(({ subdir, fn }) => subdir === group && fn.endsWith(ending))
            .map(({ url, channel, ...record }) => [record.fn, record]),
        );
      const info = { subdir: group };
      return sendJson(response, 200, { info, packages: listed(".bz2"), "packages.conda": listed(".conda") });
    }
    if (area === "simple" && name === "") {
      const files = readdirSync(wheels).filter((file) => file.startsWith(`${group}-`));
      const links = files.map((file) => `<a href="${file}">${file}</a>`);
      return void response.writeHead(200, { "content-type": "text/html" }).end(links.join("\n"));
    }
    const file = join(area === "conda" ? CHANNEL_DIR : wheels, basename(name));
    if (name === "" || !existsSync(file)) return sendJson(response, 404, {});
    createReadStream(file).pipe(response.writeHead(200, { "content-length": statSync(file).size }));
  });
}
