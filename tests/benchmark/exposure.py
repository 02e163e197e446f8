"""What `exposure` costs on a firewall with many rules and hosts."""

import random
from functools import partial

from tests.benchmark.commands import ENVIRONMENT, GIT, PFGITOPS
from tests.benchmark.measure import in_turns, run
from tests.benchmark.objects import PLUGINS
from tests.lab.tree import xml
from tests.objects import backend, declared, frontend, ingress
from tests.support import EMPTY_FIREWALL, Repo

_USUAL_PORTS = ("22", "53", "80", "443", "3306", "5432", "8000-8100")


def costs(folder, hosts, rules, rounds):
    """`plan` and `exposure` on a config.xml that has every fragment, and `exposure` with ten times the rules."""
    repo = Repo(folder / "exposure")
    plugins = {name: PLUGINS[name] for name in ("haproxy-declarative", "haproxy-ingress-proxy")}
    repo.write("pfgitops.yaml", {"controller-id": "bench", "sources": ["objects.yaml"], "plugins": plugins})
    ingresses = (ingress(f"team-{n // 40}/app-{n}", f"app-{n}.example.com") for n in range(hosts))
    repo.write("objects.yaml", declared(frontend("web"), backend("ingress", "192.0.2.11:30080")), *ingresses)

    def pfgitops(*arguments):
        return run([*PFGITOPS, *arguments], cwd=repo.path, env=ENVIRONMENT)

    pfgitops("render")
    repo.commit(**GIT)
    repo.git("gc", "--quiet")
    small, large = folder / "rules.xml", folder / "more-rules.xml"
    small.write_text(EMPTY_FIREWALL)
    pfgitops("apply", "--config-xml", small)
    applied = small.read_text()
    for path, count in ((small, rules), (large, 10 * rules)):
        path.write_text(applied.replace("</pfsense>", f"{_sections(count)}</pfsense>"))
    return in_turns(
        rounds,
        plan=partial(pfgitops, "plan", "--exit-code", "--config-xml", small),
        exposure=partial(pfgitops, "exposure", "--config-xml", small),
        large=partial(pfgitops, "exposure", "--config-xml", large),
    )


def _sections(count):
    """Hand-made rules, of which the last opens the frontend, with an alias for every 20 and a forward for every 20."""
    dice = random.Random(0)
    aliases = [
        {"name": f"group{number}", "type": "network", "address": " ".join(_clients(dice) for _ in range(5))}
        for number in range(count // 20 + 1)
    ]
    forwards = [
        {
            "interface": "wan",
            "protocol": "tcp",
            "source": {"any": ""},
            "destination": {"network": "wanip", "port": str(20000 + number)},
            "target": _server(dice),
            "local-port": dice.choice(_USUAL_PORTS[:-1]),
        }
        for number in range(count // 20)
    ]
    rules = [_rule(dice, aliases) for _ in range(count - 1)]
    rules.append(
        {"type": "pass", "interface": "wan", "protocol": "tcp", "source": {"any": ""}}
        | {"destination": {"network": "wanip", "port": "80"}}
    )
    return xml("aliases", {"alias": aliases}) + xml("nat", {"rule": forwards}) + xml("filter", {"rule": rules})


def _clients(dice):
    return f"{dice.randint(11, 99)}.{dice.randrange(256)}.{dice.randrange(256)}.0/24"


def _server(dice):
    return f"10.0.{dice.randrange(8)}.{dice.randint(1, 254)}"


def _rule(dice, aliases):
    """One in four blocks, and one in five of those blocks all that its source sends."""
    listed = {"address": dice.choice([_clients(dice), dice.choice(aliases)["name"]])}
    row = {"type": dice.choice(["pass", "pass", "pass", "block"]), "interface": dice.choice(["wan", "lan"])}
    if row["type"] == "block" and dice.randrange(5) == 0:
        return row | {"source": listed, "destination": {"any": ""}}
    port = dice.choice([dice.choice(_USUAL_PORTS), str(dice.randint(1024, 19999))])
    return row | {
        "protocol": dice.choice(["tcp", "tcp", "udp", "tcp/udp"]),
        "source": dice.choice([listed, listed, {"any": ""}]),
        "destination": {"address": _server(dice), "port": port},
    }
