# shellcheck shell=sh
# Gives Codex a home that ends with its container, so that rules and hooks which an agent leaves
# in the bot's home do not loosen a later session. Only the chat's session and its index are kept.
set -eu
own=$HOME/.codex
kept=$BERTH_SESSION_DIR/.codex
export CODEX_SQLITE_HOME="$kept/index"
mkdir -p "$CODEX_HOME" "$TMPDIR" "$CODEX_SQLITE_HOME" "$kept/sessions"
mkdir -p "$HOME/.cache/go-build" 2>/dev/null || true
ln -sfn "$kept/sessions" "$CODEX_HOME/sessions"
printf '%s\n\n' "$BERTH_BRIEFING" >"$CODEX_HOME/AGENTS.md"
if [ -d /opt/berth/skills/skills ]; then
    mkdir "$CODEX_HOME/skills"
    ln -s /opt/berth/skills/skills/* "$CODEX_HOME/skills/"
fi
[ ! -d /opt/berth/skills/agents ] || ln -s /opt/berth/skills/agents "$CODEX_HOME/"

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
    if [ -n "${BERTH_LOGIN_COPY:-}" ] && [ -f "$own/auth.json" ]; then
        mkdir -p "$BERTH_LOGIN_COPY/.codex"
        cp -pu /home/kept/.codex/auth.json "$BERTH_LOGIN_COPY/.codex/"
        ln -sfn "$BERTH_LOGIN_COPY/.codex/auth.json" "$CODEX_HOME/"
    fi
    instructions_in "$own"
fi
# A session resumes only under the provider that it began with.
if grep -qs '^openai_base_url' /etc/codex/config.toml && grep -rqs '"model_provider":"berth"' "$kept/sessions"; then
    export MODEL_PROVIDER=berth
fi
# Codex 0.177 skips the instructions of an untrusted project.
[ -z "$BERTH_UNTRUSTED_PROJECT" ] || instructions_in "$BERTH_UNTRUSTED_PROJECT"

# Codex's own launcher would be one more start of Node.
for adapter; do :; done
package=${adapter%%/node_modules/*}
for program in "$package"/node_modules/@openai/codex-linux-*/vendor/*/bin/codex; do
    [ ! -x "$program" ] || export CODEX_PATH="$program"
done
# Codex would pass over a faulty configuration, and then only say that it has no login.
if [ -e "$CODEX_HOME/config.toml" ] && [ -n "${CODEX_PATH:-}" ]; then
    faults=$("$CODEX_PATH" features list 2>&1 >/dev/null </dev/null) || case $faults in
        *config.toml*) echo "$faults" >&2 && exit 1 ;;
    esac
fi
if [ -f /etc/berth/codex-unnested ]; then
    export BERTH_CODEX="${CODEX_PATH:-$package/node_modules/.bin/codex}"
    BERTH_NODE=$(command -v node)
    export BERTH_NODE CODEX_PATH=/tmp/berth/codex-unnested
    install -m 555 /etc/berth/codex-unnested "$CODEX_PATH"
fi
export NODE_OPTIONS="--require=/etc/berth/codex-listener.cjs ${NODE_OPTIONS:-}"
unset BERTH_BRIEFING BERTH_AUTH BERTH_UNTRUSTED_PROJECT
exec "$@"
