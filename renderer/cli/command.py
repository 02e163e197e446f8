"""What every command shares: here, and only here, problems become messages and errors become exit codes."""

import os
from typing import Any

import click

DIFFERENCES = 3


class Command(click.Command):
    """A command that takes `--verbose`, and whose callback gets the run's `problems`."""

    def __init__(self, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.params.append(
            click.Option(["-v", "--verbose"], is_flag=True, help="Log each request; list all that is skipped.")
        )

    def invoke(self, ctx: click.Context) -> Any:
        import signal

        from renderer.cli import console, progress
        from renderer.errors import PfgitopsError, Problems

        if os.environ.get("NO_COLOR"):
            ctx.color = False
        problems = Problems()
        ctx.params["problems"] = problems
        debug = os.environ.get("PFSENSE_DEBUG", "").lower() in ("1", "true", "yes", "on")  # as for the controller
        verbose = ctx.params.pop("verbose") or ctx.find_root().params.get("verbose") or debug
        ctx.with_resource(console.logging_to_stderr(verbose=verbose))
        ctx.with_resource(console.handling({signal.SIGTERM: signal.default_int_handler}))
        try:
            with progress.showing(str(self.name)):
                status = super().invoke(ctx)
        except PfgitopsError as error:
            problems += error.problems
            status = error.exit_code
        except KeyboardInterrupt:
            problems += PfgitopsError("interrupted.").problems
            status = 1
        except BrokenPipeError:
            raise
        except OSError as error:
            problems += console.problems_of(error)
            status = 1
        console.report(problems)
        ctx.exit(status or 0)
