"""Changing host overrides in a running resolver: the same records as after a restart, and no query lost meanwhile."""

import json
import random

import pytest

from renderer.services.dns.kinds import HOSTS
from renderer.services.dns.updates import can_update
from renderer.services.dns.wildcards import WILDCARDS
from renderer.services.dns.zones import ZONES
from tests.lab.traffic import steady_queries
from tests.pusher.samples import alias, commit_entries, entry, hand_host, host
from tests.services.test_served import apply, options, resolver, resolvers, revert

ADDRESSES = ["192.0.2.1", "192.0.2.5", "192.0.2.77", "10.0.0.1", "8.8.4.4", "127.0.0.1", "2001:db8::1", "2a00::1"]
NAMES = ["nas.example.com", "www.example.com", "a.www.example.com", "example.com", "b.home.arpa", "c.site.test"]
MAPPING = "<staticmap><hostname>nas</hostname><domain>example.com</domain><ipaddr>192.0.2.77</ipaddr></staticmap>"
CUSTOM = """local-data: "WWW.example.com 60 IN A 10.0.0.1"
local-data: 'www.example.com TXT "a b"'
local-data-ptr: "2a00::1 www.example.com"
"""


def named(name, ip, service="unbound"):
    label, _, domain = name.partition(".")
    return entry(HOSTS[service], host=label, domain=domain, ip=ip)


def control(firewall, command):
    line = f"/usr/local/sbin/unbound-control -c $g[unbound_chroot_path]/unbound.conf {command}"
    return firewall.php(f'$toreturn = stream_get_contents(popen("{line}", "r"));').splitlines()


def test_a_run_of_updates_leaves_what_a_restart_does(repo, boot):
    """Names share addresses, and so reverse records, with each other, DHCP, the firewall and the custom options."""
    settings = f"<regdhcpstatic/>{options(CUSTOM)}{hand_host('Files', '192.0.2.5')}"
    firewall = boot(resolver("unbound", settings, f"<dhcpd><lan><enable/>{MAPPING}</lan></dhcpd>"))
    files = "$toreturn = array_map('file_get_contents', glob($g['etc_path'] . '/{hosts,unbound/host_*}', GLOB_BRACE));"
    chance = random.Random(16)

    def served():
        return sorted(control(firewall, "list_local_data")), firewall.php(files)

    for _ in range(2):
        for _ in range(5):
            names = chance.sample(NAMES, chance.randint(2, 5))
            hosts = [named(name, ",".join(chance.sample(ADDRESSES, chance.randint(1, 4)))) for name in names]
            aliases = [alias("also", name[:3]) for name in names if name in NAMES[:2]][:1]
            commit_entries(repo, *hosts, *aliases)
            assert "updated unbound in place; restarted nothing" in repo.run("apply", "--allow-deletes").out
        updated = served()
        firewall.php("services_unbound_configure(false);")
        assert (served(), len(updated[1])) == (updated, 2)


@resolvers
def test_no_query_is_lost_or_answered_from_upstream(repo, boot, service):
    """Upstream has other addresses for the name. The reverse record moves too. Then a failed probe undoes a change."""
    firewall = boot(resolver(service))
    old, new = (
        [named("app.public.example", f"192.0.2.{n}", service), host(f"h{n}", "10.0.0.1", service)] for n in (7, 8)
    )
    apply(repo, *old)
    answers = {
        ("app.public.example.", "A"): {"192.0.2.7", "192.0.2.8"},
        ("1.0.0.10.in-addr.arpa.", "PTR"): {"h7.example.com.", "h8.example.com."},
    }
    if service == "unbound":
        answers["app.public.example.", "AAAA"] = {""}
        assert firewall.resolve("cached.public.example") == ["198.51.100.1"]

    with steady_queries(firewall.dns_endpoint(service), answers) as seen:
        assert apply(repo, *new).cost == (2, 1, {})
        commit_entries(repo, *old)
        probe = "--probe=tcp://{}:{}".format(*firewall.endpoint("192.0.2.99", 9))
        assert "were put back" in repo.run("apply", "--allow-deletes", probe, "--probe-timeout=1", code=1).err

    assert (seen, firewall.restarts) == (answers, {})
    assert firewall.resolve("app.public.example", service=service) == ["192.0.2.8"]
    if service == "unbound":
        cache = "\n".join(control(firewall, "dump_cache"))
        assert ("cached.public.example" in cache, "app.public.example" in cache) == (True, False)
        assert "10.in-addr.arpa. static" in control(firewall, "list_local_zones")


@resolvers
def test_a_wildcard_that_a_revert_left_behind_calls_for_a_restart(repo, boot, service):
    """An update in place would change the host, and go on serving the wildcard."""
    firewall = boot(resolver(service))
    www = host("www", "192.0.2.7", service)
    revert(repo, [www], [www, entry(WILDCARDS[service], domain="apps.example.com", ip="192.0.2.8")])

    assert apply(repo, host("www", "192.0.2.9", service)).cost == (2, 1, {service: 1})
    assert firewall.resolve("any.apps.example.com", service=service) == []


