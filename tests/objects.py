"""Small Kubernetes objects and resources for tests."""

from renderer import yaml_writer


def _metadata(name, created=None, labels=None, annotations=None):
    namespace, _, name = name.rpartition("/")
    optional = {"namespace": namespace, "creationTimestamp": created and f"{created}-01-01T00:00:00Z"}
    return {"name": name} | {k: v for k, v in (optional | {"labels": labels, "annotations": annotations}).items() if v}


def _status(ips):
    return {"status": {"loadBalancer": {"ingress": [{"ip": ip} for ip in ips]}}} if ips else {}


def node(name, *ips, spec=None, **metadata):
    status = {"addresses": [{"type": "InternalIP", "address": ip} for ip in ips]}
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": _metadata(name, **metadata),
        "spec": spec or {},
        "status": status,
    }


def service(name, *ips, ports=None, spec=None, **metadata):
    """A LoadBalancer if it has addresses, else a NodePort. `ports` maps each port to its node port."""
    rows = [
        {"name": f"p{port}", "port": port} | ({"nodePort": node_port} if node_port else {})
        for port, node_port in (ports or {80: None if ips else 30080}).items()
    ]
    spec = {"type": "LoadBalancer" if ips else "NodePort", "ports": rows} | (spec or {})
    return {"apiVersion": "v1", "kind": "Service", "metadata": _metadata(name, **metadata), "spec": spec} | _status(ips)


def ingress(name, *rules, ips=(), spec=None, **metadata):
    """A rule is `host`, `host/prefix`, or `(host, path, pathType)`; the host may be empty."""
    spelt = []
    for rule in rules:
        host, path, kind = (
            rule if isinstance(rule, tuple) else (rule.partition("/")[0], "/" + rule.partition("/")[2], "Prefix")
        )
        paths = [{"path": path, "pathType": kind, "backend": {"service": {"name": "web", "port": {"number": 80}}}}]
        spelt.append(({"host": host} if host else {}) | {"http": {"paths": paths}})
    head = {"apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "metadata": _metadata(name, **metadata)}
    return head | {"spec": {"rules": spelt} | (spec or {})} | _status(ips)


def declared(*resources, name="apps/edge", **metadata):
    """A declarative ConfigMap."""
    metadata = _metadata(name, labels={"pfsense.org/type": "declarative"}, **metadata)
    data = {"data": yaml_writer.dump({"resources": list(resources)})}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}


def backend(name, *servers, **definition):
    """A server is a mapping, or `address:port` for a static one."""
    rows = [
        static(f"s{i}", *each.rsplit(":", 1)) if isinstance(each, str) else each for i, each in enumerate(servers, 1)
    ]
    return {"type": "backend", "definition": {"name": name, **definition}, "ha_servers": rows}


def static(name, address, port, **definition):
    return {"type": "node-static", "definition": {"name": name, "address": address, "port": port, **definition}}


def lookup(name, port=80, **options):
    namespace, _, name = name.rpartition("/")
    return {"type": "node-service", "serviceNamespace": namespace, "serviceName": name, "servicePort": port, **options}


def frontend(name, default_backend=None, port=80, **definition):
    """An active http frontend on wan_ipv4, which is 203.0.113.1 in EMPTY_FIREWALL."""
    usual = {"name": name, "status": "active", "type": "http", "backend_serverpool": default_backend}
    return {
        "type": "frontend",
        "definition": usual | {"a_extaddr": [{"extaddr": "wan_ipv4", "extaddr_port": port}]} | definition,
    }
