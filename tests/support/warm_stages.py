"""Runs DVC's stages in forks of a process that has done the imports, which are half of a small `repro`.

`warm_stages.py SOCKET` serves until its input closes. `warm_stages.py SOCKET STAGE` stands in for
`fineval-repro stage STAGE`.
"""

import json
import os
import socket
import sys


def ask(address, stage):
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(address)
        socket.send_fds(server, [b"!"], [0, 1, 2])
        server.sendall(json.dumps([stage, os.getcwd(), dict(os.environ)]).encode() + b"\n")  # noqa: PTH109
        sys.exit(int(server.recv(8) or 255))


def serve(address):
    import select
    import signal
    from importlib import import_module

    from fineval_repro.files import STAGES
    from fineval_repro.format.base import Record

    for name in (
        *(f"pipeline.{stage}" for stage in (*STAGES, "selection")),
        "targets.http",
        "publish.export",
    ):
        import_module(f"fineval_repro.{name}")
    for model in Record.__subclasses__():
        model.model_rebuild()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    with socket.create_server(address, family=socket.AF_UNIX) as listener:
        print(flush=True)
        while listener in select.select([listener, sys.stdin], [], [])[0]:
            with listener.accept()[0] as client:
                if not os.fork():
                    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                    run_stage_for(client)


def run_stage_for(client):
    from fineval_repro.cli.main import main

    for number, descriptor in enumerate(socket.recv_fds(client, 1, 3)[1]):
        os.dup2(descriptor, number)
    stage, folder, environment = json.loads(client.makefile().readline())
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv[1:], code = ["stage", stage], 0
    try:
        main()
    except SystemExit as end:
        code = end.code
    sys.stdout.flush()
    client.sendall(b"%d" % code)
    os._exit(0)


if __name__ == "__main__":
    (ask if sys.argv[2:] else serve)(*sys.argv[1:])
