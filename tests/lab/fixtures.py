"""The lab as a pytest plugin."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import pytest

from tests.lab.cluster import Cluster
from tests.lab.firewall import FLAVOURS, Firewall
from tests.lab.gitea import Gitea
from tests.lab.network.topology import Network

MakeFirewall = Callable[..., Firewall]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    """Mark the tests that use the lab, and keep those of the cluster and Gitea on one worker, to start each once."""
    for item in items:
        if {"cluster", "gitea", "make_firewall", "network"} & set(getattr(item, "fixturenames", ())):
            item.add_marker(pytest.mark.lab)
        if {"cluster", "gitea"} & set(getattr(item, "fixturenames", ())):
            item.add_marker(pytest.mark.xdist_group("cluster"))


@pytest.fixture(params=FLAVOURS)
def flavour(request: pytest.FixtureRequest) -> str:
    """Run the test once for each pfSense version that the lab imitates."""
    return str(request.param)


@pytest.fixture
def make_firewall(tmp_path_factory: pytest.TempPathFactory) -> Iterator[MakeFirewall]:
    """Give a factory of firewalls, all of which are stopped after the test."""
    with contextlib.ExitStack() as stack:

        def make(config_xml_text: str, **options: Any) -> Firewall:
            firewall = Firewall(tmp_path_factory.mktemp("firewall"), config_xml_text, **options)
            stack.callback(firewall.stop)
            return firewall

        yield make


@pytest.fixture
def network() -> Iterator[Network]:
    """Give network namespaces for rules alone, with no PHP and no daemon."""
    with contextlib.closing(Network()) as made:
        yield made


@pytest.fixture(scope="session")
def control_plane(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Cluster]:
    """Start this worker's control plane."""
    started = Cluster(tmp_path_factory.mktemp("cluster"))
    yield started
    started.stop()


@pytest.fixture
def cluster(control_plane: Cluster) -> Cluster:
    """Give the control plane, cleared of what earlier tests left."""
    control_plane.clear()
    return control_plane


@pytest.fixture(scope="session")
def gitea(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Gitea]:
    """Start this worker's Gitea."""
    started = Gitea(tmp_path_factory.mktemp("gitea"))
    yield started
    started.stop()
