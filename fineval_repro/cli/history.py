from pathlib import Path
from typing import Annotated

import typer

from fineval_repro.errors import CheckFailedError
from fineval_repro.files import project_root
from fineval_repro.messages import say


def history(
    folder: Annotated[
        Path | None, typer.Argument(help="A folder of archives. Default: the project's runs/.")
    ] = None,
    measure: Annotated[str | None, typer.Option(help="What to follow. Default: passed.")] = None,
    last: Annotated[int, typer.Option(min=1, help="How many runs to print. JSON has them all.")] = 12,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", file_okay=False, help="Also write history.html there.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON alone.")] = False,
) -> None:
    """Each segment over all the archived runs, with marks where the model or an input changed."""
    from fineval_repro.api.runs import read_history
    from fineval_repro.report.history import timeline_sections
    from fineval_repro.report.terminal import print_sections

    found = read_history(folder or project_root() / "runs", measure)
    if as_json:
        print(found.model_dump_json(indent=2))
    else:
        print_sections(
            section for timeline in found.timelines for section in timeline_sections(timeline, last)
        )
    if out:
        from fineval_repro.publish.pages import draw_history

        say(f"\nWrote {draw_history(found, last, out)}")
    if found.unreadable:
        raise CheckFailedError(
            "These are left out, since they do not verify:",
            problems=[f"{each.path}: {each.reason}" for each in found.unreadable],
            hint="`fineval-repro verify` gives all findings for one.",
        )
