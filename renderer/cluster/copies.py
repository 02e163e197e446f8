"""Two copies of one object, such as a manifest and the cluster's view of it."""

from renderer.cluster.cluster import Cluster
from renderer.cluster.kinds.base import EXTERNAL_DNS_ANNOTATIONS, KubeObject
from renderer.cluster.kinds.namespace import Namespace
from renderer.errors import Problems


def warn_of_missing_namespaces(manifests: Cluster, observed: Cluster, problems: Problems) -> None:
    """Warn of each manifest with no namespace whose copy in the cluster seems to be in another than `default`.

    The namespace is not taken from that copy, since anyone can give an object the same name.
    """
    unplaced = {
        (found.kind, found.name): found
        for found in manifests
        if found.lacks_namespace and found.subject not in observed.objects
    }
    dumped = (found for found in manifests if "creationTimestamp" in found.body["metadata"] or found.status)
    for copy in (*observed, *dumped):
        manifest = unplaced.get((copy.kind, copy.name))
        if manifest and manifest.namespace != copy.namespace:
            manifest.where(problems).warn(
                f"has no namespace, so it does not replace the cluster's {copy.subject}, which is rendered too. If "
                f"they are the same, add `namespace: {copy.namespace}`, or render the output of `kustomize build`."
            )


def reconcile(first: KubeObject, second: KubeObject, problems: Problems) -> KubeObject:
    """One object from two copies: a manifest and the cluster's view of it may be given together."""
    if first.without_annotations(EXTERNAL_DNS_ANNOTATIONS) == second.without_annotations(EXTERNAL_DNS_ANNOTATIONS):
        return second if first.is_cluster_only else first
    observed = [copy for copy in (first, second) if copy.status or "creationTimestamp" in copy.body["metadata"]]
    if isinstance(first, Namespace) and isinstance(second, Namespace):
        return second.completed_by(first)  # several applications often declare the one that they share
    if len(observed) == 1:
        return (second if observed[0] is first else first).completed_by(observed[0])
    position = f"{first.file}:{first.line}" if first.line else first.file
    second.where(problems).error(f"is also defined, differently, in {position}. Keep only one.")
    return first
