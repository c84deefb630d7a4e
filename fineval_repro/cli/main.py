"""The entry point: finds the command, and turns errors into messages and exit codes."""

import atexit
import errno
import gc
import os
import sys
from collections.abc import Callable
from importlib import import_module
from io import TextIOWrapper
from keyword import iskeyword
from pathlib import Path
from typing import Annotated

from fineval_repro import __version__
from fineval_repro.api.projects import EXIT_CODE_FILE, run_stage
from fineval_repro.errors import FinevalError
from fineval_repro.files import STAGES
from fineval_repro.messages import say

INTERRUPTED = 130
# Each command is the function of its name, in the module under which it is listed.
_COMMANDS: dict[str, dict[str, tuple[str, ...]]] = {
    "Run an evaluation": {"projects": ("init", "pin", "repro", "stage"), "daily": ("try", "status")},
    "Read and grade": {
        "runs": ("show", "report", "compare", "history"),
        "grading": ("grade", "review", "judge"),
    },
    "Share the store": {"daily": ("push", "pull", "gc")},
    "Publish and audit": {"auditing": ("export", "keygen", "sign", "disclose", "verify")},
}


def main() -> None:
    # A quarter of a short command goes on looking for cycles: while importing, and once more at exit.
    gc.set_threshold(30_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    arguments = sys.argv[1:]
    is_stage = len(arguments) == 2 and arguments[0] == "stage" and arguments[1] in STAGES
    try:
        # The parser takes 0.1 s to load: too much for each of nine stages.
        if is_stage:
            _leave_code("")
            run_stage(arguments[1])
        else:
            _app(arguments)(prog_name="fineval-repro")
        return
    except FinevalError as error:
        code = _report(error)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        code = FinevalError.exit_code
    except OSError as error:
        place = f": {error.filename}" if error.filename else ""
        is_full = error.errno == errno.ENOSPC and not place
        hint = "Make room in the project, the store and the temporary folder (TMPDIR)." if is_full else None
        code = _report(FinevalError(f"{error.strerror or error}{place}.", hint=hint))
    except KeyboardInterrupt:
        say("Interrupted. Run the same command to go on from here.")
        code = INTERRUPTED
    if is_stage:
        _leave_code(str(code))
    sys.exit(code)


def _leave_code(code: str) -> None:
    if EXIT_CODE_FILE in os.environ:
        Path(os.environ[EXIT_CODE_FILE]).write_text(code)


def _app(arguments: list[str]) -> Callable[..., object]:
    """Only the command that was asked for is imported, unless the list of all is needed."""
    import typer

    def print_version(asked: bool) -> None:
        if asked:
            print(f"fineval-repro {__version__}")
            raise typer.Exit

    app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
    version = typer.Option("--version", callback=print_version, is_eager=True, help="Print the version.")

    @app.callback()
    def options(_: Annotated[bool, version] = False) -> None:
        """Reproducible, auditable evaluations of question answering and retrieval on financial documents."""

    homes = {
        name: (panel, module)
        for panel, modules in _COMMANDS.items()
        for module, names in modules.items()
        for name in names
    }
    for name in arguments[:1] if arguments and arguments[0] in homes else homes:
        panel, module = homes[name]
        context = dict.fromkeys(("allow_extra_args", "ignore_unknown_options"), name == "repro")
        command = getattr(import_module(f"fineval_repro.cli.{module}"), name + "_" * iskeyword(name))
        app.command(name, rich_help_panel=panel, context_settings=context)(command)
    return app


def _report(error: FinevalError) -> int:
    say(f"error: {error}")
    return error.exit_code
