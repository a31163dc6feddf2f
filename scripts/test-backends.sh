#!/usr/bin/env bash
# Runs the workspace crate's suite and the browser scenario on Docker and on Kubernetes, or on the
# back ends given. `make test` has built and installed what they need.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/provide.sh

suite=$(cargo test --locked --workspace --test sandbox --no-run --message-format json-render-diagnostics |
    sed -n 's|.*"executable":"\([^"]*/sandbox-[^"]*\)".*|\1|p')

[[ $# -gt 0 ]] || set -- docker kubernetes
for backend in "$@"; do
    step "Workspaces on $backend"
    # In one enclosure, since a cluster is slow to start.
    # shellcheck disable=SC2016
    scripts/backends/with.sh "$backend" sh -ec '
        "$0" --include-ignored --skip bubblewrap:: --test-threads 4
        npm --prefix end2end test -- specs/scenario.spec.ts --output "test-results/$1"' "$suite" "$backend"
done
