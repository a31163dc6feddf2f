#!/usr/bin/env bash
# Runs in the enclosure. Builds deploy/workspace on the given base, the pods' pause image, and
# an image for another CPU.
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

# Its bash has the ELF header of a program for IBM Z. A node lists no image that admits to another
# CPU, so the cluster gets one that does not.
foreign=$(mktemp -d)
install -D /usr/bin/catatonit "$foreign/bin/bash"
printf '\26\0' | dd of="$foreign/bin/bash" bs=1 seek=18 conv=notrunc status=none
tar -C "$foreign" -c bin | podman import --quiet --arch s390x - localhost/other-cpu:test
podman save --quiet --output "$ENCLOSURE_CACHE/other-cpu.tar" localhost/other-cpu:test
tar -C "$foreign" -c bin | podman import --quiet - localhost/other-cpu:test
podman save --quiet --output "$ENCLOSURE_CACHE/other-cpu-unlabelled.tar" localhost/other-cpu:test
rm -r "$foreign"
