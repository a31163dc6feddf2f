// An ACP agent that answers every prompt with 1 GB, as `text`, as tool `calls`, or on `stderr`.
import { once } from "node:events";
import { createInterface } from "node:readline";

const TOTAL_BYTES = 1e9;
const PIECE = `${"flood ".repeat(10_000)}\n`;

async function write(stream: NodeJS.WriteStream, text: string): Promise<void> {
  if (!stream.write(text)) await once(stream, "drain");
}

function send(message: object): Promise<void> {
  return write(process.stdout, `${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
}

async function flood(kind: string): Promise<void> {
  const content = { type: "text", text: PIECE };
  for (let n = 0; n * PIECE.length < TOTAL_BYTES; n++) {
    const call = {
      toolCallId: `${n}`,
      title: `Call ${n}`,
      status: "completed",
      content: [{ type: "content", content }],
    };
    const update =
      kind === "text"
        ? { sessionUpdate: "agent_message_chunk", content }
        : { sessionUpdate: "tool_call", ...call };
    if (kind === "stderr") await write(process.stderr, PIECE);
    else await send({ method: "session/update", params: { sessionId: "flood", update } });
  }
}

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (method === "initialize") await send({ id, result: { protocolVersion: 1 } });
  if (method === "session/new") await send({ id, result: { sessionId: "flood" } });
  if (method === "session/prompt") {
    const [kind, when] = params.prompt.at(-1).text.split(" ");
    if (when !== "afterwards") await flood(kind);
    await send({ id, result: { stopReason: "end_turn" } });
    if (when === "afterwards") await flood(kind);
  }
}
