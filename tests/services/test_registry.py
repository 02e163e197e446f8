"""What the core expects of every service."""

import re

import pytest

from renderer.cli.options import SERVICE_NAMES
from renderer.services.registry import KINDS, SERVICES, secret_field


def test_the_command_line_offers_every_service():
    """`--only` has a list of its own, so that `--help` need not load the services."""
    assert tuple(SERVICES) == SERVICE_NAMES


@pytest.mark.parametrize("service", SERVICES.values(), ids=SERVICES)
def test_a_service_has_its_php_and_its_own_folders(service):
    """The transaction finds the PHP by the service's name, and a kind's folder says whose it is."""
    assert re.search(rf"^function pfgitops_service_{service.name}\(", service.script.read_text(), re.MULTILINE)
    assert {kind.service for kind in service.kinds} == {service.name}


def test_no_entry_has_no_fields():
    """A plan would otherwise show a deletion as a change to the kind's defaults."""
    assert [kind.folder for kind in KINDS.values() if kind.fields.normalize({})] == []


def test_a_nested_kind_comes_after_its_parent():
    """A plan must put a new host override in place before its aliases."""
    kinds = list(KINDS.values())
    nested = [kind for kind in kinds if kind.parent]

    assert nested
    assert all(kinds.index(kind.parent) < kinds.index(kind) for kind in nested)


@pytest.mark.parametrize(
    ("record", "secret"),
    [
        ({"stats_password": "x"}, "stats_password"),
        ({"pasword": "x"}, "password"),
        ({"md5sigkye": "x"}, "md5sigkey"),
        ({"parmvalue": "x", "parameters": "tcp md5sig password"}, "parmvalue"),
        ({"parmvalue": "10", "parameters": "holdtime"}, None),
        ({"password_type": "both"}, None),
        ({"passive": "on"}, None),
    ],
)
def test_a_secret_is_known_by_the_fields_of_the_kinds(record, secret):
    """The snapshot, `migrate` and the pusher's messages all ask this one function."""
    assert secret_field(next(iter(record)), record) == secret
