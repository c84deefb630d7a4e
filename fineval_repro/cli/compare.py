from pathlib import Path
from typing import Annotated

import typer

from fineval_repro.errors import InputError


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
    from fineval_repro.analysis.comparison import compare_runs
    from fineval_repro.api.runs import open_run
    from fineval_repro.report.comparison import comparison_sections
    from fineval_repro.report.terminal import print_sections

    comparison = compare_runs(open_run(base), open_run(other), common=common, targets=targets)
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
