#!/bin/sh
# Corepack would put its programs beside itself, in a folder that is read-only.
real=$(PATH=$(printf %s "$PATH" | sed 's|/opt/berth/bin:||g') && command -v corepack) || {
    echo "corepack: this Node.js has none. Run: npm install --global corepack" >&2
    exit 127
}
case "${1:-} $*" in
    *--install-directory*) ;;
    "enable "* | "disable "*) mkdir -p "$HOME/.local/bin" && set -- "$@" --install-directory "$HOME/.local/bin" ;;
esac
exec "$real" "$@"
