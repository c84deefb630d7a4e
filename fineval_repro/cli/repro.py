import os
import signal
import subprocess
import sys
import sysconfig
from pathlib import Path
from tempfile import TemporaryDirectory

import typer

from fineval_repro.cli.main import EXIT_CODE_FILE
from fineval_repro.errors import FinevalError
from fineval_repro.files import project_root


def repro(context: typer.Context) -> None:
    """Run `dvc repro` in this tool's environment. Further arguments go to DVC."""
    root = project_root()
    dvc = [sys.executable, "-m", "dvc"]
    if not any((folder / ".git").exists() for folder in (root, *root.parents)):
        # A source tarball: DVC refuses to start until it is told that there is no git.
        subprocess.run([*dvc, "config", "--local", "core.no_scm", "true"], cwd=root, check=False)
    with TemporaryDirectory() as scratch:
        stage_code = Path(scratch, "exit-code")
        path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", os.defpath)])
        environment = {**os.environ, "PATH": path, EXIT_CODE_FILE: str(stage_code)}
        with subprocess.Popen([*dvc, "repro", *context.args], cwd=root, env=environment) as process:
            # Ctrl-C reaches the running stage too; let it finish writing before the prompt returns.
            signal.signal(signal.SIGINT, signal.SIG_IGN)
        if process.returncode:
            raise typer.Exit(int(stage_code.read_text()) if stage_code.exists() else FinevalError.exit_code)
