"""The commands of daily work in a project: trying cases, looking ahead, sharing the store."""

import json
from typing import TYPE_CHECKING, Annotated

import typer

from fineval_repro.cli.options import AsJson, Force, Fresh, RetryFailed, Yes
from fineval_repro.messages import counted, say

if TYPE_CHECKING:
    from fineval_repro.store.remote import Moved

Url = Annotated[
    str | None,
    typer.Argument(help="A folder, or a URL such as s3://BUCKET/FOLDER. Default: FINEVAL_REMOTE."),
]


def try_(
    case: Annotated[
        list[str] | None,
        typer.Option(metavar="ID", help="A case, or a segment such as kind=arithmetic. May be repeated."),
    ] = None,
    limit: Annotated[int | None, typer.Option(min=1, metavar="N", help="Only the first so many.")] = None,
    failed: Annotated[bool, typer.Option("--failed", help="Only cases that the last run missed.")] = False,
    target: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this target. May be repeated.")
    ] = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Show another answer. It replaces none.")] = False,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Ask, score and print, with no archive. One case is shown in full, with the raw reply."""
    from fineval_repro.api.trying import NothingMissedError, try_cases
    from fineval_repro.report.text import print_sections

    try:
        trial = try_cases(case or (), limit=limit, failed=failed, targets=target or (), fresh=fresh, yes=yes)
    except NothingMissedError as error:
        say(error.message)
        return
    if as_json:
        for row in trial.rows():
            print(json.dumps(row))
    else:
        print_sections(trial.sections())


def status(
    force: Force = False, fresh: Fresh = None, retry_failed: RetryFailed = False, as_json: AsJson = False
) -> None:
    """What `repro` would call with these options, why, and at what cost. It asks no question."""
    from fineval_repro.api import trying

    needs = trying.status(force=force, fresh=fresh or (), retry_failed=retry_failed)
    if as_json:
        print(json.dumps({"targets": [need.model_dump() for need in needs]}, indent=2))
    else:
        print(*needs, *filter(None, [trying.grader_note()]), sep="\n")


def push(url: Url = None) -> None:
    """Copy this project's documents, calls, grades and salts to a private remote."""
    from fineval_repro.api import sharing

    _tell("Pushed", sharing.push(url))


def pull(url: Url = None) -> None:
    """Merge what others have pushed of this project into your store."""
    from fineval_repro.api import sharing

    _tell("Pulled", sharing.pull(url))


def _tell(done: str, moved: "Moved") -> None:
    size = _size(moved.bytes)
    print(f"{done} {counted(moved.files, 'file')} ({size}); {moved.already_there:,} were there already.")


def gc() -> None:
    """Free caches, old indexes and partial files. No call, grade or document is ever deleted."""
    from fineval_repro.api import sharing

    freed = sharing.gc()
    kinds = ", ".join(f"{_size(size)} of {kind}" for kind, size in freed.items())
    print(f"Freed {_size(sum(freed.values()))}{f': {kinds}' if kinds else ''}.")


def _size(size: int) -> str:
    from rich.filesize import decimal

    return decimal(size)
