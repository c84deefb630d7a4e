"""Run as a script: starts the command in its arguments, and stops it when standard input closes.

That happens however the parent ends, even by `kill -9`, so no server is ever left running.
"""

import os
import select
import signal
import subprocess
import sys
import time
from contextlib import suppress

_SECONDS_TO_SHUT_DOWN = 15
_POLL = 0.02


def main() -> None:
    try:
        server = subprocess.Popen(sys.argv[1:], stdin=subprocess.DEVNULL, start_new_session=True)
    except OSError as error:
        sys.exit(f"{sys.argv[1]}: {error.strerror}")
    while server.poll() is None and not select.select([sys.stdin], [], [], 5 * _POLL)[0]:
        pass
    deadline = time.monotonic() + _SECONDS_TO_SHUT_DOWN
    with suppress(ProcessLookupError, PermissionError):  # Raised once the whole group is gone.
        os.killpg(server.pid, signal.SIGTERM)
        while time.monotonic() < deadline:
            time.sleep(_POLL)
            server.poll()
            os.killpg(server.pid, 0)
        os.killpg(server.pid, signal.SIGKILL)


if __name__ == "__main__":
    main()
