"""The files of a new repository."""

import os
from pathlib import Path

from renderer.cluster.cluster import Cluster
from renderer.cluster.snapshot import snapshot_text
from renderer.files import read_text, replace_files, templates_folder
from renderer.git import repository_root
from renderer.project.install_pin import InstallPin
from renderer.project.location import SETTINGS_NAMES
from renderer.project.schema import schema_text

_INPUTS = ("pfgitops.yaml", "manifests/edge.yaml", "cluster.yaml")
# The folders of templates/init that follow `common`, by forge and way of applying. Gitea cannot push safely.
LAYERS = {
    ("github", "push"): ("actions", "github", "github-push"),
    ("github", "pull"): ("actions", "github", "pull"),
    ("gitea", "pull"): ("actions", "gitea", "pull"),
    ("gitlab", "push"): ("gitlab", "gitlab-push"),
    ("gitlab", "pull"): ("gitlab", "pull"),
}


def installer_path(forge: str) -> str:
    """The script that names the commit of pfgitops which the jobs install."""
    return f".{forge}/pfgitops/install.sh"


def starter_files(source: InstallPin | None, forge: str, way: str) -> dict[str, str]:
    """Each file's text by its path. A file that several layers have, such as the README, is their parts joined.

    `dot-` in a template's name stands for a dot, which would hide it or act here, and `FORGE` for the forge's name.
    """
    url, commit = source or ("", "")
    files: dict[str, str] = {}
    for layer in ("common", *LAYERS[forge, way]):
        root = templates_folder() / "init" / layer
        for path in root.rglob("[!.]*"):
            if path.is_file():
                name = path.relative_to(root).as_posix().replace("dot-", ".").replace("FORGE", forge)
                text = read_text(path).replace("@FORGE@", forge)
                files[name] = files.get(name, "") + text.replace("@SOURCE_URL@", url).replace("@SOURCE_COMMIT@", commit)
    files["cluster.yaml"] = snapshot_text(Cluster())
    files |= {f".schemas/{subject}.json": schema_text(subject) for subject in ("settings", "resources")}
    return dict(sorted(files.items()))


def files_for_folder(folder: Path, files: dict[str, str]) -> dict[str, str]:
    """The files for this folder. Beside settings of its own, an example or an empty snapshot would be rendered."""
    if not any(os.path.lexists(folder / name) for name in SETTINGS_NAMES):
        return files
    return {name: text for name, text in files.items() if name not in _INPUTS or os.path.lexists(folder / name)}


def leftover_jobs(folder: Path, files: dict[str, str]) -> list[Path]:
    """The folder's workflows that need a secret, if they are none of these files."""
    names = [f".github/workflows/{job}.yml" for job in ("apply", "drift", "refresh")]
    return [folder / name for name in names if name not in files and (folder / name).is_file()]


def enclosing_repository(folder: Path) -> Path | None:
    """The root of the git repository that the folder lies in, unless it is that root."""
    root = repository_root(folder)
    return None if root == folder.resolve() else root


def write_missing(folder: Path, files: dict[str, str]) -> list[str]:
    """Write the files that the folder lacks, all or none, and name them. A link counts as a file, even a broken one."""
    missing = [name for name in files if not os.path.lexists(folder / name)]
    replace_files({folder / name: files[name].encode() for name in missing})
    return missing
