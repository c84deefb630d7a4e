"""Running a target's `start:` command on a free loopback port."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from fineval_repro import limits
from fineval_repro.cleaning import Secrets
from fineval_repro.errors import TargetError
from fineval_repro.files import write_file
from fineval_repro.format.target_settings import HttpSettings
from fineval_repro.messages import say
from fineval_repro.targets.wire import fill_text

_LOOPBACK = "127.0.0.1"
_SUPERVISOR = Path(__file__).with_name("supervisor.py")
_LINES_SHOWN = 10


@contextmanager
def started(settings: HttpSettings, root: Path, state: Path, secrets: Secrets) -> Iterator[int]:
    """The port, once it accepts connections. The end of the server's output is kept beside `state`."""
    port = _free_port()
    values = {"port": port, "state": str(state), **secrets.values}
    command = [fill_text(str(word), values) for word in settings.start]
    environment = {name: fill_text(value, values) for name, value in settings.start_environment.items()}
    log = state.with_name("server.log")
    state.mkdir(parents=True, exist_ok=True)
    # The output may repeat a secret, so it has no name on disk until it is cleaned.
    with tempfile.TemporaryFile(dir=state.parent) as output:
        try:
            with subprocess.Popen(
                [sys.executable, "-I", "-S", _SUPERVISOR, *command],
                cwd=root,
                env=os.environ | environment,
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                start_new_session=True,
            ) as supervisor:
                problem = _wait_for(port, supervisor, settings.start_timeout)
                if not problem:
                    yield port
        except TargetError:
            say(f"note: the output of {settings.name} is in {log}")
            raise
        finally:
            told = secrets.clean_error(_end_of(output))
            write_file(log, told.encode())
    if problem:
        raise TargetError(
            f"The `start` command of {settings.name} {problem}.",
            problems=[line for line in told.splitlines() if line.isprintable()][-_LINES_SHOWN:],
            hint=f"It must stay in the foreground and listen on {_LOOPBACK} at the port given as {{port}}.",
        )


def _free_port() -> int:
    with socket.create_server((_LOOPBACK, 0)) as probe:
        return int(probe.getsockname()[1])


def _wait_for(port: int, supervisor: "subprocess.Popen[bytes]", timeout: float) -> str | None:
    deadline = time.monotonic() + timeout
    while supervisor.poll() is None:
        with socket.socket() as probe:
            if probe.connect_ex((_LOOPBACK, port)) == 0:
                return None
        if time.monotonic() > deadline:
            return f"did not listen within `start_timeout` ({timeout:g} s)"
        time.sleep(0.02)
    return "ended before it listened"


def _end_of(output: IO[bytes]) -> str:
    output.seek(max(0, output.seek(0, os.SEEK_END) - limits.MIB))
    return output.read().decode(errors="replace")
