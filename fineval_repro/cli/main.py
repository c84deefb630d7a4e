"""The entry point: finds the command, and turns errors into messages and exit codes."""

import atexit
import gc
import os
import sys
from importlib import import_module
from io import TextIOWrapper
from pathlib import Path

from fineval_repro.errors import FinevalError, InputError
from fineval_repro.messages import say

STAGES = ("plan", "fetch", "normalize", "suite", "ingest", "run", "score", "export", "check")
# DVC turns every failure into 255, so a stage leaves its own code in this file for `repro` to exit with.
EXIT_CODE_FILE = "FINEVAL_EXIT_CODE_FILE"
INTERRUPTED = 130


def main() -> None:
    # A quarter of a short command goes on looking for cycles: while importing, and once more at exit.
    gc.set_threshold(30_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    arguments = sys.argv[1:]
    is_stage = len(arguments) == 2 and arguments[0] == "stage" and arguments[1] in STAGES
    try:
        # The parser takes 0.1 s to load: too much for each of nine stages, or for a plain audit.
        if is_stage:
            run_stage(arguments[1])
        elif len(arguments) == 2 and arguments[0] == "verify" and not arguments[1].startswith("-"):
            _verify(Path(arguments[1]))
        else:
            import_module("fineval_repro.cli.app").build_app(arguments)(prog_name="fineval-repro")
        return
    except FinevalError as error:
        code = _report(error)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        code = FinevalError.exit_code
    except OSError as error:
        place = f": {error.filename}" if error.filename else ""
        code = _report(FinevalError(f"{error.strerror or error}{place}."))
    except KeyboardInterrupt:
        say("Interrupted. Run the same command to go on from here.")
        code = INTERRUPTED
    if is_stage and EXIT_CODE_FILE in os.environ:
        Path(os.environ[EXIT_CODE_FILE]).write_text(str(code))
    sys.exit(code)


def run_stage(name: str) -> None:
    from fineval_repro.pipeline.project import Project

    if name not in STAGES:
        raise InputError(f"There is no stage {name!r}.", hint=f"The stages are {', '.join(STAGES)}.")
    import_module(f"fineval_repro.pipeline.{name}").main(Project.here())


def _verify(path: Path) -> None:
    from fineval_repro.audit.verify import verify
    from fineval_repro.cli.audit_output import finish_audit

    finish_audit(path, verify(path))


def _report(error: FinevalError) -> int:
    say(f"error: {error}")
    return error.exit_code
