# Build both images, push them to your registry, name them below, then:
#
#   kubectl apply -k deploy/kubernetes
#   kubectl -n berth logs deploy/berth    # has the setup link
#
# The server and the workspaces have a namespace each, so set no `namespace` here.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - namespaces.yaml
  - rbac.yaml
  - network-policy.yaml
  - server.yaml

images:
  - name: berth
    newName: registry.example.com/berth
    newTag: 0.1.0

configMapGenerator:
  - name: berth
    namespace: berth
    literals:
      - BERTH_BACKEND=kubernetes
      - BERTH_KUBERNETES_NAMESPACE=berth-workspaces
      - BERTH_WORKSPACE_IMAGE=registry.example.com/berth-workspace:0.1.0
      - BERTH_VOLUME_SIZE=10Gi
      # Behind an Ingress: its address, and the network that its pods are in.
      # - BERTH_PUBLIC_URL=https://berth.example.com
      # - BERTH_TRUSTED_PROXIES=10.244.0.0/16
