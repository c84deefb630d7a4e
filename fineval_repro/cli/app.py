"""The commands. Each is the function of its name in the module of its name."""

from importlib import import_module
from typing import Annotated

import typer

from fineval_repro import __version__

COMMANDS = {
    "Run an evaluation": ("init", "pin", "repro", "stage"),
    "Read and grade": ("report", "compare", "history", "grade", "review", "judge"),
    "Publish and audit": ("export", "keygen", "sign", "disclose", "verify"),
}


def build_app(arguments: list[str]) -> typer.Typer:
    """Only the command that was asked for is imported, unless the list of all is needed."""
    app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
    app.callback()(_options)
    panels = {name: panel for panel, names in COMMANDS.items() for name in names}
    for name in arguments[:1] if arguments and arguments[0] in panels else panels:
        command = getattr(import_module(f"fineval_repro.cli.{name}"), name)
        passes_on = name == "repro"
        context = {"allow_extra_args": passes_on, "ignore_unknown_options": passes_on}
        app.command(name, rich_help_panel=panels[name], context_settings=context)(command)
    return app


def _print_version(asked: bool) -> None:
    if asked:
        print(f"fineval-repro {__version__}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Reproducible, auditable evaluations of question answering and retrieval on financial documents."""
