// The demo's sample project, and the one task that the scripted model can do in it.
import type { Step } from "../scripted/model.ts";

const BUG = "const minutes = Math.floor(seconds / 60);";
const FIX = "const minutes = Math.floor((seconds % 3600) / 60);";

/** How the external agents and the built-in one report an edit. */
const EDITED = /success|^Edited /i;

export const SAMPLE_FILES: Record<string, string> = {
  "README.md": "# Stopwatch\n\nFormats durations. Run the tests with `node --test`.\n",
  "package.json": '{\n  "name": "stopwatch",\n  "type": "module"\n}\n',
  "duration.js": `export function formatDuration(seconds) {
  const hours = Math.floor(seconds / 3600);
  ${BUG}
  const parts = [hours, minutes, seconds % 60];
  return parts.map((part) => String(part).padStart(2, "0")).join(":");
}
`,
  "duration.test.js": `import assert from "node:assert/strict";
import { test } from "node:test";
import { formatDuration } from "./duration.js";

test("under an hour", () => assert.equal(formatDuration(75), "00:01:15"));
test("over an hour", () => assert.equal(formatDuration(3725), "01:02:05"));
`,
};

const NOTICE =
  "\n\n*The model in this demo is scripted: whatever you ask, it knows this one task. The agent, the sandbox and the files are real.*";

const OWN_SCRIPT = `To make me do something else, send a script:

\`\`\`
script: [{"write":"notes.txt","content":"Hello"},{"run":"ls -l"},{"echo":true}]
\`\`\``;

const SUMMARY = `Fixed: **both tests pass**.

\`formatDuration\` counted the full hours again as minutes, so 3725 seconds came out as \`01:62:05\`. It now takes the minutes from what the hours leave:

\`\`\`js
const hours = Math.floor(seconds / 3600);
${FIX}
\`\`\``;

/** Each result decides what follows, so the answer stays true after a denial or on a second run. */
export function fixTheBug(_prompt: string, results: string[]): Step[] {
  const [, source, , edit, tests] = results;
  const steps: Step[] = [
    { think: "The tests say what is expected. I will read them first, then the code that they cover." },
    { say: "I'll look at the tests and the code behind them." },
    { read: "duration.test.js" },
    { read: "duration.js" },
  ];
  const answer = (text: string): Step[] => [...steps, { say: text + NOTICE }];
  if (!source?.includes(BUG)) return answer(`I find nothing to fix here. ${OWN_SCRIPT}`);

  steps.push(
    { think: "3725 seconds is 62 whole minutes, and 60 of those are in the hour already." },
    { say: "The minutes never wrap at the hour. One line fixes that." },
    { edit: "duration.js", old: BUG, new: FIX },
  );
  if (!EDITED.test(edit ?? "")) return answer("The edit did not go through, so `duration.js` is as it was.");

  steps.push({ say: "Now the tests." }, { run: "node --test" });
  return answer(
    /\bpass 2\b/.test(tests ?? "") ? SUMMARY : "I changed `duration.js`, but have not seen the tests pass.",
  );
}
