"""The commands that read archived runs."""

from pathlib import Path
from typing import Annotated

import typer

from fineval_repro.errors import CheckFailedError, InputError
from fineval_repro.files import project_root
from fineval_repro.messages import say


def report(
    archive: Annotated[Path, typer.Argument(help="An archive's folder or .zip.")],
    out: Annotated[Path, typer.Option(metavar="DIR", file_okay=False, help="Where to write.")],
    private: Annotated[
        bool, typer.Option("--private", help="Add questions, answers, excerpts and reasons from the store.")
    ] = False,
) -> None:
    """Draw an archive's report again, offline: HTML, Markdown and CSV."""
    from fineval_repro.api import runs

    print(*runs.report(archive, out, private=private), sep="\n")
    if private:
        say("The page holds withheld text. Do not publish it.")


def compare(
    base: Annotated[Path, typer.Argument(metavar="A", help="The earlier archive: a folder or a zip.")],
    other: Annotated[Path, typer.Argument(metavar="B", help="The later archive.")],
    common: Annotated[
        bool,
        typer.Option(
            "--common", help="Compare the common cases even if cases, keys, scorer or corpus differ."
        ),
    ] = False,
    targets: Annotated[
        tuple[str, str] | None,
        typer.Option(metavar="OLD NEW", help="A target of A and one of B. Default: those of the same name."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON alone.")] = False,
) -> None:
    """Paired differences between two archives, by segment, with the cases that flipped."""
    from fineval_repro.api import runs
    from fineval_repro.report.comparison import comparison_sections
    from fineval_repro.report.text import print_sections

    comparison = runs.compare(base, other, common=common, targets=targets)
    if as_json:
        print(comparison.model_dump_json(indent=2))
    if not comparison.targets:
        raise InputError(
            "These runs do not measure the same thing, so they were not compared. They differ in:",
            problems=[str(cause) for cause in comparison.differences],
            hint=f"Add --common to compare the cases that both have ({comparison.common_cases:,}).",
        )
    if not as_json:
        print_sections(comparison_sections(comparison))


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
    from fineval_repro.api import runs
    from fineval_repro.report.history import timeline_sections
    from fineval_repro.report.text import print_sections

    found = runs.history(folder or project_root() / "runs", measure)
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
