#!/usr/bin/env bash
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/provide.sh

provide_basics
build_release

step "Packing"
scripts/pack.sh "$BERTH_BINARY" dist
echo '*' >dist/.gitignore
