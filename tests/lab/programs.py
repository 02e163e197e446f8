"""Finds the real programs that the lab runs."""

import os
import shutil
from pathlib import Path
from typing import NoReturn

import pytest

_SOURCES = {
    "php": "Debian's php-cli, php-xml and php-mbstring",
    "haproxy": "Debian's haproxy",
    "unbound": "Debian's unbound",
    "unbound-checkconf": "Debian's unbound",
    "unbound-control": "Debian's unbound",
    "dnsmasq": "Debian's dnsmasq-base",
    "vtysh": "Debian's frr",
    "bgpd": "Debian's frr",
    "frr-reload.py": "Debian's frr-pythontools",
    "nft": "Debian's nftables",
    "systemd-analyze": "Debian's systemd",
    "ip": "Debian's iproute2",
    "unshare": "Debian's util-linux",
    "nsenter": "Debian's util-linux",
    "kube-apiserver": "conda-forge's kubernetes-server",
    "kubectl": "conda-forge's kubernetes-client",
    "etcd": "conda-forge's etcd",
    "traefik": "conda-forge's traefik",
    "gitea": "conda-forge's gitea",
    "act": "conda-forge's act",
    "gitlab-ci-local": "npm's gitlab-ci-local, beside conda-forge's nodejs",
    "rsync": "conda-forge's rsync",
    "actionlint": "conda-forge's actionlint",
}
# Read once, since a test may give the product another HOME or PATH.
_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pfgitops-lab"
_SEARCH_PATH = os.pathsep.join([*os.get_exec_path(), "/usr/sbin", "/usr/lib/frr", str(_CACHE / "bin")])


def require(name: str) -> str:
    """Return a program's path, or end the test with a message that says what to install."""
    return shutil.which(name, path=_SEARCH_PATH) or unavailable(
        f"{name} is missing: run tests/lab/install, or install {_SOURCES.get(name, name)}"
    )


def unavailable(reason: str) -> NoReturn:
    """Skip the test, or fail it in CI, where a skip would hide that nothing was tested."""
    if os.environ.get("CI") == "true":
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)
