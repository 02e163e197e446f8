"""`pfgitops secrets` against the real API server."""

import stat

from tests.lab.control_plane import READER
from tests.lab.loopback import wait_until
from tests.objects import declared
from tests.services.certs.samples import SHOP, encoded, issue

RBAC = "rbac.authorization.k8s.io"


def kube(api_version, kind, name, **body):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": "apps"}, **body}


def test_only_the_named_secrets_are_fetched(repo, cluster, tmp_path):
    """`get` on them is enough. The files are private, and one Secret at fault does not hold up the others."""
    files, output = issue("shop.example.com"), tmp_path / "tls"
    data = {name: encoded(content) for name, content in files.items()}
    rule = {"apiGroups": [""], "resources": ["secrets"], "verbs": ["get"]}
    cluster.apply(
        [
            *(
                kube("v1", "Secret", name, type="kubernetes.io/tls", data=data)
                for name in ("shop-tls", "spare", "bank")
            ),
            kube("v1", "Secret", "plain", data={"password": "eA=="}),
            kube(f"{RBAC}/v1", "Role", "tls", rules=[rule | {"resourceNames": ["shop-tls", "spare", "plain", "late"]}]),
            kube(
                f"{RBAC}/v1",
                "RoleBinding",
                "tls",
                roleRef={"apiGroup": RBAC, "kind": "Role", "name": "tls"},
                subjects=[{"apiGroup": RBAC, "kind": "User", "name": READER}],
            ),
        ]
    )
    command = "secrets", "-o", output, "--kubeconfig", cluster.reader_kubeconfig
    repo.publish(declared(SHOP))
    wait_until(lambda: repo.run(*command, code=None).code == 0, "the Role to take effect")
    key = output / "apps/shop-tls/tls.key"
    key.write_text("stale")
    key.chmod(0o644)

    repo.publish(declared(SHOP, *(SHOP | {"name": name, "secretName": name} for name in ("bank", "late", "plain"))))
    error = repo.run(*command, code=1).err

    for message in ("apps/bank: may not be read", "apps/late: does not exist", "apps/plain: has no tls.crt"):
        assert message in error
    written = {path.relative_to(output).as_posix(): path for path in output.rglob("tls.*")}
    assert {name: path.read_bytes() for name, path in written.items()} == {
        f"apps/shop-tls/{n}": c for n, c in files.items()
    }
    assert {stat.S_IMODE(path.stat().st_mode) for path in written.values()} == {0o600}
