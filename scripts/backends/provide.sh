# shellcheck shell=bash
# Sourced after scripts/provide.sh. Puts into the cache what the back ends' tests need.

backends=${cache:?}/backends
# No more than the tests use, since installing is what takes the time.
image_packages="ca-certificates curl git procps"

# Unpacked, not installed, so that the host gains no service. The enclosure lays them under /usr.
provide_engines() {
    local install=(apt-get install -y -qq --no-install-recommends
        catatonit containerd containernetworking-plugins crun docker.io iproute2 podman runc)
    local root=$backends/debian missing package folder
    "${install[@]}" --simulate &>/dev/null || apt-get update -qq
    missing=$("${install[@]}" --simulate | awk '$1 == "Inst" { print $2 }' | sort)
    [[ -f $root/packages && -z $(comm -13 "$root/packages" - <<<"$missing") ]] && return

    step "Fetching Docker, Podman and containerd"
    apt-get update -qq
    rm -rf "$root"
    mkdir -p "$root"/{archives/partial,etc,usr/{bin,lib,sbin}}
    for folder in bin lib sbin; do ln -s "usr/$folder" "$root/$folder"; done
    "${install[@]}" --download-only -o Dir::Cache::archives="$root/archives" -o APT::Sandbox::User=root >&2
    while read -r package; do
        dpkg-deb --fsys-tarfile "$package" | tar -x --keep-directory-symlink -C "$root"
    done < <(find "$root/archives" -name '*.deb')
    rm -r "$root/archives"
    echo "$missing" >"$root/packages"
}

provide_kubernetes() {
    [[ -f $backends/kubernetes/complete ]] && return
    step "Fetching Kubernetes"
    conda_create "$backends/kubernetes" kubernetes-{server,node,client}=1.34 etcd
    touch "$backends/kubernetes/complete"
}

# Debian with Node.js, in place of the base image from a registry.
provide_base() {
    local base=$1 extra=$backends/base-extra program
    [[ -f $base ]] && return
    provide_program mmdebstrap mmdebstrap mmdebstrap mmdebstrap
    step "Making a base image"
    rm -rf "$backends"/base-*
    conda_create "$extra/opt/node" nodejs=24
    rm -rf "$extra"/opt/node/{conda-meta,include,share}
    mkdir -p "$extra/usr/local/bin" "$extra/opt/sample/package"
    for program in node npm npx; do ln -s "/opt/node/bin/$program" "$extra/usr/local/bin/"; done
    # Stands for a baseline adapter, so that the build needs no network.
    echo '{ "name": "@berth/sample", "version": "1.0.0" }' >"$extra/opt/sample/package/package.json"
    tar -C "$extra/opt/sample" -czf "$extra/opt/sample.tgz" package
    chmod -R a+rX "$extra"
    # In a mount namespace, so that an interruption leaves no mount behind.
    unshare --mount mmdebstrap --quiet --variant=essential --format=tar --include="$image_packages" bookworm "$base.part"
    tar -C "$extra" -rf "$base.part" ./opt/{node,sample.tgz} ./usr/local/bin/{node,npm,npx}
    rm -r "$extra"
    mv "$base.part" "$base"
}

provide_image() {
    local base sources
    base=$backends/base-$({ declare -f provide_base && echo "$image_packages"; } | cksum | cut -d ' ' -f 1).tar
    sources=$(echo "$base" && cksum deploy/workspace/* scripts/backends/build-image.sh)
    [[ -f $backends/image-sources && $(<"$backends/image-sources") == "$sources" ]] && return
    provide_base "$base"
    step "Building the workspace image"
    rm -f "$backends"/{image-sources,{workspace,pause,other-cpu,other-cpu-unlabelled}.tar}
    scripts/backends/enclose.sh "$backends" scripts/backends/build-image.sh "$base" "$image_packages" >&2
    echo "$sources" >"$backends/image-sources"
}
