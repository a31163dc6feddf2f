// The model of the benchmark and the stress runs: Chat Completions, with no delay of its own and no
// record of requests, so that it stays out of the figures. The prompt's first word picks the answer.
import type { ServerResponse } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";
import { type Json, type Listener, listen } from "../scripted/loopback.ts";
import { textOf } from "../scripted/model/conversation.ts";
import { now } from "./measure.ts";

export const WORDS = 200;
const WORD_GAP_MS = 20;
const VOCABULARY =
  `the a of to and in is that for it with as on be this by are from or an at not can will which when
  request handler returns value error file module function test cache index queue buffer client server config parser
  retry timeout session token stream record schema column thread lock change branch commit build release check update
  because before after while unless every first last empty missing slow safe simple shared private`.split(
    /\s+/,
  );

export interface BenchModel extends Listener {
  /** When each timed word left. */
  sentAt: Map<string, number>;
}

/** Seeded prose in Markdown paragraphs, which compresses about as well as real answers. */
export function prose(bytes: number, seed: number): string {
  let [text, state] = ["", seed + 1];
  for (let count = 1; text.length < bytes; count++) {
    state = (state * 48271) % 2147483647;
    const word = VOCABULARY[state % VOCABULARY.length];
    text += count % 17 === 0 ? `\`${word}_${state % 997}\` ` : `${word}${count % 60 === 0 ? ".\n\n" : " "}`;
  }
  return text;
}

export async function startBenchModel(): Promise<BenchModel> {
  const sentAt = new Map<string, number>();
  const listener = await listen(async (request, response) => {
    const body: Json = await json(request);
    const reply = new Reply(response, Number(request.headers["content-length"] ?? 0));
    const prompt = body.messages.findLast((message: Json) => message.role === "user");
    const [, verb, tag = "", count = "0"] =
      /.*bench-(\w+) (\w+)(?: (\d+))?/s.exec(textOf(prompt.content)) ?? [];
    const hasResult = body.messages.at(-1).role === "tool";
    const isBerth = body.tools?.some((tool: Json) => tool.function.name === "search");

    if (!body.tools?.length || !verb) reply.say("A summary.");
    else if (verb === "turn" && !hasResult)
      return reply.call("read", { [isBerth ? "path" : "filePath"]: "notes.txt" });
    else if (verb === "print" && !hasResult)
      return reply.call("shell", { command: `seq 1000000000 | head -c ${count}` });
    else if (verb === "touch" && !hasResult) return reply.call("shell", { command: `date +%N > ${tag}` });
    else if (verb === "rewrite" && !hasResult)
      return reply.call("shell", { command: "sed -i s/first/second/ f*.txt" });
    else if (verb === "detach" && !hasResult)
      return reply.call("shell", { command: "setsid sleep 600 & sleep 600" });
    else if (verb === "stream") {
      reply.say(prose(Number(count), 0));
      await setTimeout(1000);
      for (let n = 0; n < WORDS; n++) {
        const word = `${tag}x${n}x`;
        sentAt.set(word, now());
        reply.say(`${word} `);
        await setTimeout(WORD_GAP_MS);
      }
    } else if (verb === "load") {
      const start = now();
      for (let n = 0; n < Number(count) && !response.destroyed; n++) {
        await setTimeout(start + n * WORD_GAP_MS - now());
        reply.say(`${n}@${now().toFixed(1)} `);
      }
    } else {
      for (const piece of `${prose(1500, Number(tag.replace(/\D/g, "")))}end${tag}end`.match(/.{1,50}/gs) ??
        [])
        reply.say(piece);
    }
    reply.end("stop");
  });
  return { ...listener, sentAt };
}

class Reply {
  readonly #response: ServerResponse;
  readonly #requestBytes: number;

  constructor(response: ServerResponse, requestBytes: number) {
    this.#response = response.writeHead(200, { "content-type": "text/event-stream" });
    this.#requestBytes = requestBytes;
    this.#send({ role: "assistant" });
  }

  say(content: string): void {
    if (content) this.#send({ content });
  }

  call(name: string, input: object): void {
    const called = { name, arguments: JSON.stringify(input) };
    this.#send({
      tool_calls: [{ index: 0, id: `call_${crypto.randomUUID()}`, type: "function", function: called }],
    });
    this.end("tool_calls");
  }

  end(reason: string): void {
    const prompt_tokens = Math.ceil(this.#requestBytes / 4);
    this.#send({}, reason, { prompt_tokens, completion_tokens: 400, total_tokens: prompt_tokens + 400 });
    this.#response.end("data: [DONE]\n\n");
  }

  #send(delta: object, finish_reason: string | null = null, usage?: object): void {
    const chunk = {
      id: "c",
      object: "chat.completion.chunk",
      created: 0,
      model: "m",
      choices: [{ index: 0, delta, finish_reason }],
      usage,
    };
    this.#response.write(`data: ${JSON.stringify(chunk)}\n\n`);
  }
}
