# shellcheck shell=sh
# Gemini CLI obeys system settings only if root owns them, so its first settings go in the home.
set -eu
if [ ! -e "$HOME/.gemini/settings.json" ]; then
    mkdir -p "$HOME/.gemini"
    echo '{"general":{"enableAutoUpdate":false},"privacy":{"usageStatisticsEnabled":false}}' \
        >"$HOME/.gemini/settings.json"
fi
# It keeps conversations in `tmp` and `history`, so it gets a folder that shares all but those.
export GEMINI_CLI_HOME="$BERTH_SESSION_DIR"
mkdir -p "$GEMINI_CLI_HOME/.gemini"
find "$HOME/.gemini/" -mindepth 1 -maxdepth 1 ! -name tmp ! -name history -exec ln -sfn -t "$GEMINI_CLI_HOME/.gemini" {} +
exec "$@"
