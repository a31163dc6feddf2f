#!/usr/bin/env bash
# enclose.sh CACHE COMMAND...
#
# Runs the command with mounts, network, processes and cgroups of its own, so that the daemons it
# starts change nothing on the host and end with it. It finds an empty folder in $ENCLOSURE.
set -euo pipefail
export ENCLOSURE_CACHE=$1
cgroups=/sys/fs/cgroup
controllers=(cpu cpuacct cpuset memory devices freezer blkio pids)

clean_up() {
    trap '' INT TERM
    # The first process of the enclosure takes all others along.
    [[ -z $child ]] || { kill -KILL "$child" && wait "$child"; } 2>/dev/null || true
    for _ in {1..100}; do
        for group in "${groups[@]}"; do
            [[ ! -d $group ]] || find "$group" -depth -type d -delete 2>/dev/null || { sleep 0.1 && continue 2; }
        done
        break
    done
    rm -rf "$ENCLOSURE"
}

enter() {
    local controller group file
    for controller in "${controllers[@]}"; do
        grep -q ":$controller:" /proc/self/cgroup && continue
        echo "The enclosure needs cgroup v1, with a hierarchy of its own for $controller." >&2
        exit 1
    done
    # Short, since it holds sockets.
    ENCLOSURE=$(mktemp -d /var/tmp/berth.XXXXXX)
    export ENCLOSURE
    groups=() child=
    trap clean_up EXIT
    trap 'exit 130' INT TERM

    for controller in "${controllers[@]}" systemd unified; do
        group=$(sed -En "s/^[0-9]+:(name=)?${controller/unified/}://p" /proc/self/cgroup)
        [[ -n $group ]] || continue
        group=$cgroups/$controller${group%/}/enclosure-$$
        mkdir "$group"
        groups+=("$group")
        for file in cpuset.cpus cpuset.mems; do
            [[ ! -e $group/$file ]] || cat "$group/../$file" >"$group/$file"
        done
    done
    (
        for group in "${groups[@]}"; do echo 0 >"$group/cgroup.procs"; done
        exec setpriv --pdeathsig KILL unshare --mount --net --cgroup --uts --ipc --pid --fork --mount-proc --kill-child "$0" "$@"
    ) <&0 &
    child=$!
    local status=0
    wait "$child" || status=$?
    child=
    exit "$status"
}

overlay() {
    local layer=$ENCLOSURE/overlay$1
    mkdir -p "$layer"/{upper,work}
    mount -t overlay overlay -o "lowerdir=$1${2:+:$2},upperdir=$layer/upper,workdir=$layer/work" "$1"
}

furnish() {
    local controller folder
    mount -t sysfs sysfs /sys
    for folder in $cgroups /run /dev/shm; do mount -t tmpfs tmpfs "$folder"; done
    mkdir $cgroups/{systemd,unified}
    for controller in "${controllers[@]}"; do
        mkdir "$cgroups/$controller"
        mount -t cgroup -o "$controller" cgroup "$cgroups/$controller"
    done
    mount -t cgroup -o none,name=systemd cgroup $cgroups/systemd
    mount -t cgroup2 cgroup2 $cgroups/unified

    overlay /etc "$ENCLOSURE_CACHE/debian/etc"
    overlay /usr "$ENCLOSURE_CACHE/debian/usr"
    overlay /opt
    # Not overlays, since the engines put their own on top.
    for folder in /var/lib /var/log; do
        mkdir -p "$ENCLOSURE$folder"
        mount --bind "$ENCLOSURE$folder" "$folder"
    done

    # The daemons would set the host's sysctls. Those of the network are the enclosure's own.
    mount --bind /proc/sys/net /proc/sys/net
    mount --rbind /proc/sys /proc/sys
    mount -o remount,bind,ro /proc/sys
    mount --make-rshared /
    ip link set lo up
    # Chromium drops its connections whenever an address appears, as an IPv6 one would on each pod's link.
    [[ ! -d /proc/sys/net/ipv6 ]] || echo 1 >/proc/sys/net/ipv6/conf/default/disable_ipv6
    hostname enclosure
}

[[ $$ == 1 ]] || enter "$@"
shift
furnish
# This shell stays, to reap orphans.
"$@" || exit
