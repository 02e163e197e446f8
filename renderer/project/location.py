"""Where the settings and the fragments are. The commands that only push need no more of the settings than this."""

import os
from pathlib import Path
from typing import Any

from renderer import yaml_reader
from renderer.errors import PfgitopsError, Problems, Where
from renderer.files import decode, read_bytes
from renderer.fragments.git import find_commit
from renderer.fragments.layout import MARKER
from renderer.git import repository_root
from renderer.shapes import ListOf, Struct, Text

DEFAULT_OUTPUT = "rendered"
PATH_RULE = r"[^\x00-\x1f]+", "a path with no control characters"
OUTPUT = Text(*PATH_RULE, default=DEFAULT_OUTPUT, doc="The folder for the fragments.")
FACTS = Text(*PATH_RULE, doc="The file that `pfgitops facts` writes, which tells `diff` about the firewall.")
SETTINGS_NAMES = ("pfgitops.yaml", "pfgitops.yml")
_INPUTS = Struct(
    {"sources": ListOf(Text(*PATH_RULE), commas=True), "snapshot": Text(*PATH_RULE), "templates": Text(*PATH_RULE)},
    unknown="drop",
)


def settings_file(given: Path | None, *, search: bool = True) -> Path | None:
    """The settings file: the flag's, the environment's, or the nearest. Without `search`, none in a folder above."""
    if named := given or os.environ.get("PFGITOPS_CONFIG"):
        return Path(named)
    for folder in _folders_to_root() if search else [Path()]:
        found = next((folder / name for name in SETTINGS_NAMES if (folder / name).exists()), None)
        # A folder with fragments of its own is a project without settings, not a part of the one above.
        if found or (folder / DEFAULT_OUTPUT / MARKER).exists():
            return found
    return None


def _folders_to_root() -> list[Path]:
    """The working folder, and those above it within its repository."""
    here, named = Path.cwd(), os.environ.get("GIT_WORK_TREE")
    root = Path(named).resolve() if named else repository_root(here)
    depth = len(here.relative_to(root).parts) if root and here.is_relative_to(root) else 0
    return [Path(*[".."] * level) for level in range(depth + 1)]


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


def has_project(given: Path | None) -> bool:
    """Whether there are fragments, or anything that says where they should be."""
    return bool(chosen_output(given) or settings_file(None)) or Path(DEFAULT_OUTPUT, MARKER).exists()


def output_in_file(path: Path, content: bytes) -> Path:
    """The folder of fragments that a settings file with this content names."""
    return read_output(settings_document(path, content), Where(Problems(), str(path)), path.parent)


def inputs_in_file(path: Path, content: bytes) -> list[Path]:
    """The files and folders that a settings file with this content has `render` read, besides itself."""
    values = _INPUTS.read(settings_document(path, content) or {}, Where(Problems())) or {}
    names = [*values.get("sources", []), values.get("snapshot"), values.get("templates")]
    return [path.parent / name for name in names if name]


def snapshot_path() -> Path | None:
    """The snapshot that the settings in the work tree name."""
    if (path := settings_file(None)) is None:
        return None
    values = _INPUTS.read(settings_document(path, read_bytes(path)) or {}, Where(Problems())) or {}
    return path.parent / values["snapshot"] if values.get("snapshot") else None


def facts_path(revision: str | None) -> Path | None:
    """The file of facts that the settings name in a commit, or with none in the work tree."""
    if (path := settings_file(None)) is None:
        return None
    try:
        document = settings_document(path, find_commit(path, revision).content() if revision else read_bytes(path))
    except PfgitopsError:
        return None  # the commands that need the rest of the settings report that
    where = Where(Problems(), str(path))
    values = Struct({"facts": FACTS}, unknown="drop").read(document if isinstance(document, dict) else {}, where)
    where.problems.stop_on_errors()
    return path.parent / values["facts"] if "facts" in values else None


def settings_document(path: Path, content: bytes) -> Any:
    """The settings in a file, not yet validated: its document, or the one inside the controller's ConfigMap."""
    documents = yaml_reader.parse(decode(content, path), str(path))
    roots = (root for document in documents for root in (document if isinstance(document, list) else [document]))
    if not any(isinstance(root, dict) and "kind" in root for root in roots):
        return documents[0] if documents else None
    from renderer.cluster.documents import unpack  # noqa: PLC0415
    from renderer.cluster.kinds.config_map import ConfigMap  # noqa: PLC0415 - plain settings need not wait for these

    raws = (raw for document in documents for raw in unpack(document, Where(Problems())) if raw["kind"] == "ConfigMap")
    for config_map in filter(None, (ConfigMap.read(raw, Problems()) for raw in raws)):
        if config_map.is_configuration:
            return next(iter(yaml_reader.parse(config_map.text("config"), f"{path} (data.config)")), None)
    return None


def read_output(document: Any, where: Where, folder: Path) -> Path:
    """The folder of fragments that a settings document in `folder` names. Its other keys are not looked at."""
    values = Struct({"output": OUTPUT}, unknown="drop").read(document if isinstance(document, dict) else {}, where)
    where.problems.stop_on_errors()
    return folder / str(values["output"])
