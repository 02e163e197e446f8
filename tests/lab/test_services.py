"""DNS, BGP and the packet filter."""

import pytest

from tests.lab.fixtures import MakeFirewall
from tests.lab.samples import CONFIG, assign, call, items

HOST = {"host": "www", "domain": "example.test", "ip": "192.0.2.7", "aliases": items({"domain": "alias.test"})}


@pytest.mark.parametrize("service", ["unbound", "dnsmasq"])
def test_resolving(make_firewall: MakeFirewall, service: str) -> None:
    """Overrides and their aliases resolve, nothing else does, and DHCP restarts unless the caller says not to."""
    firewall = make_firewall(CONFIG)
    code = assign(service, {"enable": "", "hosts": [HOST, {**HOST, "ip": "2001:db8::7"}]})
    call(firewall, f"{code} services_{service}_configure(); services_{service}_configure(false);")
    assert firewall.resolve("alias.test", service=service) == ["192.0.2.7"]
    assert firewall.resolve("www.example.test", "AAAA", service) == ["2001:db8::7"]
    assert firewall.resolve("other.test", service=service) == []
    assert firewall.php(f"$toreturn = isvalidpid($g['varrun_path'] . '/{service}.pid');")
    assert firewall.restarts == {service: 2, "dhcpd": 1}


def test_bad_record(make_firewall: MakeFirewall, flavour: str) -> None:
    """A label that is too long fails the check and keeps Unbound down, although the restart returns 0."""
    firewall = make_firewall(CONFIG, flavour=flavour)
    check = "require_once 'unbound.inc'; $toreturn[] = test_unbound_config(['enable' => ''], $output);"
    code = assign("unbound", {"enable": "", "hosts": [HOST]}) + check
    code += assign("unbound/hosts/0/host", "x" * 64) + check
    code += "$toreturn[] = services_unbound_configure(false); $toreturn[] = isset($config['openvpn']);"
    assert call(firewall, code) == [0, 1, 0, flavour == "2.7.2"]
    assert not firewall.running("unbound")


def test_frr(make_firewall: MakeFirewall) -> None:
    """FRR comes up in the background, drops an unknown peer group, and its parser judges the file."""
    firewall = make_firewall(CONFIG)
    neighbours = [
        {"peer": "metallb", "asnum": "64512", "sendcommunity": "disabled"},
        {"peer": "192.0.2.11", "peergroup": "metallb", "descr": "node one", "bfdenable": "on"},
        {"peer": "2001:db8::11", "peergroup": "unknown", "asnum": "external"},
    ]
    code = assign("installedpackages/frr/config", [{"enable": "on"}])
    code += assign("installedpackages/frrbgp/config", [{"enable": "on", "asnum": "64500"}])
    code += assign("installedpackages/frrbgpneighbors/config", neighbours) + "require_once 'frr.inc';"
    call(firewall, f"{code} frr_generate_config();")
    firewall.wait_idle()
    assert firewall.php("$toreturn = is_process_running('bgpd');")
    assert "neighbor 192.0.2.11 peer-group metallb" in firewall.frr_conf
    assert "unknown" not in firewall.frr_conf
    assert firewall.check_frr()
    code += assign("installedpackages/frrbgpneighbors/config/1/descr", "a\nnonsense")
    call(firewall, f"{code} frr_generate_config();")
    with pytest.raises(AssertionError, match="nonsense"):
        firewall.check_frr()


def test_openbgpd(make_firewall: MakeFirewall) -> None:
    """A neighbour is written inside its group, and left out if the group is unknown."""
    firewall = make_firewall(CONFIG)
    neighbours = [{"neighbor": "192.0.2.11", "groupname": "metallb"}, {"neighbor": "192.0.2.12", "groupname": "x"}]
    code = assign("installedpackages/openbgpdgroups/config", [{"name": "metallb", "remoteas": "64512"}])
    code += assign("installedpackages/openbgpdneighbors/config", neighbours)
    call(firewall, f"{code} require_once 'openbgpd.inc'; openbgpd_install_conf();")
    assert "\tneighbor 192.0.2.11 {" in firewall.bgpd_conf
    assert "192.0.2.12" not in firewall.bgpd_conf


def test_filter(make_firewall: MakeFirewall) -> None:
    """A queued reload reads the saved aliases, and a failed one returns null and keeps the old tables."""
    firewall = make_firewall(CONFIG)
    firewall.gui_save(assign("aliases/alias", [{"name": "nodes", "address": "192.0.2.11 192.0.2.12"}]))
    call(firewall, "filter_configure();")
    firewall.wait_idle()
    firewall.inject("before-restart", "fail", service="filter")
    reload = "unset($config['aliases']); alias_make_table($config); $toreturn = json_encode([filter_configure_sync()]);"
    assert call(firewall, reload) == "[null]"
    assert "There were error(s) loading the rules" in (firewall.varrun_path / "filter_reload_status").read_text()
    assert firewall.tables == {"nodes": ["192.0.2.11", "192.0.2.12"]}
    assert (call(firewall, reload), firewall.tables) == ("[0]", {})
