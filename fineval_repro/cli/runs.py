"""The commands that read archived runs."""

from pathlib import Path
from typing import Annotated

import typer

from fineval_repro.archives import LATEST, PREVIOUS
from fineval_repro.cli.options import RUN_HELP, AsJson, RunName
from fineval_repro.errors import CheckFailedError, InputError
from fineval_repro.messages import say


def show(
    run: RunName = LATEST,
    case: Annotated[
        str | None, typer.Argument(help="A case's ID. Without one, all the run's figures.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """One case in full: its key and source, and each answer, citation, grade and tool call."""
    from fineval_repro.api import results, runs
    from fineval_repro.report.cases import case_sections
    from fineval_repro.report.text import print_sections, print_summary

    if case is None:
        summary = results.load(run).summary
        print(summary.model_dump_json(indent=2)) if as_json else print_summary(summary)
    else:
        details = runs.show(run, case)
        print(details.model_dump_json(indent=2)) if as_json else print_sections(case_sections(details))


def report(
    run: RunName,
    out: Annotated[Path, typer.Option(metavar="DIR", file_okay=False, help="Where to write.")],
    private: Annotated[
        bool, typer.Option("--private", help="Add all that `show` has of each case, from the store.")
    ] = False,
) -> None:
    """Draw an archive's report again, offline: HTML, Markdown and CSV."""
    from fineval_repro.api import runs

    print(*runs.report(run, out, private=private), sep="\n")
    if private:
        say("report.html and cases.csv hold withheld text. Do not publish them.")


def compare(
    base: Annotated[str, typer.Argument(metavar="A", help=f"The earlier run. {RUN_HELP}")] = PREVIOUS,
    other: Annotated[str, typer.Argument(metavar="B", help="The later run.")] = LATEST,
    answers: Annotated[
        bool,
        typer.Option(
            "--answers", help="From the store: the answers that flipped, and the files that changed."
        ),
    ] = False,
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
    markdown: Annotated[
        bool, typer.Option("--markdown", help="For a comment on a pull request. It holds nothing private.")
    ] = False,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", file_okay=False, help="Also write compare.html there.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Paired differences between two archives, by segment, with the cases that flipped."""
    from fineval_repro.api import runs
    from fineval_repro.report.text import print_sections

    if markdown and (answers or as_json):
        raise InputError("--markdown is for a public comment, so it goes with neither --answers nor --json.")
    try:
        comparison = runs.compare(base, other, common=common, targets=targets, answers=answers, out=out)
    except runs.NotComparableError as error:
        if as_json:
            print(error.comparison.model_dump_json(indent=2))
        raise
    if as_json:
        print(comparison.model_dump_json(indent=2))
    elif markdown:
        print(comparison.markdown(), end="")
    else:
        print_sections(comparison.sections())
    if out:
        say(f"\nWrote {out / 'compare.html'}" + ". It holds withheld text. Do not publish it." * answers)


def history(
    folder: Annotated[
        Path | None, typer.Argument(help="A folder of archives. Default: the project's runs/.")
    ] = None,
    measure: Annotated[str | None, typer.Option(help="What to follow. Default: the headline.")] = None,
    last: Annotated[int, typer.Option(min=1, help="How many runs to print. JSON has them all.")] = 12,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", file_okay=False, help="Also write history.html there.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Each segment over all the archived runs, with marks where the model or an input changed."""
    from fineval_repro.api import runs
    from fineval_repro.report.history import timeline_sections
    from fineval_repro.report.text import print_sections

    found = runs.history(folder, measure)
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
