"""The resolvers, the packet filter and FRR: what they serve, against what is saved."""

import base64

import pytest

from renderer.pusher.targets.live.script import php_call
from renderer.services.dns.wildcards import WILDCARDS
from renderer.services.filter.kinds import FIREWALL_ALIAS
from tests.lab.samples import assign
from tests.pusher.samples import alias, commit_entries, config_with, entries, entry, hand_host, host, neighbour

RULE = (
    "<filter><rule><floating>yes</floating><source><address>nodes</address></source>"
    "<destination><any></any></destination></rule></filter>"
)
GROUP = (
    "<frrbgpneighbors><config><peer>nodes</peer><asnum>64512</asnum><passive>on</passive></config></frrbgpneighbors>"
)
NEIGHBOURS = "installedpackages/frrbgpneighbors/config"
resolvers = pytest.mark.parametrize("service", ["unbound", "dnsmasq"])


def resolver(service, settings="", top=""):
    text = config_with(top=f"{top}<dnsmasq></dnsmasq>").replace("<unbound>\n\t\t<enable></enable>", "<unbound>")
    return text.replace(f"<{service}>", f"<{service}><enable/>{settings}")


def options(text):
    return f"<custom_options>{base64.b64encode(text.encode()).decode()}</custom_options>"


def table(members):
    return entry(FIREWALL_ALIAS, name="nodes", type="network", address=members)


def apply(repo, *wanted, env=None):
    commit_entries(repo, *wanted)
    return repo.apply("--allow-deletes", env=env)


def fails(repo, *wanted, env=None):
    """Assert that applying these entries fails and leaves the previous ones; give its errors."""
    before = entries(repo.target)
    commit_entries(repo, *wanted)
    errors = repo.run("apply", "--allow-deletes", code=1, env=env).err
    assert entries(repo.target) == before
    return errors


def revert(repo, old, new, env=None):
    """Apply one state and then another, and put the first config.xml back as Config History does; give the plan."""
    apply(repo, *old, env=env)
    saved = repo.target.config_path.read_text()
    apply(repo, *new, env=env)
    repo.target.config_path.write_text(saved)
    (repo.target.tmp_path / "config.cache").unlink(missing_ok=True)
    commit_entries(repo, *old)
    return repo.run("plan", "--exit-code", code=3, env=env).out


@resolvers
def test_a_resolver_that_keeps_its_old_records_fails_the_apply(repo, boot, service):
    """Whether a name is new, has a new address, or should be gone."""
    firewall = boot(resolver(service))
    apply(repo, host("www", "192.0.2.7", service), alias("old", "www", service))
    firewall.ignore_restarts(service)

    errors = fails(repo, host("www", "192.0.2.8", service), host("six", "2001:db8::7", service))

    assert "record www.example.com 192.0.2.8 is absent" in errors
    assert "record six.example.com 2001:db8::7 is absent" in errors
    assert "record old.example.com 192.0.2.7 is present" in errors


@resolvers
def test_a_revert_of_a_record_is_seen_and_mended(repo, boot, service):
    """Config History restarts nothing."""
    firewall = boot(resolver(service))

    plan = revert(repo, [host("www", "192.0.2.7", service)], [host("www", "192.0.2.8", service)])

    assert "record www.example.com 192.0.2.7" in plan
    assert repo.apply().cost == (2, 0, {service: 1})
    assert firewall.resolve("www.example.com", service=service) == ["192.0.2.7"]


@resolvers
def test_a_wildcard_that_a_revert_left_behind_is_seen_and_mended(repo, boot, service):
    """Unbound's own file still has it, which must not pass for a custom option that asks for it."""
    firewall = boot(resolver(service))
    www = host("www", "192.0.2.7", service)

    plan = revert(repo, [www], [www, entry(WILDCARDS[service], domain="apps.example.com", ip="192.0.2.8")])

    assert "record *.apps.example.com 192.0.2.8 is still served, but no longer saved" in plan
    assert repo.apply().cost == (2, 0, {service: 1})
    assert firewall.resolve("any.apps.example.com", service=service) == []


