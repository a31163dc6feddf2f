#!/usr/bin/env bash
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/provide.sh

provide_basics
provide_chromium
provide_node_tools

step "Building Berth and its tests"
# In one go, so that both get the same features and no dependency is compiled twice.
cargo build --locked --workspace --bins --tests
export BERTH_BINARY=$CARGO_TARGET_DIR/debug/berth

step "Installing the agents"
"$BERTH_BINARY" adapters install
xargs "$BERTH_BINARY" adapters install <end2end/packages.txt

step "Rust tests"
cargo test --locked --workspace

step "Browser tests"
npm --prefix end2end test
