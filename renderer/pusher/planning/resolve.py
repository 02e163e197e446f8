"""Filling in what fragments only name: secrets from the environment, and certificates from the firewall."""

import re
from collections.abc import Container, Iterator, Mapping
from dataclasses import replace
from typing import Any

from renderer.errors import Problem, Problems, Where, suggestion
from renderer.pfsense import tree
from renderer.pfsense.fields import Certificate, Reference, Secret
from renderer.pfsense.records import Definition, Normalized, Rows
from renderer.shapes import Record

SECRET_PREFIX = "PFGITOPS_SECRET_"  # noqa: S105 - the start of a variable's name
_STORES = {"cert": "certificate", "ca": "certificate authority", "crl": "revocation list"}


def certificate_labels(config: Record) -> dict[str, str]:
    """For each refid, how a plan shows it."""
    rows = (row for store in _STORES for row in tree.rows(config, store))
    return {tree.text(row, "refid"): f"{tree.text(row, 'refid')} ({tree.text(row, 'descr')})" for row in rows}


class Resolver:
    """Resolves references against one firewall and one environment."""

    def __init__(self, config: Record, environment: Mapping[str, str]) -> None:
        self.config, self.environment = config, environment
        self._unknown_refids = Problems()

    def unknown_refids(self, written: Container[str]) -> Iterator[Problem]:
        """The unknown refids met so far: errors in the entries that are written, and warnings in the others."""
        return (
            problem if problem.subject in written else replace(problem, severity="warning")
            for problem in self._unknown_refids
        )

    def resolved(self, shape: Definition, record: Record, where: Where, stored: Normalized) -> Record:
        """The record as config.xml will hold it. What cannot be resolved is reported.

        A secret that is not set keeps its value in `stored`, the entry as the firewall has it now.
        """
        result: Record = {}
        for name, value in record.items():
            field = shape.shape_of(name, record)
            if isinstance(field, Rows):
                old_rows = iter(tree.rows(stored, name))
                rows = [self.resolved(field.row, row, where, next(old_rows, {})) for row in field.rows(value)]
                result[name] = {"item": rows} if field.wrapped else rows
            elif isinstance(field, Secret):
                result[name] = self._secret(field, record, value, where.at(name)) or tree.text(stored, name)
            elif isinstance(field, Certificate):
                result[name] = self._refid(field, record, value, where.at(name))
            else:
                result[name] = dict(value) if isinstance(value, dict) else str(value)
        return result

    def _secret(self, field: Secret, record: Record, reference: Reference, where: Where) -> str:
        variable = SECRET_PREFIX + reference.name
        if variable not in self.environment:
            variable = variable.upper()
        value = self.environment.get(variable, "").strip()
        if not value and field.needed(record):
            where.error(f"the secret {reference.name} is not set. Put it in the environment as {variable}.", "secret")
        elif value and not (value.isprintable() and re.fullmatch(field.pattern or ".*", value)):
            where.error(f"the value of {variable} cannot be used here. Choose one with {field.expected}.")
        return value

    def _refid(self, field: Certificate, record: Record, value: Any, where: Where) -> str:
        noun, rows = _STORES[field.store], tree.rows(self.config, field.store)
        if isinstance(value, str):
            if (field.when is None or field.when(record)) and all(row.get("refid") != value for row in rows):
                message = f"the firewall has no {noun} with the refid {value!r}. Use {{certificate: DESCRIPTION}}."
                replace(where, problems=self._unknown_refids).error(message)
            return value
        matches = [tree.text(row, "refid") for row in rows if tree.text(row, "descr") == value.name]
        if not matches:
            hint = suggestion(value.name, (tree.text(row, "descr") for row in rows))
            where.error(f"the firewall has no {noun} described as {value.name!r}.{hint or ' Add it there first.'}")
        elif len(matches) > 1:
            where.error(
                f"{value.name!r} describes the refids {' and '.join(matches)}. Use one of those, or rename one."
            )
        return matches[0] if matches else ""
