"""The PHP that one call sends: fixed scripts, and the request as data."""

import base64
import json
from functools import cache
from importlib.resources import files

from renderer.pfsense.dialect import LIST_TAGS
from renderer.pusher.targets.live.projection import whole_projection, withheld_fields
from renderer.services.registry import SERVICES
from renderer.shapes import Record

_COMMON = ("common.php", "keys.php", "services.php", "verify.php")
_UNDO = ("save.php", "blocks.php", "undo.php", "tabs.php", "rollback.php", "confirm.php")
_SCRIPTS = {
    "read": ("read.php",),
    "transact": (*_UNDO, "transaction.php"),
    "confirm": ("confirm.php",),
    "undo": _UNDO,
    "timer": (*_UNDO, "timer.php"),
}


def php_call(call: str, request: Record) -> str:
    """The code that runs `pfgitops_<call>` on a request."""
    common = {
        "projection": whole_projection(),
        "services": list(SERVICES),
        "list_tags": sorted(LIST_TAGS),
        "withheld": withheld_fields(),
    }
    data = base64.b64encode(json.dumps(request | common, separators=(",", ":")).encode())
    return f"{_functions(call)}\n$toreturn = pfgitops_answer('pfgitops_{call}', '{data.decode()}');"


def timer_script() -> str:
    """The code that an armed transaction stores on the firewall, to undo itself. The request goes in front of it."""
    return _functions("timer")


@cache
def _functions(call: str) -> str:
    core = (files(__package__) / "php" / name for name in (*_COMMON, *_SCRIPTS[call]))
    services = (script for service in SERVICES.values() for script in (service.script, *service.more_scripts))
    scripts = dict.fromkeys((*services, *core))
    return "".join(script.read_text("utf-8").removeprefix("<?php") for script in scripts)
