"""Asking the API, and where its corpus lives: on a server that stays up, or in a started one's state."""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urlsplit

from fineval_repro.errors import TargetError
from fineval_repro.files import scratch_path, write_file
from fineval_repro.format.calls import DocumentMap, Slot
from fineval_repro.format.hashing import fingerprint
from fineval_repro.format.queries import Query
from fineval_repro.format.settings import RunSettings
from fineval_repro.format.target_settings import (
    PLACEHOLDER,
    HttpSettings,
    Ingestion,
    placeholders,
    secret_variables,
)
from fineval_repro.targets.base import Ask, NotLoadedError, Outcome, Workbench
from fineval_repro.targets.cleaning import Secrets
from fineval_repro.targets.loading import Loader
from fineval_repro.targets.responses import ResponseReader
from fineval_repro.targets.server import started
from fineval_repro.targets.systems import code_behind
from fineval_repro.targets.uploads import Ledger, open_ledger
from fineval_repro.targets.wire import Wire, as_body, as_text, fill, fill_url
from fineval_repro.web import Client

_LEDGER = "ledger.jsonl"
# Names the state folder, once the server has been loaded and stopped.
_LOADED = "loaded"


class ApiTarget:
    def __init__(self, settings: HttpSettings, bench: Workbench) -> None:
        self._settings, self._bench = settings, bench
        self._secrets = Secrets(secret_variables(settings))
        self._code = code_behind(settings, bench.root)
        self._reader(DocumentMap(ids={}))  # A bad expression is reported before anything is loaded.
        self._keeps_state = "state" in placeholders([settings.start, settings.start_environment])
        self._home = self._find_home()

    def ingest(self) -> DocumentMap:
        settings = self._settings
        if not settings.ingest or (settings.start and not self._keeps_state):
            return DocumentMap(ids={})
        with open_ledger(self._home / _LEDGER) as ledger:
            if not settings.start:
                with self._loader(settings.ingest, None, ledger) as loader:
                    return loader.load()
            if not self._loaded_state():
                self._load_new_state(settings.ingest, ledger)
            return ledger.document_map()

    @contextmanager
    def serving(self, loaded: DocumentMap, run: RunSettings) -> Iterator[Ask]:
        settings = self._settings
        with ExitStack() as stack:
            port = None
            if settings.start:
                state = stack.enter_context(self._working_state())
                port = stack.enter_context(started(settings, self._bench.root, state, self._secrets))
            if settings.ingest and settings.start and not self._keeps_state:
                # A server that holds its corpus in memory has to be loaded each time that it starts.
                ledger = stack.enter_context(open_ledger(state.with_name(_LEDGER)))
                ledger.forget_all()
                loaded = stack.enter_context(self._loader(settings.ingest, port, ledger)).load()
            elif settings.ingest:
                self._confirm(settings.ingest, port, loaded)
            client = stack.enter_context(Client(run.concurrency))
            wire = Wire(client, settings.headers, self._secrets, run.timeout)
            companies = {name.casefold(): own_id for name, own_id in loaded.companies.items()}
            yield partial(self._ask, wire, self._reader(loaded), port, companies)

    def _ask(
        self,
        wire: Wire,
        reader: ResponseReader,
        port: int | None,
        own_ids: dict[str, Any],
        query: Query,
        _: Slot,
    ) -> Outcome:
        values = {
            "port": port,
            "question": query.question,
            "companies": list(query.companies),
            "company": ",".join(query.companies) or None,
            "company_ids": [own_ids.get(name.casefold(), name) for name in query.companies],
            "as_of": query.as_of and query.as_of.isoformat(),
            "top_k": self._settings.top_k,
        }
        url, body = self._request(values | self._secrets.values)
        shown = self._request(values | self._secrets.stand_ins) if self._secrets.values else (url, body)
        sent = wire.send(
            self._settings.method,
            url,
            None if body is None else as_body(body),
            shown={"url": shown[0], "body": shown[1]},
        )
        return reader.read(sent)

    def _request(self, values: dict[str, Any]) -> tuple[str, Any]:
        url, request = fill_url(self._settings.url, values), fill(self._settings.request, values)
        if self._settings.method == "POST":
            return url, request
        fields = [
            (k, as_text(item)) for k, v in request.items() for item in (v if isinstance(v, list) else [v])
        ]
        return f"{url}{'&' if '?' in url else '?'}{urlencode(fields)}" if fields else url, None

    def _reader(self, loaded: DocumentMap) -> ResponseReader:
        settings = self._settings
        return ResponseReader(settings.response, settings.expect, self._bench.corpus.documents, loaded.ids)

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
            server = [chosen, self._code, self._bench.corpus.identity]
        else:
            server = [self._origin(None), settings.ingest and settings.ingest.document.path]
        key = fingerprint([server, settings.headers, settings.revision])
        return self._bench.store.place("cache" if settings.start else "journals", "servers", key)

    @contextmanager
    def _loader(self, ingestion: Ingestion, port: int | None, ledger: Ledger) -> Iterator[Loader]:
        name, corpus = self._settings.name, self._bench.corpus
        with Client() as client:
            wire = Wire(client, self._settings.headers, self._secrets, ingestion.timeout)
            origin = self._origin(port)
            yield Loader(
                name, port is None, ingestion, self._code, corpus, self._secrets, origin, wire, ledger
            )

    def _loaded_state(self) -> Path | None:
        marker = self._home / _LOADED
        return state if marker.is_file() and (state := self._home / marker.read_text()).is_dir() else None

    def _load_new_state(self, ingestion: Ingestion, ledger: Ledger) -> None:
        """From nothing, since a server that was cut short may have left its state half written."""
        for unfinished in self._home.glob("state-*"):
            shutil.rmtree(unfinished, ignore_errors=True)
        ledger.forget_all()
        state = self._home / f"state-{os.urandom(4).hex()}"
        with (
            started(self._settings, self._bench.root, state, self._secrets) as port,
            self._loader(ingestion, port, ledger) as loader,
        ):
            loader.load()
        write_file(self._home / _LOADED, state.name.encode())

    @contextmanager
    def _working_state(self) -> Iterator[Path]:
        """A copy, so that no run sees what another left behind."""
        folder = self._home / fingerprint([ascii(self._bench.root), self._settings.name])[:16]
        for left_by_a_kill in folder.glob(".partial-*"):
            shutil.rmtree(left_by_a_kill, ignore_errors=True)
        with scratch_path(folder) as state:
            if self._settings.ingest and self._keeps_state:
                if not (original := self._loaded_state()):
                    raise NotLoadedError(self._settings.name, "the store's cache no longer has its state")
                shutil.copytree(original, state, symlinks=True)
            yield state

    def _confirm(self, ingestion: Ingestion, port: int | None, loaded: DocumentMap) -> None:
        name = self._settings.name
        with open_ledger(self._home / _LEDGER) as ledger, self._loader(ingestion, port, ledger) as loader:
            if ledger.document_map() != loaded:
                raise NotLoadedError(name, "it has been loaded again since")
            difference = loader.difference()
        if difference and self._settings.start:
            raise TargetError(
                f"{name} did not find its corpus in a copy of its state folder: {difference}.",
                hint="It must save all to {state} by the time it stops. If it cannot, leave {state} out.",
            )
        if difference:
            raise NotLoadedError(name, difference)
