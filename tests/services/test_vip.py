"""Virtual IPs: their checks, their users, and their order around the other services' restarts."""

import json
import time

import pytest

from renderer.pfsense import tree
from renderer.pusher.targets.live import target as live_target
from tests.objects import declared, frontend
from tests.pusher.samples import config_with, edit, entries, pool, refused
from tests.support import ConfigFile

ADDRESS = "192.0.2.80"
EDGE = "lan 192.0.2.253/32"
SECRET = {"PFGITOPS_SECRET_CARP": "by-hand-pw"}
HAND_CARP = (
    "<vip><mode>carp</mode><interface>lan</interface><vhid>7</vhid><advskew>0</advskew><advbase>1</advbase>"
    "<password>by-hand-pw</password><uniqid>abc</uniqid><type>single</type><subnet_bits>24</subnet_bits>"
    "<subnet>192.0.2.7</subnet></vip>"
)
WITH_CARP = config_with().replace("<virtualip>", f"<virtualip>{HAND_CARP}")


def vip(address=f"{ADDRESS}/24", **keys):
    return {"type": "virtual-ip", "interface": "lan", "address": address} | keys


def carp(address="192.0.2.7/24", **keys):
    return vip(address, **{"mode": "carp", "vhid": 7, "password": {"secret": "CARP"}} | keys)


def served():
    bind = {"extaddr": "custom", "extaddr_custom": ADDRESS, "extaddr_port": 6443}
    return pool("web"), frontend("api", "web", a_extaddr=[bind])


def stored(target, address):
    return next(row for row in tree.rows(target.config(), "virtualip", "vip") if row["subnet"] == address)


def apply(repo, *resources, flags=(), env=SECRET):
    """Apply these resources, and give the steps that the firewall took."""
    repo.publish(declared(*resources))
    repo.target.steps.clear()
    assert "confirmed" in repo.apply("--allow-deletes", *flags, env=env).out
    return repo.target.steps


@pytest.fixture
def on_file(repo, tmp_path):
    def make(text=WITH_CARP):
        repo.target = ConfigFile(tmp_path / "config.xml", text)
        return repo.target

    return make


@pytest.mark.parametrize(
    ("resource", "message"),
    [
        (vip(ADDRESS), "with a prefix length"),
        (vip("192.0.2.0/24"), "is the network address"),
        (vip("192.0.2.255/24"), "is the broadcast address"),
        (vip("224.0.0.18/24"), "cannot be a virtual IP"),
        (vip(interface="igb0"), "pfSense's own name"),
        (vip(vhid=3), "is only for a CARP address"),
        (vip(mode="carp", vhid=3), "needs `password`"),
        (carp(password="hunter2"), "must not be written here"),
        (carp(interface="lo0"), "can hold only IP aliases"),
    ],
)
def test_render_makes_the_forms_checks(repo, resource, message):
    """What pfSense's form refuses is an error, and a literal password is not repeated."""
    errors = repo.render(declared(resource), code=1).err
    assert message in errors
    assert "hunter2" not in errors


def test_a_tenant_needs_the_type_the_address_and_the_secret(repo):
    """Each is its own permission."""
    errors = repo.render(declared(carp()), settings={"policy": {"apps": {"rawText": True}}}, code=1).err
    assert all(f".{key} does not allow" in errors for key in ("resources", "listen", "secrets"))
    allowed = {"resources": ["virtual-ip"], "listen": ["192.0.2.7"], "secrets": ["CARP"]}
    repo.render(declared(carp()), settings={"policy": {"apps": allowed}})


@pytest.mark.parametrize(
    ("resource", "message"),
    [
        (vip(interface="opt9"), "has no interface 'opt9'"),
        (vip("203.0.113.1/24"), "the address of the interface wan"),
        (carp(f"{ADDRESS}/24"), "192.0.2.7 has the same vhid"),
        (vip(interface="_vipnone"), "is no CARP address"),
        (vip("2001:db8::1/64", interface="_vipabc"), "of the other family"),
    ],
)
def test_plan_checks_an_address_against_the_firewall(repo, on_file, resource, message):
    """These would not come up, or would clash."""
    on_file()
    repo.publish(declared(resource))
    assert message in refused(repo, code=1, env=SECRET)


@pytest.mark.parametrize(
    ("section", "user"),
    [
        ("<nat><rule><destination><address>10.9.0.1</address></destination></rule></nat>", "port forward"),
        ("<nat><outbound><rule><target>10.9.0.1</target></rule></outbound></nat>", "outbound NAT rule"),
        ("<openvpn><openvpn-server><interface>{id}</interface></openvpn-server></openvpn>", "OpenVPN server"),
        ("<ipsec><phase1><interface>{id}</interface><descr>hq</descr></phase1></ipsec>", "IPsec tunnel 'hq'"),
        (
            (
                "<gateways><gateway_item><name>GW</name><interface>lan</interface><gateway>10.9.0.9</gateway>"
                "</gateway_item></gateways>"
            ),
            "gateway 'GW'",
        ),
    ],
)
def test_an_address_in_use_is_not_removed(repo, on_file, section, user):
    """The GUI refuses this too, but a scripted save would not."""
    target = on_file()
    repo.publish(declared(vip("10.9.0.1/24")))
    repo.apply()
    edit(target, "<revision>", section.format(id=f"_vip{stored(target, '10.9.0.1')['uniqid']}") + "<revision>")
    repo.publish(declared())
    assert f"the {user}" in refused(repo, "--allow-deletes", code=1)