@resolvers
def test_records_from_elsewhere_are_no_difference(repo, boot, service):
    """DHCP and a custom option may give our name another address, or keep the one that we remove."""
    mapping = "<staticmap><hostname>nas</hostname><domain>example.com</domain><ipaddr>192.0.2.77</ipaddr></staticmap>"
    custom = {"unbound": 'local-data: "www.example.com. A 192.0.2.7"', "dnsmasq": "address=/example.com/192.0.2.7"}
    settings = f"<regdhcpstatic/>{options(custom[service])}{hand_host('Files', '192.0.2.5')}"
    firewall = boot(resolver(service, settings, f"<dhcpd><lan><enable/>{mapping}</lan></dhcpd>"))

    apply(repo, host("nas", "192.0.2.30", service), host("www", "192.0.2.7", service))
    assert firewall.resolve("nas.example.com", service=service) == ["192.0.2.30", "192.0.2.77"]
    apply(repo, host("nas", "192.0.2.77", service))
    apply(repo, host("other", "192.0.2.9", service))

    assert firewall.resolve("nas.example.com", service=service) == ["192.0.2.77"]
    assert firewall.resolve("www.example.com", service=service) == ["192.0.2.7"]


def test_dnsmasq_is_asked_where_it_listens(repo, boot):
    """Here on another port, not on loopback, and for more names than one batch holds."""
    firewall = boot(resolver("dnsmasq", "<port>5353</port><interface>lan</interface>"))
    hosts = [host(f"h{number}", "192.0.2.7", "dnsmasq") for number in range(40)]
    apply(repo, *hosts)
    firewall.ignore_restarts("dnsmasq")

    errors = fails(repo, *hosts, host("new", "192.0.2.7", "dnsmasq"))

    assert errors.count("is absent") == 1


def test_dnsmasq_that_custom_options_move_is_only_checked_for_running(repo, boot):
    """Where it listens is then not known."""
    boot(resolver("dnsmasq", f"<port>1</port>{options('port=5353')}"))

    assert "warning" not in apply(repo, host("www", "192.0.2.7", "dnsmasq")).err


def test_rules_that_pf_refuses_without_naming_a_line_fail_the_apply(repo, boot, flavour):
    """PfSense reports that reload as done."""
    firewall = boot(config_with(top=RULE), flavour=flavour)
    apply(repo, table("192.0.2.7"))
    firewall.ignore_restarts("filter")

    assert "pf refused the rules" in fails(repo, table("192.0.2.8"))
    assert firewall.pfctl("-t", "nodes", "-T", "show") == ["   192.0.2.7"]


@pytest.mark.parametrize("count", [2, 200])
def test_a_table_that_was_changed_by_hand_is_seen_and_mended(repo, boot, flavour, count):
    """Master skips the reload, since its rules are the same."""
    firewall = boot(config_with(top=RULE), flavour=flavour)
    members = ["10.0.0.0/8", *(f"2001:db8::{number:x}" for number in range(1, count))]
    apply(repo, table(" ".join(members)))
    firewall.pfctl("-t", "nodes", "-T", "replace", *members, "198.51.100.9")

    assert "table nodes" in repo.run("plan", "--exit-code", code=3).out
    repo.apply()
    assert [line.strip() for line in firewall.pfctl("-t", "nodes", "-T", "show")] == members


def test_a_table_that_no_rule_uses_is_judged_by_the_loaded_ruleset(repo, boot):
    """Pf drops such a table, which is no difference."""
    firewall = boot()

    assert "192.0.2.8" in revert(repo, [table("192.0.2.7")], [table("192.0.2.8")])
    repo.apply()
    assert "nodes" not in firewall.pfctl("-s", "Tables")


def test_members_that_pfsense_expands_are_not_compared(repo, boot):
    """An adopted alias may hold host names and other aliases, which pf never shows as they are."""
    firewall = boot(config_with(top=RULE))
    apply(repo, table("192.0.2.7"))
    firewall.gui_save(assign("aliases/alias/0/address", "www.example.com other_alias"))

    assert "not served" not in repo.run("status").out


def test_a_second_reload_in_one_request_loads_the_rules_as_they_are_then(boot):
    """Master would load those of the first reload again, so that a rollback undid nothing."""
    firewall = boot(flavour="master")
    rule = {"type": "pass", "interface": "lan", "ipprotocol": "inet", "destination": {"any": ""}}
    reloads = (
        assign("filter/rule", [rule | {"source": {"address": address}}]) + "pfgitops_reload_filter();"
        for address in ("192.0.2.1", "192.0.2.2")
    )

    firewall.php(php_call("read", {}) + "".join(reloads))

    rules = (firewall.tmp_path / "rules.debug").read_text()
    assert ("from 192.0.2.1 to" in rules, "from 192.0.2.2 to" in rules) == (False, True)


