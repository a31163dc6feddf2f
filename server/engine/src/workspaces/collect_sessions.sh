# shellcheck shell=sh
# Takes `move` or `copy`, and then pairs of a chat's folder and its session's id. The files in the
# home whose path holds that id go to the same path in that folder. Repeating it does no harm.
set -eu
cd "$HOME"
how=$1
shift
all=$(mktemp)
find . -maxdepth 8 \( -name node_modules -o -name .cache -o -name .cargo -o -name .npm -o -name .rustup -o -path ./go \) \
    -prune -o \( -type f -o -type l \) -printf '%y%p\0' >"$all" 2>/dev/null || true
while [ $# -gt 0 ]; do
    folder=$1 id=$2
    shift 2
    # The agent chose the id, and a short one would match what is no session.
    case $id in *[!A-Za-z0-9_-]*) continue ;; ????????????????*) ;; *) continue ;; esac
    # Gemini CLI puts only the id's start into the name.
    grep -z -e "$id" -e "^.\./\.gemini/tmp/.*/session-.*-${id%"${id#????????}"}\.jsonl*\$" "$all" >"$all.own" || continue
    mkdir -p "$folder"
    sed -zn 's/^f//p' "$all.own" | xargs -0r cp -a --parents --remove-destination -t "$folder" --
    [ "$how" = move ] || continue
    sed -zn 's/^f//p' "$all.own" | (cd "$folder" && xargs -0r sync --)
    cut -zc2- "$all.own" | xargs -0r rm -f --
done
