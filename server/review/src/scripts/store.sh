# The snapshots of one folder: a repository in the home that shares nothing with the user's.

# The kernel frees the lock when its holder dies, so a lock file of git's found under it is stale.
enter_store() {
    local stores=$HOME/.local/state/berth/snapshots
    store=$stores/$1
    [[ -d $stores ]] || mkdir -p "$stores" || return
    exec 9>>"$store.lock" && flock 9 || return
    [[ ! -e $store/index.lock ]] || rm -f "$store/index.lock"
    [[ -d $store/refs ]] || mkdir -p "$store"/{objects,info,refs} || return
    # Checked each time, since the agent can edit them.
    settle "$store/HEAD" $'ref: refs/heads/none\n'
    settle "$store/config" $'[core]\nlooseCompression = 1\nprotectNTFS = false\n[pack]\ncompression = 1\n[index]\nskipHash = true\n'
    settle "$store/info/attributes" $'* -text -eol -filter -ident -working-tree-encoding !diff\n'
    export GIT_DIR=$store GIT_COMMON_DIR=$store GIT_WORK_TREE=$PWD GIT_CONFIG_GLOBAL=/dev/null
    configure core.hooksPath /dev/null
    configure core.fsmonitor false
}

settle() {
    local found=
    [[ ! -f $1 ]] || IFS= read -rd '' found <"$1"
    [[ $found == "$2" ]] || printf %s "$2" >"$1"
}

list_files() {
    if [[ $prefix ]]; then
        git ls-files -z --others --exclude-standard "$@" |
            while IFS= read -rd '' path; do printf '%s%s\0' "$prefix" "$path"; done
    else
        exec git ls-files -z --others --exclude-standard "$@"
    fi
}

# Appends the folder's files to one list and its ignored paths to another, each repository by its own rules.
list_folder() (
    local prefix=$1 ignoring warning
    unset GIT_DIR GIT_COMMON_DIR GIT_WORK_TREE GIT_CONFIG_GLOBAL
    cd "./$prefix"
    [[ -z $prefix ]] || export GIT_CEILING_DIRECTORIES=${PWD%/*}
    is_repository || export GIT_DIR=$store GIT_WORK_TREE=$PWD GIT_INDEX_FILE=$scratch.none
    list_files --ignored --directory >>"$scratch.ignored" &
    ignoring=$!
    (list_files --cached) >>"$scratch.wanted" 2>"$scratch.warnings" || { cat "$scratch.warnings" >&2; exit 1; }
    wait "$ignoring"
    # A folder that cannot be read counts as ignored, not as empty.
    while IFS= read -r warning; do
        [[ $warning =~ ^"warning: could not open directory '"(.*)"': Permission denied"$ ]] || continue
        printf '%s%s\0' "$prefix" "${BASH_REMATCH[1]}" >>"$scratch.ignored"
    done <"$scratch.warnings"
)

# Prints three lists, each ended by "/": paths that are stale in the index, ignored paths, and
# paths that only one of the folder and the index has, the index's with a leading slash.
survey() {
    local stale held
    : >"$scratch.wanted" >"$scratch.ignored"
    git diff-files -z --name-only >"$scratch.stale" &
    stale=$!
    git ls-files -z >"$scratch.held" &
    held=$!
    list_folder ''
    wait "$held"
    compare_lists
    wait "$stale"
    print_lists
}

survey_nested() {
    local folder
    while IFS= read -rd '' folder; do list_folder "$folder/" </dev/null; done
    compare_lists
    print_lists
}

compare_lists() {
    sort -zu "$scratch.wanted" | comm -z -3 --output-delimiter=/ - "$scratch.held" >"$scratch.one-sided"
}

print_lists() {
    local list
    for list in "$scratch".{stale,ignored,one-sided}; do
        [[ ! -s $list ]] || cat "$list"
        printf '/\0'
    done
}

# Makes a commit of a tree and the note on stdin, and keeps it for a chat.
keep() {
    local tree commit ref
    identify Berth berth@workspace.invalid
    export GIT_AUTHOR_DATE='@0 +0000' GIT_COMMITTER_DATE='@0 +0000'
    tree=${2:-$(git write-tree)}
    commit=$(git commit-tree "$tree")
    ref=refs/chats/$1/$commit
    [[ ! -e $store/$ref.lock ]] || rm -f "$store/$ref.lock"
    [[ -e $store/$ref ]] || git update-ref "$ref" "$commit"
    echo "$commit"
}

forget() {
    find "$store/refs" "$store"/packed-refs.* -name '*.lock' -delete 2>/dev/null || true
    git for-each-ref --format='delete %(refname)' "refs/chats/$1" | git update-ref --stdin
    if [[ $(git for-each-ref --count=1) ]]; then
        git -c gc.packRefs=false -c gc.writeCommitGraph=false gc -q --force --prune=now
    else
        rm -rf "$store"
    fi
}

tree_of_entries() {
    export GIT_INDEX_FILE=$scratch.index$BASHPID
    git update-index -z --index-info
    git write-tree
}

entries_of_files() {
    export GIT_INDEX_FILE=$scratch.index$BASHPID
    git update-index --add -z --stdin
    git ls-files -z --stage
}

# Takes the blobs: current, base, other. Exits with 98 on a conflict or a binary file.
merge_blobs() {
    local side
    for side in 1 2 3; do git cat-file blob "${!side}" >"$scratch.$side"; done
    git merge-file -q "$scratch".{1,2,3} || exit 98
    git hash-object -w --no-filters "$scratch.1"
}

# Reads a mode, a blob and a path for each file. Mode 0 deletes.
write_files() {
    local mode blob path folder target
    while IFS= read -rd '' mode && IFS= read -rd '' blob && IFS= read -rd '' path; do
        path=./$path folder=${path%/*}
        if [[ $mode == 0 ]]; then
            rm -f "$path"
            rmdir -p "$folder" 2>/dev/null || true
            continue
        fi
        [[ -d $folder ]] || mkdir -p "$folder"
        [[ -L $path || ! -d $path ]] || find "$path" -depth -type d -delete
        draft=$folder/.berth-$mark
        trap 'rm -f "$draft"' EXIT
        if [[ $mode == 120000 ]]; then
            target=$(git cat-file blob "$blob" && echo .)
            ln -sT -- "${target%.}" "$draft"
        else
            git cat-file blob "$blob" >"$draft"
            [[ -L $path || ! -f $path ]] || chmod --reference="$path" "$draft"
            if [[ $mode == 100755 ]]; then
                [[ -x $draft ]] || chmod +x "$draft"
            elif [[ -x $draft ]]; then
                chmod a-x "$draft"
            fi
        fi
        mv -fT "$draft" "$path"
    done
}
