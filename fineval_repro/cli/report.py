from pathlib import Path
from typing import Annotated

import typer


def report(
    archive: Annotated[Path, typer.Argument(help="An archive's folder or .zip.")],
    out: Annotated[Path, typer.Option(metavar="DIR", file_okay=False, help="Where to write.")],
    private: Annotated[
        bool, typer.Option("--private", help="Add questions, answers, excerpts and reasons from the store.")
    ] = False,
) -> None:
    """Draw an archive's report again, offline: HTML, Markdown and CSV."""
    from fineval_repro.messages import say
    from fineval_repro.publish.pages import redraw
    from fineval_repro.store import Store

    print(*redraw(archive, out, Store.from_environment() if private else None), sep="\n")
    if private:
        say("The page holds withheld text. Do not publish it.")
