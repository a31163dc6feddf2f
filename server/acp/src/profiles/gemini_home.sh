# shellcheck shell=sh
# Gemini CLI obeys system settings only if root owns them, so its first settings go in the home.
set -eu
if [ ! -e "$HOME/.gemini/settings.json" ]; then
    mkdir -p "$HOME/.gemini"
    echo '{"general":{"enableAutoUpdate":false},"privacy":{"usageStatisticsEnabled":false}}' \
        >"$HOME/.gemini/settings.json"
fi
exec "$@"
