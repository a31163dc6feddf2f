# shellcheck shell=sh disable=SC2016
# Takes out of a home of data format 1 what collect_sessions.sh leaves. Repeating it does no harm.
# `sessions` is followed by pairs of a chat's folder and its session's id, and `rest` comes last.
set -eu
cd "$HOME"
opencode=.local/share/opencode/opencode.db

# OpenCode has one database for all sessions. This leaves one session in it, or a copy of it with one.
keep_in_opencode() {
    node --no-warnings -e '
        const { DatabaseSync } = require("node:sqlite");
        const [file, session, copy] = process.argv.slice(1);
        if (copy) {
            require("node:fs").rmSync(copy, { force: true });
            new DatabaseSync(file).prepare("VACUUM INTO ?").run(copy);
        }
        const database = new DatabaseSync(copy ?? file, { enableForeignKeyConstraints: false });
        const columns = `SELECT m.name AS owner, c.name FROM sqlite_master m, pragma_table_info(m.name) c
            WHERE c.name IN (?, ?) OR (m.name = ? AND c.name = ?)`;
        for (const { owner, name } of database.prepare(columns).all("session_id", "aggregate_id", "session", "id"))
            database.prepare(`DELETE FROM "${owner}" WHERE "${name}" <> ?`).run(session);
        database.exec("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)");
    ' "$opencode" "$@"
}

if [ "$1" = sessions ]; then
    shift
    subagents=$(mktemp)
    grep -rlZ -m1 '"parent_thread_id"' .codex/sessions >"$subagents" 2>/dev/null || true
    while [ $# -gt 0 ]; do
        mkdir -p "$1"
        xargs -0r grep -lZsF -m1 "\"parent_thread_id\":\"$2\"" <"$subagents" | xargs -0r cp -a --parents -t "$1" --
        if [ -f "$opencode" ] && [ "${2#ses_}" != "$2" ] && [ ! -e "$1/opencode.db" ]; then
            keep_in_opencode "$2" "$1/opencode.new"
            mv "$1/opencode.new" "$1/opencode.db"
        fi
        shift 2
    done
    exit
fi

if [ -d .local/state/berth/snapshots ]; then
    mkdir -p /var/berth/snapshots
    # Agents could write there. A store holds no link, and borrows no objects.
    chmod -R u+rwX .local/state/berth/snapshots/
    find .local/state/berth/snapshots/ \( -type l -o -name alternates \) -delete
    cp -R --remove-destination --preserve=mode,timestamps .local/state/berth/snapshots/. /var/berth/snapshots/
fi
sync -f /var/berth
rm -rf .local/state/berth/snapshots .local/state/berth/codex

# What is left of Berth's chats belongs to deleted ones. Sessions that were run in the terminal stay.
grep -rlZs -m1 --include='*.jsonl' '"entrypoint":"sdk-ts"' .claude/projects | xargs -0r sh -c '
    for file; do id=${file##*/}; rm -rf -- "$file" "${file%.jsonl}" ".claude/tasks/${id%.jsonl}"; done' sh
grep -rlZsE -m1 '"originator":"[^"]*(acp|berth)' .codex/sessions | xargs -0r rm -f --
[ ! -f "$opencode" ] || keep_in_opencode ""
rm -rf .local/share/opencode/snapshot .local/share/opencode/tool-output
