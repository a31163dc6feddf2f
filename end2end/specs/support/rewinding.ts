// Rewinds through the server functions that the page calls.
import type { Json } from "../../scripted/loopback.ts";
import type { Talk } from "./talk.ts";

export const WHOLE_CHAT = { from: 0 };

export function isTicked({ reversal }: Json): boolean {
  return reversal === "Clean" || reversal === "Merged";
}

/** Each file of the preview with its reversal. */
export async function preview(talk: Talk, scope: object = WHOLE_CHAT): Promise<Record<string, Json>> {
  const files: Json[] = await talk.call("preview_rewind", { scope });
  return Object.fromEntries(files.map(({ path, reversal }) => [path, reversal]));
}

/** With the default ticks. Returns the paths that it put back. */
export async function rewind(talk: Talk, scope: object = WHOLE_CHAT): Promise<string[]> {
  const chosen: Json[] = (await talk.call("preview_rewind", { scope })).filter(isTicked);
  await talk.call("rewind", { scope, chosen });
  return chosen.map(({ path }) => path);
}
