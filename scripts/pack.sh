#!/usr/bin/env bash
# pack.sh BINARY FOLDER
#
# Writes the release archive and its checksum into the folder, and prints the archive's path.
set -euo pipefail
binary=$(realpath "$1")
mkdir -p "$2"
output=$(realpath "$2")
cd "$(dirname "$0")/.."

version=$("$binary" --version | cut -d ' ' -f 2)
name=berth-$version-$(uname -m)-$(uname -s | tr '[:upper:]' '[:lower:]')
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

mkdir -p "$stage/$name/licenses"
cp "$binary" "$stage/$name/berth"
shopt -s nullglob
cp -R ./*.md LICENSE* docs deploy "$stage/$name"
cp server/assets/vendor/{*.LICENSE,README.md} "$stage/$name/licenses"
chmod -R u=rwX,go=rX "$stage/$name"

tar -C "$stage" --owner 0 --group 0 --numeric-owner -cf - "$name" | gzip "-${GZIP_LEVEL:-9}" >"$output/$name.tar.gz"
(cd "$output" && sha256sum "$name.tar.gz" >"$name.tar.gz.sha256")
echo "$output/$name.tar.gz"
