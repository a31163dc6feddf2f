# A workspace needs no network at all: its traffic reaches the gateway through the exec stream.
# This holds only if the cluster's network plugin enforces policies, which Berth tries at start.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: deny-all
  namespace: berth-workspaces
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
