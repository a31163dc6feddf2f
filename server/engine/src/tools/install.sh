# shellcheck shell=sh
# Installs tools, and then points the link sets/SET at a folder that has their programs.
# Arguments: TOOLS SET VERSION PROJECT_NAME, and for each tool what to ask mise for until one works.
set -eu
exec 2>&1
tools=$1 set=$2 version=$3 name=$4
shift 4

# Nothing that an agent has written may decide what is installed.
export HOME=/tmp/home NPM_CONFIG_PREFIX=/tmp/home MISE_NO_CONFIG=1 MISE_YES=1 NO_COLOR=1
export MISE_DATA_DIR="$tools/mise" MISE_CACHE_DIR="$tools/cache" MISE_USE_VERSIONS_HOST=0
export MISE_RUSTUP_HOME="$tools/rustup" MISE_CARGO_HOME="$tools/cargo"
# mise's own installer refuses a registry that gives no dates, as mirrors often do not.
export MISE_NPM_PACKAGE_MANAGER=npm

folder=$tools/sets/$version
rm -rf "$folder"
mkdir -p "$HOME" "$folder" "$tools/names"

add_programs() {
    prefix=$("$BERTH_MISE" where "$1")
    variables=$("$BERTH_MISE" env --shell bash "$1" | grep -Ev '^export (PATH|CARGO_HOME)=' || :)
    # conda-forge's Go would call a C compiler that it does not bring. Go's own build takes the system's, if there is one.
    # shellcheck disable=SC2016
    case $1 in
        conda:go@*) variables='export CC="${CC:-cc}" CXX="${CXX:-c++}"; command -v ${CC%% *} >/dev/null || export CGO_ENABLED=0' ;;
    esac
    for programs in $("$BERTH_MISE" bin-paths "$1"); do
        for program in "$programs"/*; do
            command=${program##*/}
            if [ ! -x "$program" ] || [ ! -f "$program" ] || [ -e "$folder/$command" ]; then continue; fi
            # mise wraps a conda program in its package's environment. That would give Maven a JDK
            # other than the project's, and make uv take the package for the project's Python.
            case $1 in
                conda:maven@* | conda:gradle@*) program=$prefix/bin/$command ;;
                conda:*) [ -d "$prefix/etc/conda/activate.d" ] || program=$prefix/bin/$command ;;
            esac
            # shellcheck disable=SC2016 # They are expanded when the program runs.
            printf '#!/bin/sh\n%s\nPATH=$PATH:%s/bin\nexec %s "$@"\n' "$variables" "$prefix" "$program" >"$folder/$command"
            chmod +x "$folder/$command"
        done
    done
}

for sources in "$@"; do
    installed=
    for source in $sources; do
        echo "Installing $source"
        if "$BERTH_MISE" install --quiet "$source"; then
            installed=$source
            break
        fi
    done
    if [ -n "$installed" ]; then add_programs "$installed"; else missing="${missing:-} $source"; fi
done

# The others work meanwhile. Under another name, so that the next set-up tries again.
if [ -n "${missing:-}" ]; then
    version=$version.partial
    rm -rf "$tools/sets/$version"
    mv "$folder" "$tools/sets/$version"
fi

old=$(readlink "$tools/sets/$set" || :)
ln -sfn "$version" "$tools/sets/$set.new"
mv -T "$tools/sets/$set.new" "$tools/sets/$set"
[ -z "$name" ] || ln -sfn "../sets/$set" "$tools/names/$name"
[ "$old" = "$version" ] || rm -rf "$tools/sets/${old:-none}"
rm -rf "$MISE_DATA_DIR/conda-packages" "$MISE_DATA_DIR/downloads"
[ -z "${missing:-}" ] || { echo "Could not install:$missing"; exit 1; }
