# shellcheck shell=sh
# Gives Claude Code a configuration folder that ends with its container, so that nothing an agent
# leaves in the bot's home loosens a later session. Only the chat's session is kept.
set -eu
own=$HOME/.claude
kept=$BERTH_SESSION_DIR/.claude
mkdir -p "$CLAUDE_CONFIG_DIR/rules" "$CLAUDE_CONFIG_DIR/skills" "$kept/projects" "$kept/tasks"
ln -sfn "$kept/projects" "$kept/tasks" "$CLAUDE_CONFIG_DIR/"

if [ -n "$BERTH_OWN_LOGIN" ]; then
    # Claude Code refreshes its login in place.
    export CLAUDE_SECURESTORAGE_CONFIG_DIR="$own"
    if [ -n "${BERTH_LOGIN_COPY:-}" ] && [ -f "$own/.credentials.json" ]; then
        CLAUDE_SECURESTORAGE_CONFIG_DIR=$BERTH_LOGIN_COPY/.claude
        mkdir -p "$CLAUDE_SECURESTORAGE_CONFIG_DIR"
        cp -pu "/home/kept/.claude/.credentials.json" "$CLAUDE_SECURESTORAGE_CONFIG_DIR/"
    fi
    [ ! -f "$HOME/.claude.json" ] || cp "$HOME/.claude.json" "$CLAUDE_CONFIG_DIR/"
    for shared in CLAUDE.md commands output-styles; do
        [ ! -e "$own/$shared" ] || ln -sfn "$own/$shared" "$CLAUDE_CONFIG_DIR/$shared"
    done
    [ ! -d "$own/rules" ] || ln -sfn "$own/rules" "$CLAUDE_CONFIG_DIR/rules/own"
    for skill in "$own"/skills/*; do
        [ ! -e "$skill" ] || ln -s "$skill" "$CLAUDE_CONFIG_DIR/skills/"
    done
fi
printf %s "$BERTH_BRIEFING" >"$CLAUDE_CONFIG_DIR/rules/berth.md"
[ ! -d /opt/berth/skills/skills ] || ln -sfn /opt/berth/skills/skills/* "$CLAUDE_CONFIG_DIR/skills/"
[ ! -d /opt/berth/skills/agents ] || ln -s /opt/berth/skills/agents "$CLAUDE_CONFIG_DIR/"
if [ -n "$BERTH_OWN_LOGIN" ] && [ -s "$own/settings.json" ]; then
    node -e '
        process.on("uncaughtException", (error) => (console.error(error.message), process.exit(1)));
        const { hooks, enabledPlugins, sandbox, permissions, ...rest } = require(process.argv[1]);
        const strict = JSON.parse(process.env.BERTH_SETTINGS);
        const limits = { deny: permissions?.deny, ask: permissions?.ask, ...strict.permissions };
        console.log(JSON.stringify({ ...rest, ...strict, permissions: limits }));
    ' "$own/settings.json" >"$CLAUDE_CONFIG_DIR/settings.json"
else
    printf %s "$BERTH_SETTINGS" >"$CLAUDE_CONFIG_DIR/settings.json"
fi

# Leaving out a project's settings leaves out its instructions too, so they come in as rules.
for file in $BERTH_INSTRUCTIONS; do
    [ -e "$BERTH_PROJECT/$file" ] || continue
    ln -sfn "$BERTH_PROJECT/$file" "$CLAUDE_CONFIG_DIR/rules/project-$(echo "$file" | tr / -)"
done
unset BERTH_BRIEFING BERTH_OWN_LOGIN BERTH_SETTINGS BERTH_PROJECT BERTH_INSTRUCTIONS
exec "$@"
