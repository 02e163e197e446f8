"""Choosing, among the inputs, the configuration and the state of one controller."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from renderer import yaml_reader
from renderer.errors import PfgitopsError, fatal
from renderer.migration.inputs import ControllerDocument, MigrationInputs
from renderer.shapes import Record

_CHOOSE = "Choose one by setting CONTROLLER_NAME (its name without -{suffix}) and CONTROLLER_NAMESPACE."


@dataclass(frozen=True)
class Controller:
    """One controller's configuration and state.

    `text` is the YAML that the lines of `config` refer to. `store` is None if the state was not found.
    """

    source: ControllerDocument
    config: Record = field(repr=False)
    text: str = field(repr=False)
    store: ControllerDocument | None


def find_controller(inputs: MigrationInputs, environment: Mapping[str, str]) -> Controller:
    """The one controller that the inputs and the environment name. Helm values come before a ConfigMap."""
    found = inputs.values or _named(inputs.configurations.values(), "config", environment)
    if len(inputs.values) > 1:
        raise PfgitopsError(f"{' and '.join(map(str, found))} each hold a configuration. Give only one with -f.")
    source = _only(found, "config")
    if source is None:
        seen = "".join(f" {other} does not have that name." for other in inputs.configurations)
        raise PfgitopsError(
            "the controller's configuration was not found. Give its ConfigMap with -f, or its Helm values (that file, "
            "not its folder), "
            f"and check CONTROLLER_NAME and CONTROLLER_NAMESPACE if they are set.{seen}"
        )
    store = _store_of(source, inputs, environment)
    if not source.name:
        return Controller(source, source.data, source.text, store)
    text, name = source.data["config"], f"{source} (data.config)"
    parsed = yaml_reader.parse(text, name)
    if len(parsed) != 1 or not isinstance(parsed[0], dict):
        raise fatal("must hold one YAML mapping, with controller-id and plugins. Check its indentation.", name)
    return Controller(source, parsed[0], text, store)


def _store_of(
    source: ControllerDocument, inputs: MigrationInputs, environment: Mapping[str, str]
) -> ControllerDocument | None:
    """The state beside a configuration. That of another controller would give claims to entries that are in use."""
    stores = _named(inputs.stores.values(), "store", environment)
    paired = {_store_subject(other): other for other in inputs.configurations.values()}
    if source.name and _store_subject(source) in inputs.stores:
        return inputs.stores[_store_subject(source)]
    if source.name:
        # A manifest may leave its namespace to kubectl or Helm.
        near = (store for store in stores if source.namespace in (store.namespace, "default"))
        stores = [store for store in near if str(store) not in paired]
    return _only([store for store in stores if store.data], "store")


def _store_subject(configuration: ControllerDocument) -> str:
    return f"{str(configuration).removesuffix('-config')}-store"


def _named(
    sources: Iterable[ControllerDocument], suffix: str, environment: Mapping[str, str]
) -> list[ControllerDocument]:
    name, namespace = environment.get("CONTROLLER_NAME"), environment.get("CONTROLLER_NAMESPACE")
    near = (source for source in sources if not namespace or source.namespace == namespace)
    return [source for source in near if not name or source.name == f"{name}-{suffix}"]


def _only(sources: list[ControllerDocument], suffix: str) -> ControllerDocument | None:
    if len(sources) > 1:
        names = " and ".join(sorted(map(str, sources)))
        raise PfgitopsError(f"{names} could each be the controller's. {_CHOOSE.format(suffix=suffix)}")
    return sources[0] if sources else None
