"""`python -m renderer` is the `pfgitops` command."""

from renderer.cli import main

main(prog_name="pfgitops")
