"""The declared order of the entries that stand in blocks."""

from renderer.cluster.kinds.config_map import ConfigMap
from renderer.errors import Where, suggestion
from renderer.pfsense.kinds import Entry
from renderer.pfsense.order import chained, setting_name
from renderer.plugins.model.context import EntryClaim, RenderContext


def chain_blocks(winners: list[EntryClaim], written: list[EntryClaim], context: RenderContext) -> dict[int, Entry]:
    """The written entries that stand in blocks, with their notes, by their positions among the winners.

    ConfigMaps come before other objects, and trusted ones before tenants'. Then the namespace and the name decide, and
    within one object the order of its claims.
    """
    sequence = {id(claim): index for index, claim in enumerate(context.claims)}

    def rank(index: int) -> tuple[bool, bool, str, str, int]:
        origin = winners[index].origin
        place = sequence[id(winners[index])]
        return not isinstance(origin, ConfigMap), origin.is_tenant, origin.namespace, origin.name, place

    indexes = sorted((index for index, claim in enumerate(winners) if claim.entry.kind.block), key=rank)
    entries = chained((written[index].entry for index in indexes), context.separators)
    _warn_of_unused_tabs(entries, context)
    return dict(zip(indexes, entries, strict=True))


def _warn_of_unused_tabs(entries: list[Entry], context: RenderContext) -> None:
    """A misspelt interface would leave its block last, without a word."""
    used = {(setting_name(e.kind), e.kind.block.tab(e.record)) for e in entries if e.kind.block}
    for name, setting in context.separators.items():
        tabs = sorted(tab for kind, tab in used if kind == name)
        for tab in () if isinstance(setting, str) or not tabs else sorted(setting.keys() - tabs):
            hint = suggestion(tab, tabs) or f" They are on {', '.join(tabs)}."
            Where(context.problems).warn(f"the setting {name}.under names {tab!r}, which has none of our {name}.{hint}")
