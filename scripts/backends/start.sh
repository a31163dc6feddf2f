#!/usr/bin/env bash
# start.sh BACKEND DIRECTORY COMMAND...
#
# Runs in the enclosure. Starts the back end, then runs the command in the directory.
set -euo pipefail
backend=$1 directory=$2
shift 2
repository=$PWD
cd "$ENCLOSURE"
# Nothing here may reach an engine or cluster of the user's.
unset DOCKER_HOST DOCKER_CONTEXT CONTAINER_HOST CONTAINER_CONNECTION KUBERNETES_SERVICE_HOST
unset {http,https,all}_proxy {HTTP,HTTPS,ALL}_PROXY
export KUBECONFIG=$ENCLOSURE/admin.kubeconfig

daemon() { "$@" </dev/null &>"${1##*/}.log" & }

until_it_works() {
    local deadline=$((SECONDS + 180))
    until "$@" &>attempt.log; do
        if ((SECONDS > deadline)); then
            tail -n 15 ./*.log >&2
            echo "The back end did not start: \`$*\` keeps failing." >&2
            exit 1
        fi
        sleep 0.5
    done
}

socket=unix://$ENCLOSURE/engine.sock
case $backend in
docker)
    echo '{}' >daemon.json
    daemon /usr/sbin/dockerd --host "$socket" --config-file daemon.json \
        --iptables=false --bridge=none --ip-forward=false --ip-masq=false
    docker=(/usr/bin/docker --config "$ENCLOSURE/docker" --host "$socket")
    until_it_works "${docker[@]}" version
    for image in workspace other-cpu; do
        "${docker[@]}" load --quiet --input "$ENCLOSURE_CACHE/$image.tar" >/dev/null
    done
    export BERTH_BACKEND=docker BERTH_DOCKER_HOST=$socket
    ;;
podman)
    for image in workspace other-cpu; do
        podman load --quiet --input "$ENCLOSURE_CACHE/$image.tar" >/dev/null
    done
    daemon podman system service --time 0 "$socket"
    until_it_works test -S engine.sock
    export BERTH_BACKEND=docker BERTH_DOCKER_HOST=$socket
    ;;
kubernetes)
    # shellcheck source=scripts/backends/cluster.sh
    source "$repository/scripts/backends/cluster.sh"
    start_cluster
    install_berth "$repository/deploy/kubernetes"
    export BERTH_BACKEND=kubernetes BERTH_KUBERNETES_NAMESPACE=berth-workspaces
    export BERTH_STORAGE_CLASS=test BERTH_VOLUME_SIZE=1Gi
    ;;
esac
export BERTH_WORKSPACE_IMAGE=localhost/berth-workspace:test

cd "$directory"
"$@"
