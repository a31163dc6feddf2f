# Reading the user's repository without running anything that it configures.

configure() {
    local count=${GIT_CONFIG_COUNT:-0}
    export "GIT_CONFIG_KEY_$count=$1" "GIT_CONFIG_VALUE_$count=$2" GIT_CONFIG_COUNT=$((count + 1))
}

is_repository() { [[ -e .git ]] && git rev-parse --git-dir &>/dev/null; }

# With "trusting", hooks and filters run, as they would in a terminal.
enter_repository() {
    local key
    is_repository || return 1
    configure core.fsmonitor false
    configure gc.auto 0
    configure maintenance.auto false
    configure submodule.recurse false
    [[ $1 == trusting ]] && return
    configure core.hooksPath /dev/null
    configure core.splitIndex false
    configure core.safecrlf false
    filters=()
    while IFS= read -rd '' key; do
        case $key in
            merge.*) configure "$key" false ;;
            *.required) configure "$key" false ;;
            *) configure "$key" ''; key=${key#filter.}; filters+=("${key%.*}") ;;
        esac
    done < <(git config -z --name-only --get-regexp '^(filter\..*\.(clean|smudge|process|required)|merge\..*\.driver)$')
}

# Looking into a submodule would run that one's filters.
status() {
    git status --porcelain=v2 -z --branch --ahead-behind --no-renames --untracked-files=all --ignore-submodules=dirty
}

has_commits() { git rev-parse -q --verify HEAD >/dev/null; }

# From here on, git writes to a copy of the index and to objects of its own.
enter_draft() {
    local index objects
    index=$(git rev-parse --git-path index) && objects=$(git rev-parse --git-path objects) || return
    mkdir -p "$scratch.objects/info" && realpath -- "$objects" >"$scratch.objects/info/alternates" || return
    if [[ -e $index ]]; then cp -p -- "$index" "$scratch.draft" || return; fi
    export GIT_INDEX_FILE=$scratch.draft GIT_OBJECT_DIRECTORY=$scratch.objects
}

last_tree() { git rev-parse -q --verify 'HEAD^{tree}' || git mktree </dev/null; }

require_no_operation() {
    local state own
    own=$(git rev-parse --git-dir)
    for state in MERGE_HEAD CHERRY_PICK_HEAD REVERT_HEAD rebase-merge rebase-apply; do
        [[ ! -e $own/$state ]] || refuse OperationInProgress
    done
}

require_branch_name() {
    [[ $1 != -* && $1 != HEAD && $1 != @ ]] && git check-ref-format "refs/heads/$1" || refuse BadBranchName
}

require_new_branch() {
    require_branch_name "$1"
    ! git show-ref -q --verify "refs/heads/$1" || refuse BranchExists
}

create_branch() { require_new_branch "$1"; git switch -q -c "$1"; }

switch_branch() {
    require_branch_name "$1"
    require_no_operation
    git switch -q --guess --no-overwrite-ignore "$1"
}

add_worktree() {
    require_new_branch "$2"
    has_commits || refuse NoCommits
    [[ ! -e $1 ]] || refuse AlreadyExists
    [[ $(realpath -m -- "$1") == "$1" ]] || refuse OutsideWorkspace
    # The lock keeps git from pruning it where its folder is out of sight, as on the host.
    git worktree add -q --lock --reason Berth -b "$2" -- "$1" HEAD
}

detached_commits() {
    if has_commits; then git rev-list --count HEAD --not --branches --remotes; else echo 0; fi
}

stashes() { git rev-list --walk-reflogs --count refs/stash -- 2>/dev/null || echo 0; }

unpushed() {
    git for-each-ref --format='%(refname)' refs/heads | while read -r branch; do
        printf '%s %s\0' "$(git rev-list --count "$branch" --not --remotes --)" "${branch#refs/heads/}"
    done
}

nested_repositories() { find . -name .git -prune ! -path ./.git -printf '%h\0' 2>/dev/null || true; }

identify() {
    export GIT_AUTHOR_NAME=$1 GIT_COMMITTER_NAME=$1 GIT_AUTHOR_EMAIL=$2 GIT_COMMITTER_EMAIL=$2
}

# The commit is built in an index of its own, so a refusal leaves the user's as it was.
commit() {
    local paths=$scratch.paths index
    identify "$1" "$2"
    require_no_operation
    cat >"$paths"
    (
        # Starting from a copy saves reading every file again.
        index=$(git rev-parse --git-path index)
        [[ ! -e $index ]] || cp -p -- "$index" "$scratch.commit"
        export GIT_INDEX_FILE=$scratch.commit
        git read-tree --reset "$(last_tree)"
        git update-index --add --remove --replace -z --stdin <"$paths"
        [[ $(git write-tree) != "$(last_tree)" ]] || refuse NothingToCommit
        git commit -q --cleanup=whitespace -m "$3" >&2 || exit 98
    )
    git --literal-pathspecs reset -q --pathspec-from-file="$paths" --pathspec-file-nul
    git rev-parse HEAD
}
