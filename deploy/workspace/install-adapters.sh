#!/bin/sh
# Installs each npm package where the server would mount its own copy.
set -eu

packages=/opt/berth/packages
mkdir -p "$packages"
for adapter in "$@"; do
    folder=$(mktemp -d)
    cd "$folder"
    npm install --prefix . --cache /tmp/npm-cache --ignore-scripts --no-audit --no-fund --update-notifier=false "$adapter"
    name=$(node -p 'Object.keys(require("./package.json").dependencies)[0]')
    version=$(node -p "require('./node_modules/$name/package.json').version")
    # It names the registry of the machine that built the image.
    rm -f package-lock.json node_modules/.package-lock.json
    chmod -R a+rX .
    cd /
    mv "$folder" "$packages/$(echo "$name" | tr / +)@$version"
done
# Podman copies what an image has in /tmp into every container.
rm -rf /tmp/npm-cache /tmp/node-compile-cache
