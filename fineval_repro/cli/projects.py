"""The commands that make a project and run it."""

import shlex
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fineval_repro.api import projects
from fineval_repro.cli.options import Force, Fresh, RetryFailed, Yes
from fineval_repro.errors import CheckFailedError, InputError
from fineval_repro.files import STAGES
from fineval_repro.messages import counted, printable, say, some

_OWN_DATA_STEPS = """\
  fineval-repro pin FILE_FOLDER_OR_URL...    # your documents
  # Write your questions in suite.csv, and name your system in params.yaml."""

_ABOUT_THE_SUITE = """\
Git tracks suite.csv, questions and answers, since a reproducer needs it. To keep it out, run:
  git rm --cached suite.csv && echo /suite.csv >> .gitignore"""


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", file_okay=False, help="Made if it is not there.")],
    more: Annotated[
        list[Path] | None, typer.Argument(metavar="[FILE]...", help="More files for --from.")
    ] = None,
    example: Annotated[
        str | None, typer.Option(metavar="NAME", help="demo, financebench or september-2026.")
    ] = None,
    sources: Annotated[
        list[Path] | None,
        typer.Option("--from", metavar="FILE", help="An archive to reproduce, or another harness's logs."),
    ] = None,
    allow: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Enable this target or other part of an archive's settings."),
    ] = None,
) -> None:
    """Make a project: git, DVC, settings, a sources file and a suite."""
    from fineval_repro.pipeline.scaffold import make_project

    if (example and sources) or ((more or allow) and not sources):
        raise InputError("Give --example, or --from with its files and any --allow, or neither.")
    if sources:
        unasked = set(allow or ())
        for note in (notes := projects.init(folder, [*sources, *(more or ())], partial(_consent, unasked))):
            print(printable(note))
        if unasked:
            say(f"warning: --allow enabled nothing for {some(sorted(unasked))}, as no part has that name.")
    else:
        make_project(folder, example)
    print(f"Made a project in {folder}. Next:\n  cd {shlex.quote(str(folder))}")
    if not sources:
        print("  # README.md says what this example needs." if example else _OWN_DATA_STEPS)
    elif any(note.startswith("Lacking") for note in notes):
        print("  # Add what is lacking, as listed above.")
    print("  fineval-repro repro")
    if not (example or sources):
        print(_ABOUT_THE_SUITE)


def _consent(allowed: set[str], name: str, uses: list[str]) -> bool:
    print(*map(printable, [f"If enabled, {name}:", *(f"  - {use}" for use in uses)]), sep="\n")
    is_allowed = name in allowed
    allowed.discard(name)
    return is_allowed or (sys.stdin.isatty() and typer.confirm("Enable it?"))


if TYPE_CHECKING:
    from fineval_repro.corpus.pinning import Pins
    from fineval_repro.corpus.sources import Source


def pin(
    places: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[PATH_OR_URL]...", help="Files, folders or URLs. None: fill in missing hashes."
        ),
    ] = None,
    update: Annotated[bool, typer.Option("--update", help="Accept new bytes for a pinned document.")] = False,
) -> None:
    """Add documents to the sources file, each with its SHA-256."""
    from fineval_repro.files import COPIES

    pins, sources, name = projects.pin(places or [], update=update)
    if copies := sum(f"{COPIES}/" in entry.get("path", "") for entry in pins.additions):
        say(f"note: copied {counted(copies, 'file')} into the project, to {COPIES}/, which git ignores.")
    _report_pins(pins, sources, name)


def _report_pins(pins: "Pins", sources: list["Source"], name: str) -> None:
    for entry in pins.additions:
        facts = [entry.get(fact) for fact in ("company", "document_type", "period_end")]
        told = ", ".join(" + ".join(f) if isinstance(f, list) else str(f) for f in facts if f)
        print(f"added {entry['document_id']}" + (f" ({told})" if told else ""))
    print(
        f"{name}: {len(pins.additions):,} added, {len(pins.changes):,} updated, {pins.unchanged:,} unchanged"
    )
    for note in pins.notes:
        say(f"note: {note}")
    _name_those([s for s in sources if not s.companies], "company", "cases that name a company")
    _name_those([s for s in sources if not s.published_on], "published_on", "cases with an as_of date")
    if pins.failures:
        has_drift = any(isinstance(failure, CheckFailedError) for failure in pins.failures)
        raise (CheckFailedError if has_drift else InputError)(
            f"Could not pin {counted(len(pins.failures), 'document')}.",
            problems=map(str, pins.failures),
            hint="If a change is meant, run the same command with --update." if has_drift else None,
        )


def _name_those(lacking: list["Source"], field: str, cases: str) -> None:
    if lacking:
        names = some([source.document_id for source in lacking])
        say(f"note: no `{field}` for {names}. Add it, or {cases} will not see them.")


def repro(
    context: typer.Context,
    force: Force = False,
    fresh: Fresh = None,
    retry_failed: RetryFailed = False,
    message: Annotated[
        str | None, typer.Option("--message", "-m", metavar="TEXT", help="A note on the run, for `history`.")
    ] = None,
    yes: Yes = False,
) -> None:
    """Ask what is new, score every case, write an archive and apply the gates. Other options go to DVC."""
    done = projects.repro(
        force=force,
        fresh=fresh or (),
        retry_failed=retry_failed,
        message=message,
        yes=yes,
        dvc_arguments=context.args,
    )
    if done.exit_code:
        raise typer.Exit(done.exit_code)
    if {"-h", "--dry", "-q", "--quiet"} & set(context.args):
        return
    if done.archive is None:
        print("\nThere is no archive of this yet. `fineval-repro repro` runs the remaining stages.")
        return
    if done.unprinted:
        print(done.unprinted)
    if not done.has_called:
        print("  No target was called. `fineval-repro repro --force` asks all afresh.")


def stage(name: Annotated[str, typer.Argument(help=", ".join(STAGES))]) -> None:
    """Run one stage. This is what dvc.yaml calls."""
    projects.run_stage(name)
