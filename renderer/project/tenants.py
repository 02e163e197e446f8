"""Which namespaces are tenants, for the commands that read no more of the settings than that."""

from contextlib import suppress
from functools import cache

from renderer.errors import PfgitopsError, Problems, Where
from renderer.files import read_bytes
from renderer.fragments.git import find_commit
from renderer.pfsense.sources import TenantTest
from renderer.project.location import settings_document, settings_file


def tenant_test(revision: str | None) -> TenantTest:
    """The test by the policy in a commit, or else in the work tree. With no settings to read, nobody is trusted."""

    @cache
    def is_tenant(namespace: str) -> bool:
        from renderer.plugins.policy.permit import POLICY, is_trusted_namespace  # noqa: PLC0415 - slow, and seldom needed

        document = _settings(revision)
        if not isinstance(document, dict):
            return True
        policy = POLICY.read(document["policy"] or {}, Where(Problems())) or {} if "policy" in document else None
        return not is_trusted_namespace(policy, namespace)

    return is_tenant


def _settings(revision: str | None) -> object:
    if path := settings_file(None):
        with suppress(PfgitopsError):
            return settings_document(path, find_commit(path, revision).content() if revision else read_bytes(path))
    return None
