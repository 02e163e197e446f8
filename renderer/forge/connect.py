"""Which forge, repository and token. Only variables and the clone's remote decide, never a file of the repository."""

import re
from urllib.parse import urlsplit

from urllib3.exceptions import LocationParseError
from urllib3.util import Url, parse_url

from renderer.errors import PfgitopsError, quoted
from renderer.forge.api import Api
from renderer.forge.clone import Clone
from renderer.forge.gitea import Gitea
from renderer.forge.github import GitHub
from renderer.forge.gitlab import GitLab
from renderer.forge.job import variable
from renderer.forge.model import Forge

_TOKEN = "PFGITOPS_FORGE_TOKEN"  # noqa: S105 - a variable's name
_KINDS: dict[str, type[Forge]] = {"github": GitHub, "gitea": Gitea, "forgejo": Gitea, "gitlab": GitLab}
_HOSTS = {"github.com": "github", "gitlab.com": "gitlab", "gitea.com": "gitea", "codeberg.org": "forgejo"}


def has_token() -> bool:
    """Whether a token was given for use outside a job."""
    return bool(variable(_TOKEN))


def connect(remote_url: str = "") -> Forge:
    """The forge of this job, or else of a remote, by default the clone's. Nothing is asked of it yet."""
    if not remote_url and not variable("PFGITOPS_FORGE_URL"):
        if variable("GITLAB_CI"):
            return _of_job(GitLab, ("CI_SERVER_URL", "CI_API_V4_URL", "CI_PROJECT_PATH"), "GITLAB_TOKEN")
        if api := variable("GITHUB_API_URL"):
            names = "GITHUB_SERVER_URL", "GITHUB_API_URL", "GITHUB_REPOSITORY"
            if api.rstrip("/").endswith(Gitea.api_path):
                return _of_job(Gitea, names, "GITEA_TOKEN", "GITHUB_TOKEN")
            return _of_job(GitHub, names, "GITHUB_TOKEN")
    return _of_remote(remote_url or Clone().remote_url())


def _of_job(kind: type[Forge], names: tuple[str, str, str], *tokens: str) -> Forge:
    server, api, repository = names
    path = _repository(variable(repository), repository)
    return kind(_address(server), path, Api(_address(api), _token(_TOKEN, *tokens)))


def _of_remote(remote_url: str) -> Forge:
    token, (server, path) = _token(_TOKEN), _split_remote(remote_url)
    if variable("PFGITOPS_FORGE_URL") or not server:
        server = _address("PFGITOPS_FORGE_URL")
        path = path.removeprefix(f"{urlsplit(server).path}/")  # a forge may be served from a folder
    host = urlsplit(server).hostname or ""
    name = variable("PFGITOPS_FORGE").lower() or _HOSTS.get(host, "")
    if name not in _KINDS:
        fault = f"{quoted(name)} is not a known forge" if name else f"the kind of forge at {host} is not known"
        raise PfgitopsError(f"{fault}. Set PFGITOPS_FORGE to github, gitea or gitlab.")
    api = "https://api.github.com" if host == "github.com" else server + _KINDS[name].api_path
    repository = _repository(variable("PFGITOPS_FORGE_REPOSITORY") or path, "PFGITOPS_FORGE_REPOSITORY")
    return _KINDS[name](server, repository, Api(api, token))


def _split_remote(remote_url: str) -> tuple[str, str]:
    """A remote's web server, without any login, and its path. A folder has neither."""
    url = _parse(remote_url if "://" in remote_url else re.sub(r"^([^/:]+):/?", r"ssh://\1/", remote_url))
    if not (url.scheme and url.host):
        return "", ""
    return f"{url.scheme}://{url.netloc}" if url.scheme in ("http", "https") else f"https://{url.host}", url.path or ""


def _parse(address: str) -> Url:
    try:
        return parse_url(address)
    except LocationParseError:
        return Url()


def _address(name: str) -> str:
    url = _parse(variable(name))
    if url.scheme not in ("http", "https") or not url.host or url.auth or url.query or url.fragment:
        raise PfgitopsError(f"set {name} to the forge's address, with no login, such as https://git.example.com.")
    return url.url.rstrip("/")


def _repository(path: str, name: str) -> str:
    path = path.strip("/").removesuffix(".git")
    if not re.fullmatch(r"[\w.-]+(/[\w.-]+)+", path, re.ASCII):
        raise PfgitopsError(f"the repository's name on the forge is not known. Set {name} to OWNER/NAME.")
    return path


def _token(*names: str) -> str:
    token = variable(*names)
    if not re.fullmatch("[!-~]+", token):
        fault = "the forge's token holds a blank or a character that no token has" if token else "no token is given"
        raise PfgitopsError(f"{fault}. Set {' or '.join(names)} to an access token for the forge.")
    return token
