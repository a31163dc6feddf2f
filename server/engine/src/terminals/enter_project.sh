# shellcheck shell=bash
# Sourced before each prompt. Gives the shell the tools and variables of the project that it is in.

berth_set() {
    if [[ -v $1 ]]; then berth_undo="export $1=$(printf %q "${!1}"); $berth_undo"; else berth_undo="unset $1; $berth_undo"; fi
    export "$1=$2"
}

berth_enter() {
    local name=${PWD#/workspace/} folder link tools="" venv="" path=""
    name=${name%%/*}
    folder=/workspace/$name
    if [[ $name == .worktrees ]]; then
        folder=${PWD#/workspace/.worktrees/}
        folder=/workspace/.worktrees/${folder%%/*}
        [[ -f $folder/.git ]] && read -r link <"$folder/.git"
        name=${link#gitdir: /workspace/}
        name=${name%%/*}
    fi
    [[ -n $name && -L /opt/berth/tools/names/$name ]] && tools=$(readlink "/opt/berth/tools/names/$name")
    [[ $folder:$tools != "${berth_entered:-}" ]] || return 0
    eval "${berth_undo:-}"
    berth_entered=$folder:$tools berth_undo=
    set -- "$name"
    eval "$BERTH_PROJECT_VARIABLES"
    if [[ ${VIRTUAL_ENV:-} == ./* ]]; then
        venv=$folder/${VIRTUAL_ENV#./}
        export VIRTUAL_ENV=$venv UV_PROJECT_ENVIRONMENT=$venv
    fi
    [[ -z $tools ]] || path=${venv:-$folder/.venv}/bin:/opt/berth/tools/${tools#../}:
    PATH=/opt/berth/bin:$path${PATH#/opt/berth/bin:"${berth_path:-}"}
    berth_path=$path
}

# For a command that follows on the same line.
cd() { builtin cd "$@" && berth_enter; }

berth_enter
