#!/usr/bin/env bash
# Runs the workspace scenarios on the given back ends, or on all three.
set -euo pipefail
cd "$(dirname "$0")/../.."
source scripts/provide.sh

provide_basics
scenarios=$(cargo test --locked --workspace --test sandbox --no-run --message-format json-render-diagnostics |
    sed -n 's|.*"executable":"\([^"]*/sandbox-[^"]*\)".*|\1|p')

[[ $# -gt 0 ]] || set -- docker podman kubernetes
for backend in "$@"; do
    step "Workspace scenarios on $backend"
    # They mostly wait for containers, so more run at once than there may be cores.
    scripts/backends/with.sh "$backend" "$scenarios" --include-ignored --skip bubblewrap:: --test-threads 4
done
