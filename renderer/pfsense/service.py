"""The services behind the entries, and what config.xml says about them."""

from collections.abc import Callable
from dataclasses import dataclass

from renderer.pfsense import tree
from renderer.services.bgp.fields import FRR_LISTS
from renderer.shapes import Record


@dataclass(frozen=True)
class FirewallService:
    """A daemon that reads entries. Its check and restart are in the pusher's `services.php`.

    `off` gives the reason why its entries have no effect, if there is one. `settings` is what `off` reads, in the form
    of the pusher's projection.
    """

    name: str
    off: Callable[[Record], str | None]
    settings: Record
    packages: tuple[str, ...] = ()
    install: str = ""
    checked_when_off: bool = False

    def is_listed(self, config: Record) -> bool:
        """Whether a config.xml shows this service as installed. On a live firewall its files decide."""
        listed = tree.rows(config, "installedpackages", "package")
        if listed and self.packages:
            return any(
                tree.text(row, key).lower() in self.packages for row in listed for key in ("name", "internal_name")
            )
        return not self.packages or tree.get(config, "installedpackages", self.packages[0]) is not None


def _without_enable(*path: str) -> Callable[[Record], str | None]:
    return lambda config: "it is switched off" if tree.get(config, *path, "enable") is None else None


def _frr_off(config: Record) -> str | None:
    packages = tree.get(config, "installedpackages")
    if any(tree.text(packages, section, "config", "enable") in ("", "0") for section in ("frr", "frrbgp")):
        return "FRR or its BGP is switched off"
    if any(tree.text(packages, "frrglobalraw", "config", daemon) for daemon in ("frr", "bgpd")):
        return "FRR runs on a raw configuration"
    return None if tree.text(packages, "frrbgp", "config", "asnum") else "BGP has no local AS number"


SERVICES = {
    service.name: service
    for service in (
        FirewallService(
            "haproxy",
            off=_without_enable("installedpackages", "haproxy"),
            settings={"installedpackages": {"haproxy": {"enable": True, "carpdev": True}}},
            packages=("haproxy", "haproxy-devel"),
            install="Install haproxy under System > Package Manager.",
            checked_when_off=True,  # an invalid configuration would stay hidden until it is switched on
        ),
        *(FirewallService(name, _without_enable(name), {name: {"enable": True}}) for name in ("unbound", "dnsmasq")),
        FirewallService(
            "frr",
            off=_frr_off,
            settings={
                "installedpackages": {
                    "frr": {"config": {"enable": True, "carpstatusvid": True}},
                    "frrbgp": {"config": {"enable": True, "asnum": True}},
                    "frrglobalraw": {"config": {"frr": False, "bgpd": False}},
                    **{section: {"config": {"name": True}} for section in FRR_LISTS.values()},
                }
            },
            packages=("frr",),
            install="Install frr under System > Package Manager.",
        ),
        FirewallService(
            "openbgpd",
            off=lambda _config: None,
            settings={"installedpackages": {"openbgpdgroups": {"config": {"name": True}}}},
            packages=("openbgpd",),
            install="pfSense 2.5 dropped it. Install frr, and set `bgp-implementation: frr`.",
        ),
        FirewallService(
            "filter",
            off=lambda config: None if tree.get(config, "system", "disablefilter") is None else "filtering is disabled",
            settings={"system": {"disablefilter": True}},
            checked_when_off=True,
        ),
    )
}
