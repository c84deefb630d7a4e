import shlex
from pathlib import Path
from typing import Annotated

import typer

_OWN_DATA_STEPS = """\
  fineval-repro pin FILE_FOLDER_OR_URL...    # your documents
  # Write your questions in suite.csv, and name your system in params.yaml."""


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", file_okay=False, help="Made if it is not there.")],
    example: Annotated[
        str | None, typer.Option(metavar="NAME", help="demo, financebench or september-2026.")
    ] = None,
) -> None:
    """Make a project: git, DVC, settings, a sources file and a suite."""
    from fineval_repro.pipeline.scaffold import make_project

    make_project(folder, example)
    print(f"Made a project in {folder}. Next:\n  cd {shlex.quote(str(folder))}")
    print("  # README.md says what this example needs." if example else _OWN_DATA_STEPS)
    print("  fineval-repro repro")
