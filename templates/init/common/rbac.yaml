# All that pfgitops needs from the cluster. It only reads, and it never reads Secrets.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: pfgitops
  namespace: kube-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: pfgitops
rules:
  - apiGroups: [""]
    resources: [nodes, services, configmaps, namespaces]
    verbs: [get, list, watch]
  - apiGroups: [networking.k8s.io]
    resources: [ingresses]
    verbs: [get, list, watch]
  - apiGroups: [gateway.networking.k8s.io]
    resources: [gateways, httproutes, grpcroutes, tlsroutes, listenersets]
    verbs: [get, list, watch]
  - apiGroups: [gateway.networking.x-k8s.io]
    resources: [xlistenersets]
    verbs: [get, list, watch]
  # The rest are read only for the plugins that need them.
  - apiGroups: [traefik.io, traefik.containo.us]
    resources: [ingressroutes, ingressroutetcps]
    verbs: [get, list, watch]
  - apiGroups: [externaldns.k8s.io]
    resources: [dnsendpoints]
    verbs: [get, list, watch]
  - apiGroups: [metallb.io]
    resources: [ipaddresspools]
    verbs: [get, list, watch]
  - apiGroups: [cilium.io]
    resources:
      - ciliumloadbalancerippools
      - ciliumbgpclusterconfigs
      - ciliumbgppeerconfigs
      - ciliumbgpadvertisements
      - ciliumbgppeeringpolicies
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: pfgitops
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: pfgitops
subjects:
  - kind: ServiceAccount
    name: pfgitops
    namespace: kube-system
