# yaml-language-server: $schema=.schemas/settings.json

# The owner of the entries on the firewall. Give each cluster its own; a later change needs `apply --take-over`.
controller-id: home

sources: [manifests]
snapshot: cluster.yaml
output: rendered

# What `diff` knows of the firewall, to say what a change makes reachable. Switch it on, and run `pfgitops facts`.
# facts: facts.json

# What the objects of each namespace may do. The first match decides, and what is not listed is refused.
policy:
  infrastructure:
    trusted: true
  "*":
    domains: ["{namespace}.apps.example.com", "*.{namespace}.apps.example.com"]
    frontends: [http]
    backends: [ingress]

# What must be reachable, and what must not. A change that breaks one of these is refused.
# assert:
#   - {from: internet, never: "*.lan.example.com"}
#   - {from: internet, only: [tcp/80, tcp/443]}

plugins:
  # Backends, frontends and DNS names from ConfigMaps labelled `pfsense.org/type: declarative`.
  haproxy-declarative:
    enabled: true

  # A route for each Ingress rule, under a parent frontend.
  haproxy-ingress-proxy:
    enabled: false
    defaultFrontend: http
    defaultBackend: ingress
    compact: true  # hosts that go wholly to one backend share a few fast rules

  # A DNS name for each Ingress host.
  pfsense-dns-ingresses:
    enabled: false
    dnsBackends:
      unbound:
        enabled: true

  # A BGP neighbour for each Node.
  metallb:
    enabled: false
    bgp-implementation: frr
    options:
      frr:
        template:
          peergroup: metallb