def test_the_plan_says_which_it_will_be(repo, firewall):
    firewall.boot()

    def planned(*more, flags=()):
        commit_entries(repo, host("www", "192.0.2.7"), *more)
        review = json.loads(repo.run("plan", "--format=json", *flags).out)
        assert review["restarts"] == ["unbound"]
        return review["updates"]

    assert planned() == ["unbound"]
    assert "Restarts: none.\nUpdates in place: unbound.\n" in repo.run("plan").out
    assert planned(entry(WILDCARDS["unbound"], domain="apps.example.com", ip="192.0.2.8")) == []
    assert planned(entry(ZONES["unbound"], domain="k8s.example.com", ip="192.0.2.53")) == []
    firewall.mark_dirty("unbound")
    assert planned(flags=["--allow-pending"]) == []
    (firewall.varrun_path / "unbound.dirty").unlink()
    firewall.crash("unbound")
    assert planned() == []


@pytest.mark.parametrize(
    ("zone_type", "old", "new", "expected"),
    [
        ("transparent", "192.0.2.7", "192.0.2.8", True),
        ("static", "192.0.2.7", "192.0.2.8", False),
        ("static", "192.0.2.7", "192.0.2.7,192.0.2.8", True),
        ("refuse", "192.0.2.7", "", True),
        ("redirect", "", "192.0.2.8", False),
        ("redirect", "192.0.2.7", "192.0.2.7", True),
    ],
)
def test_the_system_domains_type_can_call_for_a_restart(zone_type, old, new, expected):
    def config(ip):
        hosts = [{"host": "www", "domain": "home.arpa", "ip": ip}] if ip else []
        return {
            "system": {"domain": "home.arpa"},
            "unbound": {"system_domain_local_zone_type": zone_type, "hosts": hosts},
        }

    assert can_update("unbound", [], config(old), config(new)) is expected


def test_an_update_that_fails_or_is_cut_short_ends_in_a_restart(repo, firewall):
    firewall.boot()
    firewall.inject("update", "error")

    result = apply(repo, host("www", "192.0.2.7"))

    assert "could not update unbound in place (injected error at update); restarted unbound." in result.out
    assert (result.cost, firewall.resolve("www.example.com")) == ((2, 1, {"unbound": 1}), ["192.0.2.7"])

    firewall.inject("update", "die")
    commit_entries(repo, host("www", "192.0.2.8"))
    repo.run("apply", code=5)

    assert (repo.apply().cost, firewall.resolve("www.example.com")) == ((2, 0, {"unbound": 1}), ["192.0.2.8"])
    assert apply(repo, host("www", "192.0.2.9")).cost == (2, 1, {})


def test_a_record_that_a_custom_option_gives_too_stays_however_it_is_written(repo, boot):
    """The lab passes on only one directive a line, so these go in a file that the test includes itself."""
    firewall = boot(resolver("unbound"))
    apply(repo, *(host(name, "192.0.2.7") for name in "abcde"))
    with (firewall.root / "etc/unbound/unbound.conf").open("a") as conf:
        conf.write(f"server:include: {firewall.root}/etc/unbound/own.conf\n")
    (firewall.root / "etc/unbound/own.conf").write_text(
        """local-zone: "a.example.com" transparent local-data: "a.example.com A 192.0.2.7"
        local-data: "b.example.com 1h IN A 192.0.2.7" local-data: 'c.example.com in 60 a 192.0.2.7'
        local-data:
            "d.example.com A 192.0.2.7" # local-data: "e.example.com A 192.0.2.7"
        local-data: 'z.example.com TXT "#"' local-data-ptr: "192.0.2.7 1d a.example.com"
        """
    )

    assert apply(repo, host("other", "192.0.2.8")).cost == (2, 1, {})

    assert [name for name in "abcde" if firewall.resolve(f"{name}.example.com")] == list("abcd")
    assert firewall.resolve("192.0.2.7", "PTR") == ["a.example.com."]


@pytest.mark.parametrize(
    ("settings", "server", "backend", "is_warned"),
    [
        ("<regdhcp/>", "<enable/>", "", True),
        ("<regdhcp/>", "<enable/>", "<dhcpbackend>kea</dhcpbackend>", False),
        ("<regdhcp/>", "", "", False),
        ("<regdhcpstatic/>", "<enable/>", "", False),
    ],
)
def test_the_plan_warns_if_lease_registration_will_empty_the_cache(repo, boot, settings, server, backend, is_warned):
    boot(resolver("unbound", settings, f"<dhcpd><lan>{server}</lan></dhcpd>{backend}"))

    assert ("empty its cache" in apply(repo, host("www", "192.0.2.7")).err) is is_warned
    assert "empty its cache" not in repo.run("plan").err
