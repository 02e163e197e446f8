"""Small firewalls and jobs, and ways to look at and edit a target of either sort."""

from renderer.pfsense import tree
from renderer.pfsense.kinds import BACKEND, FRONTEND
from renderer.pusher.ledger import read_ledger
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
    return tree.settled({key: value for key, value in target.config().items() if key != "revision"})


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
