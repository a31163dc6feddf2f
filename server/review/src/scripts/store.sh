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
    settle "$store/config" $'[core]\nlooseCompression = 1\nprotectNTFS = false\n[pack]\ncompression = 1\n'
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

prefixed() { if [[ $1 ]]; then while IFS= read -rd '' path; do printf '%s%s\0' "$1" "$path"; done; else cat; fi; }

# Appends the folder's files to one list and its ignored paths to another, each repository by its own rules.
list_folder() (
    local prefix=$1 own=$scratch.list$BASHPID ignoring nested
    unset GIT_DIR GIT_COMMON_DIR GIT_WORK_TREE GIT_CONFIG_GLOBAL
    cd "./$prefix"
    [[ -z $prefix ]] || export GIT_CEILING_DIRECTORIES=${PWD%/*}
    is_repository || export GIT_DIR=$store GIT_WORK_TREE=$PWD GIT_INDEX_FILE=$scratch.none
    git ls-files -z --others --ignored --directory --exclude-standard | prefixed "$prefix" >>"$scratch.ignored" &
    ignoring=$!
    git ls-files -z --cached --others --exclude-standard | prefixed "$prefix" >>"$scratch.wanted"
    wait "$ignoring"
)

# Prints the listed paths that the index lacks or has stale, "/", those no longer listed, "/", and the ignored.
survey() {
    local held
    { git diff-files -z --name-only >"$scratch.stale" && git ls-files -z >"$scratch.held"; } &
    held=$!
    list_folder ''
    wait "$held"
    compare_lists
}

survey_nested() {
    local prefix
    while IFS= read -rd '' prefix; do list_folder "$prefix/" </dev/null; done
    compare_lists
}

compare_lists() {
    sort -zu -o "$scratch.wanted" "$scratch.wanted"
    comm -z -23 "$scratch.wanted" "$scratch.held"
    [[ ! -s $scratch.stale ]] || comm -z -12 "$scratch.wanted" "$scratch.stale"
    printf '/\0'
    comm -z -13 "$scratch.wanted" "$scratch.held"
    printf '/\0'
    [[ ! -s $scratch.ignored ]] || cat "$scratch.ignored"
}

# Makes a commit of a tree and the note on stdin, and keeps it for a chat.
keep() {
    local commit ref
    identify Berth berth@workspace.invalid
    commit=$(GIT_AUTHOR_DATE='@0 +0000' GIT_COMMITTER_DATE='@0 +0000' git commit-tree "${2:-$(git write-tree)}")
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
