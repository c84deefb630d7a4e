import json
import os
import signal
import subprocess
import sys
import sysconfig
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import typer

from fineval_repro.cli.main import EXIT_CODE_FILE
from fineval_repro.errors import FinevalError
from fineval_repro.files import project_root
from fineval_repro.format.names import MANIFEST, REPORT


def repro(context: typer.Context) -> None:
    """Run `dvc repro` in this tool's environment. Further arguments go to DVC."""
    root = project_root()
    dvc = [sys.executable, "-m", "dvc"]
    if not any((folder / ".git").exists() for folder in (root, *root.parents)):
        # A source tarball: DVC refuses to start until it is told that there is no git.
        subprocess.run([*dvc, "config", "--local", "core.no_scm", "true"], cwd=root, check=False)
    run_before = _receipt(root, "run").get("digest")
    with TemporaryDirectory() as scratch:
        stage_code = Path(scratch, "exit-code")
        path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", os.defpath)])
        environment = {**os.environ, "PATH": path, EXIT_CODE_FILE: str(stage_code)}
        with subprocess.Popen([*dvc, "repro", *context.args], cwd=root, env=environment) as process:
            # Ctrl-C reaches the running stage too; let it finish writing before the prompt returns.
            signal.signal(signal.SIGINT, signal.SIG_IGN)
        if process.returncode:
            raise typer.Exit(int(stage_code.read_text()) if stage_code.exists() else FinevalError.exit_code)
    if not {"-h", "--help", "--dry", "-q", "--quiet"} & set(context.args):
        _say_where_it_stands(root, run_before)


def _say_where_it_stands(root: Path, run_before: str | None) -> None:
    """DVC's last words are about `dvc push`, which does nothing here."""
    run, export = _receipt(root, "run").get("digest"), _receipt(root, "export")
    if not export or export["inputs"]["run"] != run:
        print("\nThere is no archive of this yet. `fineval-repro repro` runs the remaining stages.")
        return
    if run == run_before:
        print("\nNo target was called. `fineval-repro repro --force` makes a fresh run.", end="")
    print(f"\nReport: {os.path.relpath(root / 'runs' / export['archive_id'] / REPORT)}")


def _receipt(root: Path, stage: str) -> dict[str, Any]:
    path = root / "work" / stage / MANIFEST
    return json.loads(path.read_bytes()) if path.is_file() else {}
