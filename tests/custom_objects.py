"""Objects of Traefik and external-dns, and minimal definitions of their kinds."""

TRAEFIK, OLD_TRAEFIK, EXTERNAL_DNS = "traefik.io", "traefik.containo.us", "externaldns.k8s.io"


def ingress_route(name, *rules, kind="IngressRoute", group=TRAEFIK, annotations=None, **spec):
    return {
        "apiVersion": f"{group}/v1alpha1",
        "kind": kind,
        "metadata": {"name": name, "namespace": "apps", "annotations": annotations or {}},
        "spec": {"routes": [{"match": rule} for rule in rules], **spec},
    }


def dns_endpoint(name, *records):
    """Each record is written `NAME TYPE TARGET...`."""
    rows = [{"dnsName": host, "recordType": kind, "targets": rest} for host, kind, *rest in map(str.split, records)]
    return {
        "apiVersion": f"{EXTERNAL_DNS}/v1alpha1",
        "kind": "DNSEndpoint",
        "metadata": {"name": name, "namespace": "apps"},
        "spec": {"endpoints": rows},
    }


def definition(kind, group):
    plural = f"{kind.lower()}s"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}", "annotations": {"api-approved.kubernetes.io": "unapproved"}},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": "v1alpha1", "served": True, "storage": True, "schema": schema}],
        },
    }
