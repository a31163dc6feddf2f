# Pull and push. The network is used from a scratch repository that shares only the user's objects,
# so no hook, helper, proxy or URL rewrite of theirs applies.

# Prints the branch, its remote, the branch there and the remote's address.
destination() {
    local branch remote theirs url
    branch=$(git symbolic-ref -q HEAD) || refuse DetachedHead
    branch=${branch#refs/heads/}
    remote=$(git config "branch.$branch.remote") || remote=.
    theirs=$(git config "branch.$branch.merge") || theirs=refs/heads/$branch
    if [[ $remote == . ]]; then
        theirs=refs/heads/$branch remote=origin
        git config remote.origin.url >/dev/null || remote=$(git remote | sed -n 1p)
    fi
    url=$(git config "remote.$remote.url") || refuse NoRemote
    if [[ $1 == push ]]; then
        has_commits || refuse NoCommits
        url=$(git config "remote.$remote.pushurl" || printf %s "$url")
        # A branch that was started from origin/main must not land on main.
        theirs=refs/heads/$branch
    fi
    printf '%s\0' "$branch" "$remote" "${theirs#refs/heads/}" "$url"
}

prepare_relay() {
    local shallow
    objects=$(git rev-parse --path-format=absolute --git-path objects)
    shallow=$(git rev-parse --git-path shallow)
    git init -q --bare --template= --object-format="$(git rev-parse --show-object-format)" "$scratch.relay"
    if [[ -f $shallow ]]; then cp -- "$shallow" "$scratch.relay/shallow"; fi
}

# Loopback goes through the gateway too, since the address means the server's.
relay() {
    no_proxy= NO_PROXY= GIT_ALLOW_PROTOCOL=http:https GIT_CONFIG_GLOBAL=/dev/null \
        GIT_DIR=$scratch.relay GIT_OBJECT_DIRECTORY=$objects git "$@"
}

fetch() {
    local remote=$2 theirs=$3 url=$4 commit
    prepare_relay
    # What is here already need not be sent.
    git for-each-ref --format='create %(refname) %(objectname)' refs/heads refs/remotes | relay update-ref --stdin
    relay fetch -q --no-tags --no-recurse-submodules -- "$url" "+refs/heads/$theirs:refs/fetched"
    commit=$(relay rev-parse refs/fetched)
    git update-ref -m pull "refs/remotes/$remote/$theirs" "$commit"
    echo "$commit"
}

push() {
    local branch=$1 remote=$2 theirs=$3 url=$4 commit
    commit=$(git rev-parse --verify "refs/heads/$branch")
    prepare_relay
    relay push --porcelain -- "$url" "$commit:refs/heads/$theirs" >&2
    git update-ref -m push "refs/remotes/$remote/$theirs" "$commit"
    git config "branch.$branch.remote" "$remote"
    git config "branch.$branch.merge" "refs/heads/$theirs"
}

# The merge is worked out in memory, and the files only ever move forward to a finished commit.
integrate() {
    local branch=$1 commit=$2 outcome=FastForwarded tree filter value
    identify "$3" "$4"
    require_no_operation
    [[ $(git symbolic-ref -q HEAD) == "refs/heads/$branch" ]] || refuse DetachedHead
    if has_commits; then
        if git merge-base --is-ancestor "$commit" HEAD; then echo UpToDate; return; fi
        if ! git merge-base --is-ancestor HEAD "$commit"; then
            git merge-tree --write-tree -z --name-only --no-messages HEAD "$commit" >"$scratch.merge" ||
                { (($? == 1)) && cat "$scratch.merge" && exit 98; exit 1; }
            IFS= read -rd '' tree <"$scratch.merge"
            commit=$(git commit-tree -p HEAD -p "$commit" -m "$5" "$tree")
            outcome=Merged
        fi
    fi
    if ((${#filters[@]})); then
        git diff-tree -r -z --name-only "$(last_tree)" "$commit" >"$scratch.incoming"
        GIT_INDEX_FILE=$scratch.next git read-tree "$commit"
        GIT_INDEX_FILE=$scratch.next git check-attr --cached -z --stdin filter <"$scratch.incoming" >"$scratch.filters"
        while IFS= read -rd '' _ && IFS= read -rd '' _ && IFS= read -rd '' value; do
            for filter in "${filters[@]}"; do [[ $value != "$filter" ]] || refuse NeedsFilter; done
        done <"$scratch.filters"
    fi
    configure "branch.$branch.mergeOptions" ''
    git merge -q --ff-only --no-stat --no-autostash --no-verify-signatures --no-overwrite-ignore "$commit" >&2
    echo "$outcome"
}
