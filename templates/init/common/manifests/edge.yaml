# An example to replace. Manifests are read from git; they need not be applied to the cluster.
apiVersion: v1
kind: ConfigMap
metadata:
  name: edge
  namespace: infrastructure
  labels:
    pfsense.org/type: declarative
data:
  data: |
    resources:
      - type: backend
        definition:
          name: ingress
          balance: leastconn
        ha_servers:
          - type: node-static
            definition: {name: example, address: 192.0.2.10, port: 80}
          # After the first `pfgitops render --live`, look the servers up instead:
          # - type: node-service
          #   serviceNamespace: ingress
          #   serviceName: traefik
          #   servicePort: web

      # This listens on port 80 of the WAN address, and `allowFrom` opens that port to everyone.
      # - type: frontend
      #   allowFrom: [any]
      #   definition:
      #     name: http
      #     status: active
      #     type: http
      #     a_extaddr:
      #       - extaddr: wan_ipv4
      #         extaddr_port: 80
