"""The PHP that one call sends: fixed scripts, and the request as data."""

import base64
import json
from functools import cache
from importlib.resources import files

from renderer.pfsense.dialect import LIST_TAGS
from renderer.pusher.targets.live.projection import whole_projection
from renderer.services.registry import SERVICES
from renderer.shapes import Record

_SCRIPTS = {"read": "read.php", "transact": "transaction.php"}


def php_call(call: str, request: Record) -> str:
    """The code that runs `pfgitops_<call>` on a request."""
    common = {"projection": whole_projection(), "services": list(SERVICES), "list_tags": sorted(LIST_TAGS)}
    data = base64.b64encode(json.dumps(request | common, separators=(",", ":")).encode())
    return f"{_functions(call)}\n$toreturn = pfgitops_answer('pfgitops_{call}', '{data.decode()}');"


@cache
def _functions(call: str) -> str:
    core = (files(__package__) / "php" / name for name in ("common.php", "services.php", "verify.php", _SCRIPTS[call]))
    scripts = dict.fromkeys(
        (*core, *(script for service in SERVICES.values() for script in (service.script, *service.more_scripts)))
    )
    return "".join(script.read_text("utf-8").removeprefix("<?php") for script in scripts)
