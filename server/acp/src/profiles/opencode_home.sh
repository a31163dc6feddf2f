# shellcheck shell=sh
# At each start OpenCode 1.19 fetches its plugin library, unless a lock file lists it. Nothing needs
# it yet, and the user would be asked about the connection. A package.json brings the install back.
set -eu
folder=$HOME/.config/opencode
if [ ! -e "$folder/package.json" ] && [ ! -e "$folder/package-lock.json" ]; then
    mkdir -p "$folder/node_modules"
    echo '{"packages":{"":{"dependencies":{"@opencode-ai/plugin":"*"}}}}' >"$folder/package-lock.json"
fi
mkdir -p "$BERTH_SESSION_DIR"
export OPENCODE_DB="$BERTH_SESSION_DIR/opencode.db"
exec "$@"
