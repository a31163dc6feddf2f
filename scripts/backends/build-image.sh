#!/usr/bin/env bash
# Runs in the enclosure. Builds deploy/workspace on the given base, and the pods' pause image.
set -euo pipefail
base=$1 packages=$2

# Node from conda would look for OpenSSL's settings where it was installed.
podman import --quiet --change 'ENV OPENSSL_CONF=/dev/null' --change 'ENV PATH=/usr/local/bin:/usr/bin:/bin' "$base" localhost/base:test
podman build --quiet --pull-never --network none --layers=false --tag localhost/berth-workspace:test \
    --build-arg BASE=localhost/base:test --build-arg PACKAGES="$packages" \
    --build-arg ADAPTERS=/opt/sample.tgz deploy/workspace
podman save --quiet --output "$ENCLOSURE_CACHE/workspace.tar" localhost/berth-workspace:test

tar -C /usr/bin -ch catatonit | podman import --quiet --change 'ENTRYPOINT ["/catatonit","-P"]' - localhost/pause:test
podman save --quiet --output "$ENCLOSURE_CACHE/pause.tar" localhost/pause:test