def test_a_line_that_frr_cannot_parse_fails_the_apply(repo, boot):
    """The reload goes on in the background, and its result is thrown away."""
    boot()

    errors = fails(repo, neighbour("192.0.2.11", timers_keepalive="10"))

    assert "refused for the line `neighbor 192.0.2.11 timers 10`" in errors


def test_a_setting_that_bgpd_refuses_fails_the_apply(repo, boot):
    """These two exclude each other."""
    boot()

    errors = fails(repo, neighbour("192.0.2.11", ttlsecurityhops="1", ebgpmultihop="2"))

    assert "ebgp-multihop of neighbour 192.0.2.11 is absent" in errors


def test_a_hand_made_line_that_blocks_every_reload_is_named_first(repo, boot):
    """Its password is not shown."""
    firewall = boot()
    hand_made = {"peer": "192.0.2.2", "asnum": "64501", "password": "two words", "password_type": "frr"}
    firewall.gui_save(assign(NEIGHBOURS, [hand_made]))
    firewall.boot()

    errors = fails(repo, neighbour("192.0.2.11"))

    assert "FRR refuses the line `neighbor 192.0.2.2 password (secret)`" in errors
    assert firewall.writes == 0


def test_a_revert_of_a_neighbour_is_seen_and_mended_without_showing_a_password(repo, boot):
    """Settings that come from the group count as the neighbour's."""
    firewall = boot(config_with().replace("<frr>", f"{GROUP}<frr>"))
    secrets = {"PFGITOPS_SECRET_OLD": "first-marker", "PFGITOPS_SECRET_NEW": "second-marker"}
    old, new = (
        neighbour("2001:db8::11", asnum="", peergroup="nodes", password={"secret": name}, password_type="frr")
        for name in ("OLD", "NEW")
    )

    plan = revert(repo, [old], [new], env=secrets)

    assert "password of neighbour 2001:db8::11" in plan
    assert "marker" not in plan
    repo.apply(env=secrets)
    assert " neighbor 2001:db8::11 password first-marker" in firewall.frr_running


def test_a_neighbour_that_was_shut_down_by_hand_is_a_remark(repo, boot):
    """An operator drains a node that way."""
    firewall = boot()
    apply(repo, neighbour("192.0.2.11"))
    firewall.frr_running.append(" neighbor 192.0.2.11 shutdown")

    assert "neighbour 192.0.2.11 was shut down by hand" in repo.run("plan", "--exit-code").err


def test_a_carp_backup_gets_its_frr_file_and_is_not_compared(repo, boot):
    """A failover starts FRR on the file that is there."""
    firewall = boot()
    vip = assign("virtualip/vip", [{"mode": "carp", "uniqid": "abc", "subnet": "192.0.2.254"}])
    firewall.gui_save(vip + assign("installedpackages/frr/config/0/carpstatusvid", "_vipabc"))
    firewall.carp("BACKUP")

    apply(repo, neighbour("192.0.2.11"))

    assert "neighbor 192.0.2.11 remote-as 64512" in firewall.frr_conf
    assert not firewall.running("frr")


@pytest.mark.parametrize(
    ("added", "subject"),
    [
        (host("new", "192.0.2.8"), "record new.example.com 192.0.2.8"),
        (table("192.0.2.0/24"), "table nodes"),
        (neighbour("192.0.2.11"), "neighbour 192.0.2.11"),
    ],
    ids=["unbound", "filter", "frr"],
)
def test_a_revert_that_removes_a_whole_entry_is_found_and_mended(repo, boot, added, subject):
    """Nothing in config.xml, the ledger or git then names the entry that is still served."""
    boot()
    kept = host("www", "192.0.2.7")

    assert f"{subject} is still served, but no longer saved" in revert(repo, [kept], [kept, added])
    assert f"saved but not served: {subject} is still served" in repo.run("status").out
    assert repo.apply().cost == (2, 0, {added.kind.service: 1})