def test_a_listener_needs_its_address(repo, on_file):
    """A missing address is only a warning, but one that is in use stays, as does a CARP address under an alias."""
    on_file()
    repo.publish(declared(*served()))
    assert f"it listens on {ADDRESS}, which is neither" in repo.run("plan").err
    repo.publish(declared(*served(), carp(), vip(interface="_vipabc")))
    assert "it listens on" not in repo.apply("--adopt", env=SECRET).err
    repo.publish(declared(*served(), carp()))
    assert "the HAProxy frontend 'api' uses" in refused(repo, "--allow-deletes", code=1, env=SECRET)
    repo.publish(declared(*served(), vip(interface="_vipabc")))
    assert f"the virtual IP '{ADDRESS}' uses" in refused(repo, "--allow-deletes", code=1, env=SECRET)


def test_ha_sync_leaves_a_plain_alias_behind(repo, on_file):
    """The plan says so, since the address would not fail over."""
    on_file(config_with(top="<hasync><synchronizetoip>192.0.2.2</synchronizetoip></hasync>"))
    repo.publish(declared(vip()))
    assert "never copies an IP alias" in repo.run("plan").err


def test_an_address_is_up_before_haproxy_and_down_after_it(repo, boot):
    """An edit is down, then up; a new description interrupts nothing; and a lost address comes back."""
    firewall = boot()
    assert apply(repo, vip(), *served()) == [f"up {ADDRESS}", "haproxy", "filter"]
    assert apply(repo, vip(f"{ADDRESS}/32", interface="wan"), *served()) == [
        f"down {ADDRESS}",
        f"up {ADDRESS}",
        "filter",
    ]
    assert firewall.addresses == [EDGE, f"wan {ADDRESS}/32"]
    assert apply(repo, vip(f"{ADDRESS}/32", interface="wan", description="API"), *served()) == ["filter"]
    firewall.crash("vip")
    assert f"address {ADDRESS} is absent" in repo.run("status", code=None).out
    repo.apply()
    assert apply(repo) == ["haproxy", f"down {ADDRESS}", "filter"]
    assert firewall.addresses == []


def test_a_rollback_keeps_the_order(repo, boot):
    """When the last step fails, the old address is back before HAProxy is, and the new one goes afterwards."""
    firewall = boot(flavour="master")
    apply(repo, vip(), *served())
    before = entries(firewall)
    repo.publish(declared(vip("192.0.2.81/24")))
    firewall.inject("before-restart", "fail", service="filter")
    repo.run("apply", "--allow-deletes", code=1)
    assert firewall.steps[-4:] == [f"up {ADDRESS}", "haproxy", "down 192.0.2.81", "filter"]
    assert (entries(firewall), firewall.addresses) == (before, [EDGE, f"lan {ADDRESS}/24"])


def test_an_address_that_stays_up_fails_the_apply(repo, boot):
    """Only the interface can tell, since pfSense's functions report nothing."""
    firewall = boot()
    apply(repo, vip())
    repo.publish(declared())
    firewall.ignore_restarts("vip")
    assert "but should be absent" in repo.run("apply", "--allow-deletes", code=1).err
    assert stored(firewall, ADDRESS)


def test_the_firewall_undoes_an_unconfirmed_address(repo, boot, monkeypatch):
    """Its own script also takes the address down after HAProxy has let go."""
    firewall = boot()
    before = entries(firewall)
    repo.publish(declared(vip(), *served()))
    monkeypatch.setattr(live_target.LiveFollowUp, "confirm", lambda _self: None)
    repo.run("apply")
    firewall.kill_detached()
    record = firewall.config_path.with_name("pfgitops-undo.json")
    record.write_text(json.dumps(json.loads(record.read_text()) | {"deadline": time.time()}))
    firewall.cron()
    assert firewall.steps[-3:] == ["haproxy", f"down {ADDRESS}", "filter"]
    assert (entries(firewall), firewall.addresses) == (before, [EDGE])


def test_a_hand_made_password_stays_on_the_firewall(repo, boot, monkeypatch):
    """No reply holds it, yet it survives a failed adoption. An adoption keeps the uniqid, and interrupts nothing."""
    firewall, replies, decoded = boot(WITH_CARP), [], live_target._decoded  # noqa: SLF001 - to see every reply
    monkeypatch.setattr(live_target, "_decoded", lambda text: replies.append(decoded(text)) or replies[-1])
    before, other = entries(firewall), {"PFGITOPS_SECRET_CARP": "rotated"}
    repo.publish(declared(carp()))
    assert "has another CARP password" in repo.run("apply", "--adopt", code=1, env=other).err
    firewall.inject("before-restart", "fail", service="filter")
    repo.run("apply", "--adopt", code=1, env=SECRET)
    assert entries(firewall) == before
    assert "192.0.2.7" in repr(replies)
    assert "by-hand-pw" not in repr(replies)
    assert apply(repo, carp(), flags=["--adopt"]) == ["filter"]
    assert apply(repo, carp(), env=other) == ["down 192.0.2.7", "up 192.0.2.7", "filter"]
    assert [stored(firewall, "192.0.2.7")[field] for field in ("uniqid", "password")] == ["abc", "rotated"]


def test_a_gateways_address_is_refused(repo, tmp_path):
    """The firewall would send its outbound traffic to itself."""
    gateway = "<gateway_item><interface>wan</interface><gateway>203.0.113.254</gateway><name>ISP</name></gateway_item>"
    repo.target = ConfigFile(tmp_path / "config.xml", config_with(top=f"<gateways>{gateway}</gateways>"))
    repo.publish(declared(vip("203.0.113.254/24", interface="wan")))
    assert "is the address of the gateway 'ISP'" in refused(repo, code=1)
