"""Where the settings and the fragments are. The commands that only push need no more of the settings than this."""

import os
from pathlib import Path
from typing import Any

from renderer import yaml_reader
from renderer.errors import Problems, Where
from renderer.files import decode, read_bytes
from renderer.shapes import Struct, Text

DEFAULT_OUTPUT = "rendered"
PATH_RULE = r"[^\x00-\x1f]+", "a path with no control characters"
OUTPUT = Text(*PATH_RULE, default=DEFAULT_OUTPUT, doc="The folder for the fragments.")
SETTINGS_NAMES = ("pfgitops.yaml", "pfgitops.yml")


def settings_file(given: Path | None) -> Path | None:
    """The settings file: the flag's, the environment's, or the one in the working folder."""
    named = given or os.environ.get("PFGITOPS_CONFIG")
    return Path(named) if named else next((Path(name) for name in SETTINGS_NAMES if Path(name).exists()), None)


def chosen_output(given: Path | None) -> Path | None:
    """The folder of fragments, if a flag or the environment names it."""
    named = given or os.environ.get("PFGITOPS_OUTPUT")
    return Path(named) if named else None


def fragments_folder(given: Path | None) -> Path:
    """The folder of fragments."""
    if chosen := chosen_output(given):
        return chosen
    path = settings_file(None)
    return output_in_file(path, read_bytes(path)) if path else Path(DEFAULT_OUTPUT)


def output_in_file(path: Path, content: bytes) -> Path:
    """The folder of fragments that a settings file with this content names."""
    documents = yaml_reader.parse(decode(content, path), str(path))
    return read_output(documents[0] if documents else None, Where(Problems(), str(path)), path.parent)


def read_output(document: Any, where: Where, folder: Path) -> Path:
    """The folder of fragments that a settings document in `folder` names. Its other keys are not looked at."""
    values = Struct({"output": OUTPUT}, unknown="drop").read(document if isinstance(document, dict) else {}, where)
    where.problems.stop_on_errors()
    return folder / str(values["output"])
