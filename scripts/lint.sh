#!/usr/bin/env bash
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/provide.sh

provide_basics
provide_rust_linters
provide_program shellcheck shellcheck ShellCheck shellcheck shellcheck
provide_node_tools

step "rustfmt"
cargo fmt --all --check

step "ShellCheck"
git ls-files -z '*.sh' .ci/run | xargs -0 shellcheck --external-sources

step "Biome and TypeScript"
npm --prefix end2end run --silent lint

step "Clippy"
cargo clippy --locked --workspace --all-targets -- -D warnings
cargo clippy --locked -p berth-frontend --target "$wasm" -- -D warnings
