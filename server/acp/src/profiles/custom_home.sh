# shellcheck shell=sh
# An unknown agent looks for its session in the home, from where Berth has moved it to the chat's folder.
[ ! -d "$BERTH_SESSION_DIR" ] || cp -Rsf "$BERTH_SESSION_DIR/." "$HOME/" 2>/dev/null
exec "$@"
