"""Arguments and options that several commands take."""

from typing import Annotated

import typer

RUN_HELP = "An archive's path, a part of its ID or digest, `latest` or `previous`."

RunName = Annotated[str, typer.Argument(metavar="RUN", help=RUN_HELP)]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON alone.")]
Force = Annotated[bool, typer.Option("--force", "-f", help="Ask every target afresh.")]
Fresh = Annotated[
    list[str] | None, typer.Option(metavar="TARGET", help="Ask this target afresh. May be repeated.")
]
RetryFailed = Annotated[bool, typer.Option("--retry-failed", help="Make the failed calls again.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask before calls that would cost over $5.")]
