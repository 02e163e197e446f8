"""The lines for `filter/rule`. Like pfSense, this checks almost nothing."""

from collections.abc import Iterator

from tests.lab.pf.site import FAMILIES, Site, braces, has_ports, is_ports
from tests.lab.tree import Tree, filled, find, present, rows, text

_ACTIONS = {"block": "block", "reject": "block return", "match": "match"}
_SIDES = ("source", "destination")


class _SkippedError(Exception):
    """A rule that becomes a comment."""


def user_rules(site: Site) -> Iterator[str]:
    """Yield floating rules, then those of groups, then those of interfaces, which master sorts by interface."""
    rules = rows(site.config, "filter/rule")
    if rules or site.is_master:
        yield 'anchor "userrules/*"'
    tabs = list(site.interfaces) if site.is_master else []

    def rank(rule: Tree) -> int:
        tab = text(rule, "interface")
        if present(rule, "floating"):
            return -2
        if tab in site.groups:
            return -1
        return tabs.index(tab) if tab in tabs else len(tabs)

    for rule in sorted(rules, key=rank):
        if not present(rule, "disabled"):
            families = {"inet46": FAMILIES, "inet6": ["inet6"]}.get(text(rule, "ipprotocol"), ["inet"])
            yield from (_line(site, rule, family) for family in families)


def _line(site: Site, rule: Tree, family: str) -> str:
    tracker, description = text(rule, "tracker"), _shortened(text(rule, "descr"), 57 if site.is_master else 52)
    if site.is_master:
        labels = [tracker and f"id={tracker}", "tags=user_rule", description and f"descr={description}"]
    else:
        labels = [f"USER_RULE: {description}" if description else "USER_RULE", tracker and f"id:{tracker}"]
    try:
        return " ".join([*filter(None, _words(site, rule, family)), *(f'label "{name}"' for name in labels if name)])
    except _SkippedError as reason:
        return f"# {reason}" if site.is_master else f'# {reason} label "{labels[0]}"'


def _shortened(description: str, limit: int) -> str:
    kept = description.replace('"', "").encode()
    return (kept if len(kept) <= limit else kept[: limit - 3] + b"...").decode(errors="ignore")


def _words(site: Site, rule: Tree, family: str) -> Iterator[str]:
    action, is_floating = _ACTIONS.get(text(rule, "type"), "pass"), present(rule, "floating")
    direction = text(rule, "direction").replace("any", "") if is_floating else "in"
    yield from (action, direction, "log" * present(rule, "log"), "quick" * (not is_floating or present(rule, "quick")))
    yield _on(site, rule)
    _check_aliases(site, rule)
    interface = site.interfaces.get(text(rule, "interface"))
    gateway = interface and interface.gateways.get(FAMILIES[family])
    if gateway and direction and action != "match" and (action == "pass" or not site.is_master):
        yield f"reply-to ( {interface.device} {gateway} )"
    yield family
    yield _protocol(rule, family)
    for word, side in zip(("from", "to"), _SIDES, strict=True):
        if not (address := site.address(find(rule, side), family)):
            raise _SkippedError(f"{side} address is empty" + (f" - {text(rule, 'descr')}" if site.is_master else "."))
        yield from (word, address, site.port(rule, side))
    yield from (f'{field} "{text(rule, field)}"' for field in ("tag", "tagged") if filled(rule, field))
    yield text(rule, "tracker") and f"ridentifier {text(rule, 'tracker')}"
    yield "flags S/SA" * (text(rule, "protocol") == "tcp")
    yield "keep state" * (action == "pass")


def _on(site: Site, rule: Tree) -> str:
    tab, description = text(rule, "interface"), text(rule, "descr")
    macros = {key: interface.macro for key, interface in site.interfaces.items()} | {g: g for g in site.groups}
    if not present(rule, "floating"):
        if tab not in macros:
            known = "".join(f"{macro} " for macro in macros.values())
            raise _SkippedError(f'array key "{tab}" does not exist for "{description}" in array: {{{known}}}')
        return f"on ${macros[tab]}"
    if tab in {"", "any"}:
        return ""
    devices = [key if key in site.groups else site.interfaces[key].device for key in tab.split(",") if key in macros]
    if not devices:
        raise _SkippedError(f"rule {description} has no enabled interfaces")
    return f"on {braces(devices)}"


def _protocol(rule: Tree, family: str) -> str:
    name = text(rule, "protocol") or "tcp" * any(text(rule, f"{side}/port") for side in _SIDES)
    name = {"any": "", "tcp/udp": "{ tcp udp }", "icmp": "icmp" if family == "inet" else "ipv6-icmp"}.get(name, name)
    return name and f"proto {name}"


def _check_aliases(site: Site, rule: Tree) -> None:
    for fault in _alias_faults(site, rule):
        reason = f"{fault} for rule '{text(rule, 'descr')}'"
        site.notices.append("Rule skipped: " * site.is_master + reason)
        raise _SkippedError(reason)


def _alias_faults(site: Site, rule: Tree) -> Iterator[str]:
    for side in _SIDES:
        if filled(rule, f"{side}/address") and not site.expand(name := text(rule, f"{side}/address")):
            yield f"Unresolvable {side} alias '{name}'"
    for side in _SIDES:
        name = text(rule, f"{side}/port")
        if filled(rule, f"{side}/port") and has_ports(rule) and not is_ports(name.replace("-", ":")):
            if not site.expand(name):
                yield f"Unresolvable {side} port alias '{name}'"
            elif not any(site.members(name)):
                yield f"Empty {side} port alias '{name}'"
