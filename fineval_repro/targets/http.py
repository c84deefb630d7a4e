"""Target `http`: any JSON API. Its corpus lives on a server that stays up, or in a started one's state."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import IO, Any
from urllib.parse import urlencode, urlsplit
from uuid import uuid4

from fineval_repro import limits
from fineval_repro.cleaning import Secrets
from fineval_repro.errors import TargetError
from fineval_repro.files import is_abandoned, scratch_path, write_file
from fineval_repro.format.calls import CallId, DocumentMap, Query
from fineval_repro.format.hashing import fingerprint
from fineval_repro.format.target_settings import (
    PLACEHOLDER,
    HttpSettings,
    Ingestion,
    placeholders,
    secrets_of,
)
from fineval_repro.messages import say
from fineval_repro.store.calls import Attempt
from fineval_repro.targets.base import Ask, Context, NotLoadedError, Outcome
from fineval_repro.targets.expressions import finder
from fineval_repro.targets.loading import Loader, get
from fineval_repro.targets.responses import ResponseReader
from fineval_repro.targets.systems import System, code_behind, system_variables
from fineval_repro.targets.uploads import UploadLog, open_upload_log
from fineval_repro.targets.wire import Turns, Wire, as_body, as_text, fill, fill_text, fill_url
from fineval_repro.web import Client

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


# Names the state folder, once the server has been loaded and stopped.
_LOADED = "loaded"


class HttpTarget:
    def __init__(self, settings: HttpSettings, context: Context) -> None:
        self._settings, self._context = settings, context
        self._secrets = secrets_of(settings)
        self._code = code_behind(settings, context)
        self._reader = cache(self._make_reader)
        # A bad expression is reported before anything is loaded.
        self._reader(None)
        finder(settings.version and settings.version.field)
        self._keeps_state = "state" in placeholders([settings.start, settings.start_environment])
        self._names_calls = "call_id" in placeholders([settings.url, settings.request])
        self.home = self._find_home()

    def ingest(self) -> DocumentMap:
        settings = self._settings
        if not settings.ingest or (settings.start and not self._keeps_state):
            return DocumentMap(ids={})
        self._context.uses.note(f"the server of {settings.name}", self.home)
        with open_upload_log(self._context.store, self.home) as uploaded:
            if not settings.start:
                with self._loader(settings.ingest, None, uploaded) as loader:
                    return loader.load()
            if not self._loaded_state():
                self._load_new_state(settings.ingest, uploaded)
            return uploaded.document_map()

    @contextmanager
    def serving(self, loaded: DocumentMap, system: System) -> Iterator[Ask]:
        settings, run = self._settings, self._context.run
        with ExitStack() as stack:
            port = None
            if settings.start:
                state = stack.enter_context(self._working_state())
                port = stack.enter_context(started(settings, self._context.root, state, self._secrets))
            if settings.ingest and settings.start and not self._keeps_state:
                # A server that holds its corpus in memory has to be loaded each time that it starts.
                uploaded = stack.enter_context(open_upload_log(self._context.store, state.parent))
                uploaded.forget_all()
                loaded = stack.enter_context(self._loader(settings.ingest, port, uploaded)).load()
            elif settings.ingest:
                self._confirm(settings.ingest, port, loaded)
            client = stack.enter_context(Client(run.concurrency))
            wire = self._wire(client, run.timeout)
            companies = {name.casefold(): own_id for name, own_id in loaded.companies.items()}
            # A server that is loaded again invents other IDs, so each attempt names the ones of its time.
            ids = self._context.store.put(loaded.as_line()) if loaded.ids else None
            try:
                yield partial(self._ask, wire, ids, port, companies)
            except BaseException:
                with suppress(TargetError):  # What stopped the run is what the user must hear.
                    self._check_version(system)
                raise
            self._check_version(system)

    def _check_version(self, system: System) -> None:
        if self._settings.version and not self._settings.start and self.version() != system.version:
            system.generation.calls.withdraw_added()
            raise TargetError(
                f"The version of {self._settings.name} changed while it was being asked.",
                hint="These answers may be of either, and will not be used. Run the command again.",
            )

    def read(self, attempt: Attempt) -> Outcome:
        return self._reader(attempt.context).read(attempt)

    def version(self) -> Any:
        """What the server says of its build, now. One that we start is started for this."""
        settings, asked = self._settings, self._settings.version
        assert asked is not None
        with ExitStack() as stack:
            port = None
            if settings.start:
                state = stack.enter_context(scratch_path(self._working_folder()))
                port = stack.enter_context(started(settings, self._context.root, state, self._secrets))
            wire = self._wire(stack.enter_context(Client()), self._context.run.timeout)
            url = self._origin(port) + fill_url(asked.path, self._secrets.values)
            version = finder(asked.field)(get(settings.name, wire, url, asked.path))
        if version in (None, "", [], {}):
            raise TargetError(
                f"{settings.name}: the reply to {asked.path} has no version at `{asked.field}`.",
                hint="Set `version.field` to the part of the reply that changes with each build.",
            )
        return version

    def _ask(
        self,
        wire: Wire,
        ids: str | None,
        port: int | None,
        own_ids: dict[str, Any],
        query: Query,
        _: CallId,
    ) -> Attempt:
        values = {
            "port": port,
            "question": query.question,
            "companies": list(query.companies),
            "company": ",".join(query.companies) or None,
            "company_ids": [own_ids.get(name.casefold(), name) for name in query.companies],
            "as_of": query.as_of and query.as_of.isoformat(),
            "top_k": self._settings.top_k,
            "context": query.context,
            "history": Turns(turn.model_dump() for turn in query.history),
            # New for each attempt, so that a retry does not join the session of the one that failed.
            "call_id": str(uuid4()) if self._names_calls else None,
        }
        url, body = self._request(values | self._secrets.values)
        shown = self._request(values | self._secrets.stand_ins) if self._secrets.values else (url, body)
        sent = wire.send(
            self._settings.method,
            url,
            None if body is None else as_body(body),
            shown={"url": shown[0], "body": shown[1]},
        )
        return sent.model_copy(update={"context": ids}) if ids else sent

    def _wire(self, client: Client, timeout: float) -> Wire:
        settings = self._settings
        return Wire(
            client, settings.headers, self._secrets, timeout, settings.start_timeout if settings.start else 0
        )

    def _request(self, values: dict[str, Any]) -> tuple[str, Any]:
        url, request = fill_url(self._settings.url, values), fill(self._settings.request, values)
        if self._settings.method == "POST":
            return url, request
        fields = [
            (k, as_text(item)) for k, v in request.items() for item in (v if isinstance(v, list) else [v])
        ]
        return f"{url}{'&' if '?' in url else '?'}{urlencode(fields)}" if fields else url, None

    def _make_reader(self, ids: str | None) -> ResponseReader:
        settings, context = self._settings, self._context
        own_ids = DocumentMap.model_validate_json(context.store.get(ids)).ids if ids else {}
        return ResponseReader(
            settings.response, settings.expect, context.corpus.documents, own_ids, prices=settings.prices
        )

    def _origin(self, port: int | None) -> str:
        values = (
            dict.fromkeys(PLACEHOLDER.findall(self._settings.url)) | self._secrets.values | {"port": port}
        )
        parts = urlsplit(fill_url(self._settings.url, values))
        return f"{parts.scheme}://{parts.netloc}"

    def _find_home(self) -> Path:
        """Keyed by the server and not by the target, since several targets may ask one server."""
        settings = self._settings
        server: list[Any]
        if settings.start:
            chosen = settings.model_dump(
                mode="json", include={"start", "start_environment", "ingest"}, exclude_none=True
            )
            server = [chosen, system_variables(settings), self._code, self._context.corpus.identity]
        else:
            server = [self._origin(None), settings.ingest and settings.ingest.document.path]
        key = fingerprint([server, settings.headers, settings.revision])
        return self._context.store.place("cache" if settings.start else "journals", "servers", key)

    @contextmanager
    def _loader(self, ingestion: Ingestion, port: int | None, uploaded: UploadLog) -> Iterator[Loader]:
        name, corpus = self._settings.name, self._context.corpus
        with Client() as client:
            wire = self._wire(client, ingestion.timeout)
            origin = self._origin(port)
            yield Loader(
                name, port is None, ingestion, self._code, corpus, self._secrets, origin, wire, uploaded
            )

    def _loaded_state(self) -> Path | None:
        marker = self.home / _LOADED
        return state if marker.is_file() and (state := self.home / marker.read_text()).is_dir() else None

    def _load_new_state(self, ingestion: Ingestion, uploaded: UploadLog) -> None:
        """From nothing, since a server that was cut short may have left its state half written."""
        for unfinished in self.home.glob("state-*"):
            shutil.rmtree(unfinished, ignore_errors=True)
        uploaded.forget_all()
        state = self.home / f"state-{os.urandom(4).hex()}"
        with (
            started(self._settings, self._context.root, state, self._secrets) as port,
            self._loader(ingestion, port, uploaded) as loader,
        ):
            loader.load()
        write_file(self.home / _LOADED, state.name.encode())

    def _working_folder(self) -> Path:
        return self.home / fingerprint([ascii(self._context.root), self._settings.name])[:16]

    @contextmanager
    def _working_state(self) -> Iterator[Path]:
        """A copy, so that no run sees what another left behind."""
        folder = self._working_folder()
        for left_by_a_kill in filter(is_abandoned, folder.glob(".partial-*")):
            shutil.rmtree(left_by_a_kill, ignore_errors=True)
        with scratch_path(folder) as state:
            if self._settings.ingest and self._keeps_state:
                if not (original := self._loaded_state()):
                    raise NotLoadedError(self._settings.name, "the store's cache no longer has its state")
                shutil.copytree(original, state, symlinks=True)
            yield state

    def _confirm(self, ingestion: Ingestion, port: int | None, loaded: DocumentMap) -> None:
        name = self._settings.name
        with (
            open_upload_log(self._context.store, self.home) as uploaded,
            self._loader(ingestion, port, uploaded) as loader,
        ):
            now = uploaded.document_map()
            if (now.ids, now.companies) != (loaded.ids, loaded.companies):
                raise NotLoadedError(name, "it has been loaded again since")
            difference = loader.difference()
        if difference and self._settings.start:
            raise TargetError(
                f"{name} did not find its corpus in a copy of its state folder: {difference}.",
                hint="It must save all to {state} by the time it stops. If it cannot, leave {state} out.",
            )
        if difference:
            raise NotLoadedError(name, difference)
