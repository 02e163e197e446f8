"""Where the settings and the fragments are. The commands that only push need no more of the settings than this."""

import os
from pathlib import Path

from renderer import yaml_reader
from renderer.errors import Problems, Where
from renderer.files import read_text
from renderer.shapes import Text

DEFAULT_OUTPUT = "rendered"
PATH_RULE = r"[^\x00-\x1f]+", "a path with no control characters"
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
    if path is None:
        return Path(DEFAULT_OUTPUT)
    found = yaml_reader.parse(read_text(path), str(path))
    output = found[0].get("output") if found and isinstance(found[0], dict) else None
    problems = Problems()
    name = Text(*PATH_RULE).read(output or DEFAULT_OUTPUT, Where(problems, str(path), field="output"))
    problems.stop_on_errors()
    return path.parent / str(name)
