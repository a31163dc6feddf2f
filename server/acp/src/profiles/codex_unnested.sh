#!/bin/sh
# Stands between the adapter and Codex in a container where Codex cannot make its own sandbox, and
# every sandboxed command would fail. Codex is told that it is contained already and, unless the
# project is mounted read-only, to ask before every command and edit. No mode of the adapter and no
# setting of Codex 0.177 says that. A turn that gets past this unchanged still cannot write.
# shellcheck disable=SC2016 # The quoted text is JavaScript.
exec "$BERTH_NODE" -e '
    const [program, ...words] = process.argv.slice(1);
    const codex = require("node:child_process").spawn(program, words, { stdio: ["pipe", 1, 2] });
    codex.on("exit", (code) => process.exit(code ?? 1));
    codex.stdin.on("error", () => {});
    let start = "";
    process.stdin.setEncoding("utf8").on("end", () => codex.stdin.end());
    process.stdin.on("data", (text) => {
        const lines = text.split("\n");
        lines[0] = start + lines[0];
        start = lines.pop();
        for (const line of lines) codex.stdin.write(`${line && contained(line)}\n`);
    });

    function contained(line) {
        const frame = JSON.parse(line);
        const turn = frame.params;
        if (frame.method !== "turn/start" || turn.sandboxPolicy?.type === "dangerFullAccess") return line;
        delete turn.permissions;
        turn.approvalPolicy = process.env.BERTH_CODEX_APPROVALS;
        turn.sandboxPolicy = { type: "externalSandbox", networkAccess: "enabled" };
        return JSON.stringify(frame);
    }
' -- "$BERTH_CODEX" "$@"
