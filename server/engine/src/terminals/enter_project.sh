# shellcheck shell=bash
# Sourced before each prompt. Gives the shell the tools and variables of the project that it is in.

berth_set() {
    if [[ -v $1 ]]; then berth_undo+="export $1=$(printf %q "${!1}"); "; else berth_undo+="unset $1; "; fi
    export "$1=$2"
}

berth_enter() {
    local name=${PWD#/workspace/} folder link path=
    name=${name%%/*}
    folder=/workspace/$name
    if [[ $name == .worktrees ]]; then
        folder=${PWD#/workspace/.worktrees/}
        folder=/workspace/.worktrees/${folder%%/*}
        [[ -f $folder/.git ]] && read -r link <"$folder/.git"
        name=${link#gitdir: /workspace/}
        name=${name%%/*}
    fi
    if [[ -n $name && -L /opt/berth/tools/names/$name ]]; then
        link=$(readlink "/opt/berth/tools/names/$name")
        path=$folder/.venv/bin:/opt/berth/tools/${link#../}:
    fi
    [[ $folder:$path != "${berth_entered:-}" ]] || return 0
    PATH=/opt/berth/bin:$path${PATH#/opt/berth/bin:"${berth_path:-}"}
    berth_entered=$folder:$path berth_path=$path
    eval "${berth_undo:-}"
    berth_undo=
    set -- "$name"
    eval "$BERTH_PROJECT_VARIABLES"
}

berth_enter
