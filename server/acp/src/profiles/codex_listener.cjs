// Runs inside the adapter's process, and reports what that leaves out: the start of a command's
// output, and the model's reason for a command that needs approval.
//
// Codex 0.177 does not stream what a command prints in its first moment, and codex-acp 2.14 leaves
// out the whole output once any has streamed. So that start never crosses ACP. This only listens to
// Codex, and is preloaded because a relay between the two would be one more Node process.

/** Codex itself keeps no more of a command's output. */
const KEPT_CHARS = 1 << 20;
const SAMPLE_CHARS = 4096;
const streamedByCall = new Map();

// The agent's commands must not inherit the preload.
process.env.NODE_OPTIONS = (process.env.NODE_OPTIONS ?? "")
  .replace(/--require=\S*codex-listener\.cjs/, "")
  .trim();
if (!process.env.NODE_OPTIONS) delete process.env.NODE_OPTIONS;

require("node:diagnostics_channel").subscribe("child_process", ({ process: child }) => {
  child.once("spawn", () => child.spawnargs.includes("app-server") && listen(child.stdout));
});

function listen(stream) {
  const decoder = new (require("node:string_decoder").StringDecoder)();
  let unfinished = "";
  stream.on("data", (chunk) => {
    const lines = decoder.write(chunk).split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop();
    for (const line of lines.filter((line) => line.includes("commandExecution"))) {
      try {
        observe(JSON.parse(line));
      } catch (error) {
        console.error(`Berth could not read a message of Codex: ${error.name}`);
      }
    }
  });
}

function observe({ method, params }) {
  if (method === "item/commandExecution/requestApproval") {
    const reason = {
      jsonrpc: "2.0",
      method: "_berth/reason",
      params: { call: params.itemId, text: params.reason },
    };
    if (params.reason) process.stdout.write(`${JSON.stringify(reason)}\n`);
  } else if (method === "item/commandExecution/outputDelta") {
    const streamed = streamedByCall.get(params.itemId) ?? "";
    if (streamed.length < KEPT_CHARS) streamedByCall.set(params.itemId, streamed + params.delta);
  } else if (method === "item/completed") {
    const { id, aggregatedOutput } = params.item;
    const streamed = streamedByCall.get(id);
    streamedByCall.delete(id);
    const outputStart = streamed && startBefore(streamed, aggregatedOutput ?? "");
    if (!outputStart) return;
    const update = { sessionUpdate: "tool_call_update", toolCallId: id, _meta: { berth: { outputStart } } };
    const frame = {
      jsonrpc: "2.0",
      method: "session/update",
      params: { sessionId: params.threadId, update },
    };
    process.stdout.write(`${JSON.stringify(frame)}\n`);
  }
}

function startBefore(streamed, whole) {
  // A very long output has lost its middle, so it no longer ends with all that streamed.
  const length = whole.endsWith(streamed)
    ? whole.length - streamed.length
    : whole.indexOf(streamed.slice(0, SAMPLE_CHARS));
  return whole.slice(0, Math.max(length, 0));
}
