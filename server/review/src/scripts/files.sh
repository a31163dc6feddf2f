# The file browser. Each function moves into a folder before it checks where that is, so a link
# that is swapped afterwards changes nothing.

move_into() {
    [[ -e $1 ]] || refuse NotFound
    [[ $(realpath -- "$1")/ == /workspace/* ]] || refuse OutsideWorkspace
    [[ -d $1 ]] || refuse NotAFolder
    [[ -r $1 && -x $1 ]] || refuse PermissionDenied
    cd -P -- "$1"
    [[ $PWD/ == /workspace/* ]] || refuse OutsideWorkspace
}

# Sets `name` to the last part, without following it.
move_beside() { move_into "${1%/*}/"; name=./${1##*/}; }

move_beside_file() {
    local real
    IFS= read -rd '' real < <(realpath -mz -- "$1") || refuse NotFound
    [[ $real/ == /workspace/* ]] || refuse OutsideWorkspace
    [[ -e $real ]] || refuse NotFound
    [[ -f $real ]] || refuse NotAFile
    move_beside "$real"
    [[ -r $name ]] || refuse PermissionDenied
}

require_writable() { [[ -w . ]] || refuse PermissionDenied; }
is_taken() { [[ -e $1 || -L $1 ]]; }
contents() { dd if="$name" iflag=nofollow,nonblock,count_bytes count="$1" bs=64K status=none; }

list() { move_into "$1"; find . -mindepth 1 -maxdepth 1 -printf '%y %s %P\0'; }

# Prints the size, NUL, and the file's start.
read_file() { move_beside_file "$1"; stat --printf '%s\0' "$name"; contents "$2"; }

# Exits with 98 unless the file still has the given SHA-256.
save() {
    move_beside_file "$1"
    require_writable
    [[ -w $name ]] || refuse PermissionDenied
    exec 9<. && flock 9
    trap 'rm -f ".berth-$mark"' EXIT
    cat >".berth-$mark"
    chmod --reference="$name" ".berth-$mark"
    [[ $(contents "$3" | sha256sum) == "$2 "* ]] || exit 98
    mv -fT ".berth-$mark" "$name"
}

require_room() {
    is_taken "$1" || return 0
    [[ $2 == Allow ]] || refuse AlreadyExists
    [[ -L $1 || ! -d $1 ]] || refuse NotAFile
}

place() {
    require_room "$2" "$3"
    if [[ $3 == Allow ]]; then mv -fT "$1" "$2"; return; fi
    # Whether a skipped move counts as a failure depends on the version of mv.
    mv -nT "$1" "$2" || is_taken "$2"
    ! is_taken "$1" || refuse AlreadyExists
}

check_upload() { move_beside "$1"; require_writable; require_room "$name" "$2"; }

# The upload gathers in a file with no name, which goes when the container does.
enter_upload() { exec 8>"$HOME/.berth-$mark" 7<"$HOME/.berth-$mark" && rm "$HOME/.berth-$mark"; }
append_upload() { cat >&8; }

finish_upload() {
    check_upload "$@"
    trap 'rm -f ".berth-$mark"' EXIT
    cat <&7 >".berth-$mark"
    [[ -L $name || ! -f $name ]] || chmod --reference="$name" ".berth-$mark"
    place ".berth-$mark" "$name" "$2"
}

rename() {
    local start=$PWD source
    move_beside "$1"
    is_taken "$name" || refuse NotFound
    require_writable
    exec 8<.
    source=/proc/self/fd/8/$name
    cd "$start"
    check_upload "$2" "$3"
    place "$source" "$name" "$3"
}

new_folder() { check_upload "$1" Refuse; mkdir "$name"; }

delete() {
    move_beside "$1"
    is_taken "$name" || refuse NotFound
    require_writable
    rm -rf --one-file-system "$name"
}

# The shell ends with the file, so that one that shrank cannot be filled up with an answer.
enter_download() { (set -e; move_beside_file "$1"; contents "$2"); exit; }
