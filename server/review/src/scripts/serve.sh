# Answers calls on stdin: a word count, an input size and the words, each ended by NUL, then the input.
# An answer is the output, the mark, the exit code, NUL, the error text and NUL.
mark=$1
scratch=/tmp/berth-$mark
export LC_ALL=C GIT_TERMINAL_PROMPT=0 GIT_OPTIONAL_LOCKS=0
export GIT_NO_LAZY_FETCH=1 GIT_ALLOW_PROTOCOL=none
set -o pipefail

# Names a variant of ReviewProblem.
refuse() { printf %s "$1" >&2; exit 99; }

serve() {
    local count size word words input code complaint
    while IFS= read -rd '' count && IFS= read -rd '' size; do
        words=() input=/dev/null complaint=
        while ((count--)); do IFS= read -rd '' word; words+=("$word"); done
        if ((size)); then input=$scratch.in; head -c "$size" >"$input" || exit; fi
        # Only functions named enter_* change the state of the shell.
        if [[ ${words[0]} == enter_* ]]; then
            "${words[@]}" <"$input" 2>"$scratch.err"
        else
            (set -e; "${words[@]}") <"$input" 2>"$scratch.err"
        fi
        code=$?
        if ((code)); then complaint=$(tail -c 4000 "$scratch.err"); fi
        printf '%s%s\0%s\0' "$mark" "$code" "$complaint"
    done
}

enter_folder() {
    [[ -d $1 ]] || return 1
    cd -P -- "$1" && [[ $PWD/ == /workspace/* ]] || return 2
    export GIT_CEILING_DIRECTORIES=${PWD%/*}
}

# For each path on stdin that exists: its type, whether it is readable, its size, time and name.
stat_paths() {
    local paths format='%s %T@ %p\0'
    while mapfile -d '' -n 400 paths && ((${#paths[@]})); do
        find "${paths[@]}" -maxdepth 0 \( -type l -o -readable \) \
            -printf "%y r $format" -o -printf "%y - $format" 2>/dev/null || (($? == 1))
    done
}
