"""Flags reach a command as typed objects."""

from dataclasses import fields
from pathlib import Path

import click

from renderer.cli import main
from renderer.cli.options import TargetOptions, plan_options
from renderer.pusher.planning.options import PlanOptions


def test_each_flag_reaches_the_group_that_has_its_field():
    """Other parameters are passed as they are, and a field without a flag keeps its default."""
    command = click.command()(plan_options(lambda **given: given))
    arguments = ["out", "--firewall", "a", "--adopt", "--skip", "x", "--skip", "y"]

    assert command.main(arguments, standalone_mode=False) == {
        "folder": Path("out"),
        "target": TargetOptions(None, ("a",)),
        "options": PlanOptions(adopt=True, skip=("x", "y")),
    }


def test_apply_has_a_flag_for_every_plan_option():
    """A field whose name differs from its flag's would keep its default in silence."""
    assert {field.name for field in fields(PlanOptions)} <= {flag.name for flag in main.commands["apply"].params}
