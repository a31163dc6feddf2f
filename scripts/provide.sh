# shellcheck shell=bash
# Sourced from the repository's root. Each provide_* function uses what the host has, installs what
# it lacks, or says what to install and exits. Downloads and builds are kept outside the checkout.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/berth
toolchain=$cache/toolchain
export PATH=$toolchain/bin:$PATH
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$cache/target}
export BERTH_PACKAGES_DIR=${BERTH_PACKAGES_DIR:-$cache/packages}

wasm=wasm32-unknown-unknown
oldest_rust=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
oldest_node=22.18
# conda-forge has the wasm32 library for only some releases.
conda_rust=1.96.0

has() { command -v "$1" >/dev/null; }
step() { printf '\n==> %s\n' "$*" >&2; }
at_least() { printf '%s\n' "$2" "$1" | sort -C -V; }

lack() {
    printf '\nBerth needs %s\nThen run this command again.\n' "$*" >&2
    exit 1
}

as_root() {
    if [[ $(id -u) == 0 ]]; then "$@"; else has sudo && sudo "$@"; fi
}

# Takes the package's name in Debian, in Fedora and in Arch.
system_install() {
    if has apt-get; then
        as_root apt-get update -qq &&
            as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$1"
    elif has dnf; then
        as_root dnf install -y "$2"
    else
        has pacman && as_root pacman -S --needed --noconfirm "$3"
    fi
}

conda_install() {
    local tool verb=create
    [[ -d $toolchain/conda-meta ]] && verb=install
    for tool in micromamba mamba conda; do
        has "$tool" || continue
        "$tool" "$verb" -y -q -p "$toolchain" --override-channels -c conda-forge "$@" && hash -r
        return
    done
    return 1
}

# Takes a command, then its package in Debian, Fedora, Arch and, if it is there, conda-forge.
provide_program() {
    has "$1" && return
    step "Installing $2"
    system_install "$2" "$3" "$4" || { [[ -n ${5:-} ]] && conda_install "$5"; } || true
    has "$1" || lack "the command \`$1\`. Have an administrator install the package $2."
}

rust_is_recent() {
    has cargo && at_least "$(rustc --version 2>/dev/null | cut -d ' ' -f 2)" "$oldest_rust"
}

rust_works() {
    rust_is_recent && [[ -d $(rustc --print target-libdir --target "$wasm") ]]
}

provide_rust() {
    rust_works && return
    step "Installing Rust with the $wasm target"
    if has rustup; then
        # The user's default toolchain stays as it is.
        if ! rust_is_recent && rustup toolchain install "$oldest_rust" --profile default --no-self-update; then
            export RUSTUP_TOOLCHAIN=$oldest_rust
        fi
        rustup target add "$wasm" && rust_works && return
        unset RUSTUP_TOOLCHAIN
    fi
    conda_install "rust=$conda_rust" "rust-std-$wasm=$conda_rust" && rust_works && return
    lack "Rust $oldest_rust or later with the $wasm target. Install rustup or micromamba."
}

provide_rust_linters() {
    cargo clippy --version &>/dev/null && cargo fmt --version &>/dev/null && return
    has rustup && rustup component add clippy rustfmt && return
    lack "clippy and rustfmt. Install them the way you installed Rust."
}

node_works() {
    has node && has npm && at_least "$(node --version | tr -d v)" "$oldest_node"
}

provide_node() {
    node_works && return
    step "Installing Node.js"
    conda_install nodejs=24 && node_works && return
    lack "Node.js $oldest_node or later, with npm, and Rust $oldest_rust or later. Install micromamba, which can fetch both, or Node.js and rustup."
}

# The program that Berth puts into containers is linked statically.
provide_static_libc() {
    [[ -f $(cc -print-file-name=libc.a) ]] && return
    step "Installing the static C library"
    system_install libc6-dev glibc-static glibc || true
    [[ -f $(cc -print-file-name=libc.a) ]] ||
        lack "libc.a. Have an administrator install the package libc6-dev or glibc-static."
}

