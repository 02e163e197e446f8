"""Inputs on which the work could grow with the square of their size."""

from functools import partial

from tests.benchmark.commands import ENVIRONMENT, PFGITOPS
from tests.benchmark.measure import in_turns, run
from tests.benchmark.objects import PLUGINS
from tests.objects import backend, declared, frontend, ingress, lookup, service
from tests.support import Repo


def _repository(path, objects):
    repo = Repo(path)
    plugins = {name: PLUGINS[name] for name in ("haproxy-declarative", "haproxy-ingress-proxy")}
    repo.write("pfgitops.yaml", {"controller-id": "bench", "sources": ["objects.yaml"], "plugins": plugins})
    repo.write("objects.yaml", *objects)
    return repo


def missing_services(folder, number, rounds):
    """`render` with that many Services and half as many misspelt ones, and with a tenth of each."""
    jobs = {}
    for name, size in (("large", number), ("small", number // 10)):
        backends = (backend(f"app-{n}", lookup(f"team-{n // 20}/servce-{n}")) for n in range(0, size, 2))
        services = (service(f"team-{n // 20}/service-{n}", ports={80: 30000 + n}) for n in range(size))
        repo = _repository(folder / f"missing-{name}", [declared(*backends), *services])
        jobs[name] = partial(run, [*PFGITOPS, "render"], repo.path, ENVIRONMENT, refusal="Did you mean")
    return in_turns(rounds, **jobs)


def hostless_bytes(folder, hosts):
    """The size of the fragments of that many hosts, and a tenth as many paths with no host that lead elsewhere."""
    other = {"haproxy-ingress-proxy.pfsense.org/backend": "other"}
    objects = [
        declared(frontend("web"), backend("ingress", "192.0.2.11:80"), backend("other", "192.0.2.12:80")),
        *(ingress(f"apps/app-{n}", f"app-{n}.example.com") for n in range(hosts)),
        *(ingress(f"apps/path-{n}", f"/path-{n}", annotations=other) for n in range(hosts // 10)),
    ]
    repo = _repository(folder / f"hostless-{hosts}", objects)
    repo.run("render")
    return sum(map(len, repo.files().values()))
