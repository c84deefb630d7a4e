import os
from pathlib import Path
from typing import Annotated

import typer


def export(
    run: Annotated[
        str | None,
        typer.Argument(help="A stored run's digest, or an archive to zip. Default: the last run."),
    ] = None,
    zipped: Annotated[bool, typer.Option("--zip", help="Also write the archive as one .zip file.")] = False,
) -> None:
    """Write the public archive of a stored run into runs/, under this project's policy."""
    from fineval_repro.audit.verify import open_archive
    from fineval_repro.format.hashing import sha256_file
    from fineval_repro.format.names import INVENTORY
    from fineval_repro.pipeline.export import export_score
    from fineval_repro.pipeline.project import Project
    from fineval_repro.publish.export import zip_archive
    from fineval_repro.store.runs import newest_score

    if run and Path(run).is_dir():
        archive = Path(run).resolve()
        open_archive(archive)
    else:
        project = Project.here()
        is_last = (project.digest("run") or "").startswith(run or "")
        score = newest_score(project.store, run) if run and not is_last else project.current_score()
        archive = export_score(project, score)
    print(f"Archive: {os.path.relpath(archive)}\nDigest:  {sha256_file(archive / INVENTORY)}")
    if zipped:
        print(f"Zip:     {os.path.relpath(zip_archive(archive))}")
