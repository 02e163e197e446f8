"""A generated cluster of realistic size, on which all the controller's plugins have work."""

import hashlib

from tests.objects import backend, declared, frontend, ingress, lookup, node, service

_DNS = {"enabled": True, "dnsBackends": {"unbound": {"enabled": True}}}
PLUGINS = {
    "haproxy-declarative": {"enabled": True},
    "haproxy-ingress-proxy": {"enabled": True, "defaultFrontend": "web", "defaultBackend": "ingress"},
    "pfsense-dns-services": _DNS,
    "pfsense-dns-ingresses": _DNS | {"ingressLabelSelector": "exposure=internal"},
    "pfsense-dns-haproxy-ingress-proxy": _DNS
    | {"allowedHostRegex": r"/\.com$/", "frontends": {"web": {"hostname": "edge.example.com"}}},
    "metallb": {"enabled": True, "options": {"frr": {"template": {"asnum": 64512}}}},
}
_TIME = "2026-01-01T00:00:00Z"
_CONDITIONS = ("NetworkUnavailable", "MemoryPressure", "DiskPressure", "PIDPressure", "Ready")


def generate(nodes):
    """That many Nodes, twice as many Services and four times as many Ingresses. Fewer give a subset of more."""
    edge = declared(
        frontend("web"),
        backend("ingress", lookup("team-0/service-1")),
        backend("other", "198.51.100.1:80"),
        {"type": "dns-host", "hostname": "edge.example.com", "addresses": ["203.0.113.1"]},
    )
    return [edge, *map(_node, range(nodes)), *map(_service, range(2 * nodes)), *map(_ingress, range(4 * nodes))]


def _node(number):
    name = f"node-{number}"
    labels = {"kubernetes.io/hostname": name, "kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"}
    labels |= {"topology.kubernetes.io/zone": f"zone-{number % 3}", "node.kubernetes.io/instance-type": "metal"}
    annotations = {
        "node.alpha.kubernetes.io/ttl": "0",
        "volumes.kubernetes.io/controller-managed-attach-detach": "true",
    }
    result = node(name, f"10.0.{number // 250}.{number % 250 + 1}", labels=labels, annotations=annotations)
    capacity = {"cpu": "32", "memory": "131072000Ki", "pods": "110", "ephemeral-storage": "900000000Ki"}
    times = {"lastHeartbeatTime": _TIME, "lastTransitionTime": _TIME}
    result["status"] |= {
        "capacity": capacity,
        "allocatable": capacity,
        "conditions": [
            {
                "type": kind,
                "status": str(kind == "Ready"),
                "reason": f"Kubelet{kind}",
                "message": f"kubelet: {kind}",
                **times,
            }
            for kind in _CONDITIONS
        ],
        "images": [_image(index) for index in range(40)],
        "nodeInfo": {"kubeletVersion": "v1.34.3", "osImage": "Debian GNU/Linux 12", "machineID": _digest(name)[:32]},
    }
    return result


def _digest(text):
    return hashlib.sha256(text.encode()).hexdigest()


def _image(index):
    name = f"registry.example.com/team/image-{index}"
    return {"names": [f"{name}@sha256:{_digest(name)}", f"{name}:v1.{index}.0"], "sizeBytes": 10_000_000 + index}


def _labels(number):
    return {"app.kubernetes.io/name": f"app-{number}", "app.kubernetes.io/managed-by": "Helm"}


def _service(number):
    """One in four is a LoadBalancer with a DNS name."""
    name, ports = f"team-{number // 20}/service-{number}", {80: 30000 + number}
    if number % 4:
        return service(name, ports=ports, labels=_labels(number), spec={"selector": _labels(number)})
    annotations = {"dns.pfsense.org/hostname": f"service-{number}.example.org"}
    address = f"10.1.{number // 250}.{number % 250 + 1}"
    return service(name, address, ports=ports, labels=_labels(number), annotations=annotations)


def _ingress(number):
    """Each is proxied. Half get a host override, and the others an alias."""
    internal = number % 2
    labels = _labels(number) | {"exposure": "internal" if internal else "public"}
    host = f"app-{number}.example.{'org' if internal else 'com'}"
    return ingress(f"team-{number // 40}/app-{number}", host, ips=["10.1.0.1"], labels=labels)
