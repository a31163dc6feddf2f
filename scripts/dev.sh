#!/usr/bin/env bash
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/provide.sh

[[ $(uname) == Linux ]] || lack "Linux for its sandbox. Use a Linux host or virtual machine."
provide_basics

build=(cargo build --workspace --bins)
step "Building Berth for debugging"
"${build[@]}"
export BERTH_BINARY=$CARGO_TARGET_DIR/debug/berth

step "Installing the agents' adapters"
"$BERTH_BINARY" adapters install

step "Starting the demo"
exec node end2end/demo.ts "${build[@]}"
