#!/usr/bin/env bash
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/provide.sh

can_enclose() { [[ $(id -u) == 0 ]] && has apt-get && grep -q ':memory:' /proc/self/cgroup; }

provide_basics
provide_chromium
provide_clients
provide_nginx
provide_postgres
provide_gitea
provide_channel
provide_program openssl openssl openssl openssl
provide_node_tools

step "Building Berth and its tests"
# In one go, so that both get the same features and no dependency is compiled twice.
cargo build --locked --workspace --bins --tests
export BERTH_BINARY=$CARGO_TARGET_DIR/debug/berth

step "Installing the agents"
"$BERTH_BINARY" adapters install
xargs "$BERTH_BINARY" adapters install <end2end/packages.txt
mise=$(sed -n 's/^const MISE_VERSION.*"\(.*\)";/\1/p' server/engine/src/tools.rs)
"$BERTH_BINARY" adapters install "@jdxcode/mise-linux-$(node -p process.arch)@$mise"

step "Rust tests"
cargo test --locked --workspace

step "The engine's tests on PostgreSQL"
scripts/with-postgres.sh cargo test --locked --workspace --test engine

step "Browser tests"
npm --prefix end2end test

if can_enclose; then
    scripts/test-backends.sh
elif [[ -n ${CI:-} ]]; then
    lack "root on Debian with cgroup v1, to test the Docker and Kubernetes back ends."
else
    step "NOT TESTED: the Docker and Kubernetes back ends, which need root on Debian with cgroup v1"
fi
