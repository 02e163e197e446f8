"""Small firewalls and jobs, and ways to look at and edit a target of either sort."""

import shutil

from renderer.errors import Problems, Where
from renderer.fragments.writer import write_fragments
from renderer.pfsense import tree
from renderer.pfsense.kinds import Entry
from renderer.pusher.ledger import read_ledger
from renderer.services.bgp.kinds import FRR_NEIGHBOR
from renderer.services.dns.kinds import HOST_ALIASES, HOSTS
from renderer.services.haproxy.kinds import BACKEND, FRONTEND
from tests.objects import backend, declared, frontend
from tests.support import EMPTY_FIREWALL

WAN = "203.0.113.1"
POOLS = "$config['installedpackages']['haproxy']['ha_pools']['item']"


def hand_backend(name, port=8080):
    server = f"<name>s1</name><address>192.0.2.10</address><port>{port}</port>"
    return (
        f"<item><name>{name}</name><check_type>none</check_type><ha_servers><item>{server}</item></ha_servers></item>"
    )


def hand_frontend(name, pool="", port=8000, kind="http"):
    bind = f"<a_extaddr><item><extaddr>wan_ipv4</extaddr><extaddr_port>{port}</extaddr_port></item></a_extaddr>"
    fields = f"<status>active</status><type>{kind}</type><backend_serverpool>{pool}</backend_serverpool>"
    return f"<item><name>{name}</name>{fields}{bind}</item>"


def config_with(backends="", frontends="", top=""):
    """The empty firewall with these hand-made entries, and these further sections."""
    text = EMPTY_FIREWALL.replace("<ha_pools>", f"<ha_pools>{backends}").replace("<revision>", f"{top}<revision>")
    return text.replace("<ha_backends>", f"<ha_backends>{frontends}")


HAND_MADE = config_with(hand_backend("nas"), hand_frontend("home", "nas"))


def pool(name, port=8080, **definition):
    return backend(name, f"192.0.2.10:{port}", **{"check_type": "none"} | definition)


def site(port=8080, *more, **definition):
    """The backend `web` on that port, behind the frontend `www` on port 80."""
    return declared(pool("web", port, **definition), frontend("www", "web"), *more)


def backends(target):
    return {row["name"]: row for row in tree.rows(target.config(), *BACKEND.path)}


def frontends(target):
    return {row["name"]: row for row in tree.rows(target.config(), *FRONTEND.path)}


def port_of(target, name="web"):
    return int(backends(target)[name]["ha_servers"]["item"][0]["port"])


def held(target, owner="demo"):
    return sorted(key for _, key in read_ledger(target.config())[owner].entries)


def entries(target):
    """The whole configuration but its revision."""
    return tree.as_reloaded({key: value for key, value in target.config().items() if key != "revision"})


def edit(target, old, new):
    """Change config.xml behind the pusher's back."""
    text = target.config_path.read_text()
    assert old in text
    target.config_path.write_text(text.replace(old, new, 1))


def refused(repo, *flags, code, env=None):
    """Assert that plan and apply both exit with this code and leave config.xml alone; give apply's errors."""
    before = repo.target.config_path.read_bytes()
    repo.run("plan", "--rev", "HEAD", *flags, code=code, env=env)
    result = repo.run("apply", *flags, code=code, env=env)
    assert repo.target.config_path.read_bytes() == before
    return result.err


def entry(kind, **fields):
    """An entry as a plugin would make it."""
    problems = Problems()
    record = kind.fields.read(fields, Where(problems))
    assert not problems
    return Entry(kind, record)


def host(name, ip, service="unbound"):
    return entry(HOSTS[service], host=name, domain="example.com", ip=ip)


def alias(name, parent, service="unbound"):
    return entry(HOST_ALIASES[service], host=name, domain="example.com", parent=f"{parent}.example.com")


def web(port, name="web", **fields):
    servers = [{"name": "s1", "address": "192.0.2.10", "port": str(port)}]
    return entry(BACKEND, name=name, check_type="none", ha_servers=servers, **fields)


def www(port=80):
    bind = [{"extaddr": "wan_ipv4", "extaddr_port": str(port)}]
    return entry(FRONTEND, name="www", status="active", type="http", backend_serverpool="web", a_extaddr=bind)


def neighbour(address, **fields):
    return entry(FRR_NEIGHBOR, **{"peer": address, "asnum": "64512"} | fields)


def commit_entries(repo, *wanted, owner="demo"):
    """Commit the fragments of these entries, which may be of any kind."""
    shutil.rmtree(repo.path / "rendered", ignore_errors=True)
    marked = [Entry(entry.kind, entry.kind.marked(entry.record, owner)) for entry in wanted]
    for path, data in write_fragments(marked, owner).items():
        repo.write(f"rendered/{path}", data)
    return repo.commit()


def hand_host(name, ip, *aliases):
    items = "".join(f"<item><host>{name}</host><domain>example.com</domain></item>" for name in aliases)
    return f"<hosts><host>{name}</host><domain>example.com</domain><ip>{ip}</ip><aliases>{items}</aliases></hosts>"


def host_names(target, service="unbound"):
    """Each host override's first label, with those of its aliases."""
    hosts = tree.rows(target.config(), service, "hosts")
    return [(row["host"], [alias["host"] for alias in tree.rows(row, "aliases", "item")]) for row in hosts]


# Something hand-made in the lists of every service.
LIVED_IN = (
    HAND_MADE.replace("</unbound>", f"{hand_host('nas', '192.0.2.5', 'files')}</unbound>")
    .replace("<virtualip>", f"<dnsmasq><enable/>{hand_host('nas', '192.0.2.5', 'files')}</dnsmasq><virtualip>")
    .replace(
        "<frr>", "<frrbgpneighbors><config><peer>192.0.2.2</peer><asnum>64501</asnum></config></frrbgpneighbors><frr>"
    )
)
