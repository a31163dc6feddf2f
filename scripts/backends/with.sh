#!/usr/bin/env bash
# Runs a command with a real back end of its own, and the BERTH_* variables that choose it:
#
#   scripts/backends/with.sh docker|podman|kubernetes COMMAND...
#
# The command runs in an enclosure that has no network but loopback, so build and install first.
# It needs root on Debian, and keeps only its downloads and the image, in the cache.
set -euo pipefail

if [[ $# -lt 2 || ! $1 =~ ^(docker|podman|kubernetes)$ ]]; then
    echo "Usage: $0 docker|podman|kubernetes COMMAND..." >&2
    exit 2
fi
backend=$1
shift
caller=$PWD
cd "$(dirname "$0")/../.."
source scripts/provide.sh
source scripts/backends/provide.sh

[[ $(id -u) == 0 ]] || lack "root to run a container engine for its tests."
has apt-get || lack "Debian, whose packages hold the container engines for its tests."

mkdir -p "$backends"
{
    flock 9
    provide_engines
    provide_image
    [[ $backend != kubernetes ]] || provide_kubernetes
} 9>"$backends/lock"

exec scripts/backends/enclose.sh "$backends" scripts/backends/start.sh "$backend" "$caller" "$@"