# What it takes to build Berth and run an agent.
provide_basics() {
    provide_program cc build-essential gcc gcc c-compiler
    provide_program git git git git git
    # Elsewhere Berth itself explains that it cannot sandbox.
    if [[ $(uname) == Linux ]]; then
        provide_program bwrap bubblewrap bubblewrap bubblewrap bubblewrap
        provide_static_libc
    fi
    provide_node
    provide_rust
}

provide_chromium() {
    has chromium-browser || has google-chrome || provide_program chromium chromium chromium chromium
}

# The tests take both through the gateway, from the /usr that a sandbox sees.
provide_clients() {
    provide_program curl curl curl curl
    /usr/bin/python3 -m pip --version &>/dev/null || system_install python3-pip python3-pip python-pip ||
        lack "pip for /usr/bin/python3. Have an administrator install the package python3-pip."
}

provide_nginx() {
    PATH=$PATH:/usr/sbin
    provide_program nginx nginx-light nginx nginx nginx
}

# Debian keeps the server's programs off PATH.
find_postgres() {
    local folder
    for folder in /usr/lib/postgresql/*/bin; do
        [[ ! -x $folder/initdb ]] || PATH=$folder:$PATH
    done
    has initdb
}

provide_postgres() {
    find_postgres && return
    step "Installing PostgreSQL"
    system_install postgresql postgresql-server postgresql || conda_install postgresql || true
    find_postgres || lack "PostgreSQL's server. Have an administrator install the package postgresql."
}

# Takes a folder, and then the packages to have in it and nothing else.
conda_create() {
    local prefix=$1 tool
    shift
    for tool in micromamba mamba conda; do
        has "$tool" || continue
        rm -rf "$prefix"
        "$tool" create -y -q -p "$prefix" --override-channels -c conda-forge "$@" >&2
        return
    done
    lack "micromamba, to fetch $* from conda-forge."
}

# The forge that the tests run, and Git LFS to fill it.
provide_gitea() {
    [[ -x $cache/forge/bin/gitea && -x $cache/forge/bin/git-lfs ]] && return
    step "Fetching Gitea"
    conda_create "$cache/forge" gitea=1.25 git-lfs
}

# Real toolchains and wheels, which the tests serve on loopback as a channel and an index.
provide_channel() {
    local channel=$cache/channel tools="git-lfs nodejs=20 python=3.13 uv go=1.24 rust=1.90 openjdk=17" tool
    [[ -f $channel/complete && $(<"$channel/complete") == "$tools" ]] && return
    step "Fetching toolchains for the tests"
    rm -rf "$channel"
    for tool in $tools; do
        CONDA_PKGS_DIRS=$channel/packages conda_create "$channel/unused" --download-only "$tool"
    done
    mkdir "$channel/records"
    find "$channel/packages" -name repodata_record.json -exec mv --backup=numbered -t "$channel/records" {} +
    find "$channel/packages" -type f \( -name '*.conda' -o -name '*.tar.bz2' \) -exec mv -t "$channel" {} +
    rm -rf "$channel/packages"
    provide_program pip3 python3-pip python3-pip python-pip pip
    pip3 download -q --only-binary :all: --python-version 3.13 -d "$channel/wheels" pip pytest six
    echo "$tools" >"$channel/complete"
}

# Playwright, Biome and TypeScript.
provide_node_tools() {
    local installed=end2end/node_modules/.installed-lock.json
    cmp -s end2end/package-lock.json "$installed" && return
    step "Installing the test tools"
    (cd end2end && npm ci --include=dev --ignore-scripts --no-audit --no-fund)
    cp end2end/package-lock.json "$installed"
}

build_release() {
    step "Building Berth (the first build takes 20 minutes on two cores)"
    cargo build --locked --release
    export BERTH_BINARY=$CARGO_TARGET_DIR/release/berth
}
