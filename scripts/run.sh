#!/usr/bin/env bash
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/provide.sh

provide_basics
build_release

step "Installing the agents' adapters"
"$BERTH_BINARY" adapters install || echo "Berth will try again when an agent is first needed." >&2

step "Starting Berth. Its command line is $BERTH_BINARY"
exec "$BERTH_BINARY" serve "$@"
