#!/usr/bin/env bash
# Takes `stress`, or else the parts of end2end/bench/main.ts to run.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/provide.sh

provide_basics
provide_chromium
provide_node_tools
build_release

step "Installing the agents"
xargs "$BERTH_BINARY" adapters install <end2end/packages.txt

if [[ ${1:-} == stress ]]; then
    step "Simulating a million chats"
    BERTH_SEEDS=1000000 cargo test --locked --release -p berth-chat --test chat
fi

step "Measuring; leave the machine idle"
if [[ ${1:-} == stress ]]; then
    run=(--test --test-concurrency=1 end2end/stress/*.test.ts)
else
    run=(end2end/bench/main.ts "$@")
fi
# With loopback only, so that nothing that is measured can call out.
exec bwrap --dev-bind / / --unshare-net --die-with-parent node --no-warnings "${run[@]}"
