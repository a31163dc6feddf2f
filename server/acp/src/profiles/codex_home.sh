# Gives Codex a home that ends with its container, so that rules and hooks which an agent leaves
# in the bot's home do not loosen a later session. Only sessions and their index are kept.
set -eu
own=$HOME/.codex
export CODEX_SQLITE_HOME="$HOME/.local/state/berth/codex"
mkdir -p "$CODEX_HOME" "$TMPDIR" "$CODEX_SQLITE_HOME" "$own/sessions"
ln -sfn "$own/sessions" "$CODEX_HOME/sessions"

instructions_in() {
    for file in "$1/AGENTS.override.md" "$1/AGENTS.md"; do
        if [ -f "$file" ]; then
            # As much as Codex itself would read.
            head -c 32768 "$file" >>"$CODEX_HOME/AGENTS.md"
            printf '\n\n' >>"$CODEX_HOME/AGENTS.md"
            return
        fi
    done
}

if [ -n "$BERTH_AUTH" ]; then
    printf %s "$BERTH_AUTH" >"$CODEX_HOME/auth.json"
else
    for shared in auth.json config.toml .env .credentials.json; do
        [ ! -e "$own/$shared" ] || ln -sfn "$own/$shared" "$CODEX_HOME/$shared"
    done
    instructions_in "$own"
fi
# Codex 0.177 skips the instructions of an untrusted project.
[ -z "$BERTH_UNTRUSTED_PROJECT" ] || instructions_in "$BERTH_UNTRUSTED_PROJECT"
unset BERTH_AUTH BERTH_UNTRUSTED_PROJECT
exec "$@"
