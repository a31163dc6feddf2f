# shellcheck shell=bash
# Sourced by start.sh. A real Kubernetes with one node, whose kubelet trusts everyone: for tests only.

PATH=$ENCLOSURE_CACHE/kubernetes/bin:$PATH
export KUBECACHEDIR=$ENCLOSURE/kubectl
node_address=10.99.0.1
# Each bot of a run uses one up.
volumes=100

write_kubeconfig() {
    cat >"$1" <<END
apiVersion: v1
kind: Config
current-context: test
contexts: [{ name: test, context: { cluster: test, user: test } }]
users: [{ name: test, user: { token: "$2" } }]
clusters:
  - name: test
    cluster: { server: "https://127.0.0.1:6443", certificate-authority: "$ENCLOSURE/certificates/apiserver.crt" }
END
}

configure_node() {
    local setting file
    # The kubelet insists on these values, so it is shown files in place of the host's sysctls.
    for setting in vm/overcommit_memory=1 kernel/panic=10 kernel/panic_on_oops=1; do
        file=$(mktemp -p .)
        echo "${setting#*=}" >"$file"
        mount --bind "$file" "/proc/sys/${setting%=*}"
    done
    ip link add node0 type veth peer name node1
    ip address add $node_address/24 dev node0
    ip link set node0 up
    ip link set node1 up

    mkdir cni
    cat >cni/pods.conflist <<END
{ "cniVersion": "0.4.0", "name": "pods",
  "plugins": [{ "type": "bridge", "isGateway": true, "ipam": { "type": "host-local", "subnet": "10.98.0.0/24" } }] }
END
    cat >containerd.toml <<END
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/pause:test"
restrict_oom_score_adj = true
cni.bin_dir = "/usr/lib/cni"
cni.conf_dir = "$ENCLOSURE/cni"
END
    cat >kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
failCgroupV1: false
failSwapOn: false
protectKernelDefaults: true
oomScoreAdj: 0
makeIPTablesUtilChains: false
resolvConf: ""
imageGCHighThresholdPercent: 100
evictionHard: { memory.available: 100Mi }
authorization: { mode: AlwaysAllow }
authentication: { anonymous: { enabled: true }, webhook: { enabled: false } }
volumePluginDir: /run/volume-plugins
END
}

start_cluster() {
    local token image
    configure_node
    openssl genrsa -out accounts.key 2048 2>/dev/null
    token=$(openssl rand -hex 16)
    echo "$token,admin,1,system:masters" >tokens
    write_kubeconfig "$KUBECONFIG" "$token"

    daemon containerd --config containerd.toml
    daemon etcd --data-dir etcd
    daemon kube-apiserver --etcd-servers http://127.0.0.1:2379 --cert-dir certificates \
        --advertise-address $node_address --bind-address 127.0.0.1 --service-cluster-ip-range 10.97.0.0/24 \
        --token-auth-file tokens --authorization-mode RBAC --kubelet-preferred-address-types InternalIP \
        --service-account-issuer https://cluster.test --service-account-key-file accounts.key \
        --service-account-signing-key-file accounts.key
    for image in pause workspace other-cpu-unlabelled; do
        until_it_works ctr --namespace k8s.io images import "$ENCLOSURE_CACHE/$image.tar"
    done
    until_it_works kubectl get --raw /readyz

    local common=(--kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0)
    daemon kube-scheduler "${common[@]}"
    # No controller for Deployments: the command under test is the server.
    daemon kube-controller-manager "${common[@]}" \
        --controllers serviceaccount,nodelifecycle,persistentvolume-binder,pvc-protection,pv-protection
    daemon kubelet --config kubelet.yaml --kubeconfig "$KUBECONFIG" --node-ip $node_address
}

# Folders that everyone may write to, as the usual local provisioners make them.
print_volumes() {
    local number
    for number in $(seq $volumes); do
        install -d -m 777 "volumes/$number"
        cat <<END
---
apiVersion: v1
kind: PersistentVolume
metadata: { name: volume-$number }
spec:
  storageClassName: test
  capacity: { storage: 1Gi }
  accessModes: [ReadWriteOnce]
  hostPath: { path: "$ENCLOSURE/volumes/$number" }
END
    done
}

node_is_ready() {
    kubectl wait --for=condition=Ready node/enclosure &&
        [[ -z $(kubectl get node/enclosure --output 'jsonpath={.spec.taints}') ]]
}

# Applies the manifests, and leaves KUBECONFIG with no more than their service account's rights.
install_berth() {
    kubectl apply --kustomize "$1" --warnings-as-errors >/dev/null
    print_volumes | kubectl create --validate=false --filename - >/dev/null
    until_it_works kubectl --namespace berth-workspaces get serviceaccount default
    until_it_works node_is_ready
    write_kubeconfig berth.kubeconfig "$(kubectl --namespace berth create token berth --duration 12h)"
    KUBECONFIG=$ENCLOSURE/berth.kubeconfig
}
