from typing import Annotated

import typer

from fineval_repro.cli.main import STAGES, run_stage


def stage(name: Annotated[str, typer.Argument(help=", ".join(STAGES))]) -> None:
    """Run one stage. This is what dvc.yaml calls."""
    run_stage(name)
