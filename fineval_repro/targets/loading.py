"""Bringing a server to hold exactly the corpus, with nothing sent twice."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

from urllib3 import encode_multipart_formdata

from fineval_repro.cleaning import Secrets
from fineval_repro.corpus.library import Corpus
from fineval_repro.errors import InputError, TargetError
from fineval_repro.format.base import Record
from fineval_repro.format.calls import DocumentMap
from fineval_repro.format.documents import Document, Media
from fineval_repro.format.hashing import fingerprint
from fineval_repro.format.target_settings import Ingestion, LoadStep, Readiness, UploadStep, placeholders
from fineval_repro.messages import counted, say, track
from fineval_repro.store import Store
from fineval_repro.store.log import Log
from fineval_repro.targets.responses import failure_of, finder, unmet
from fineval_repro.targets.wire import JSON, Wire, as_body, as_text, fill, fill_url

Kind = Literal["company", "document"]


class Item(NamedTuple):
    kind: Kind
    name: str
    """Our company or document ID."""
    company: str | None


class Entry(Record):
    item: Item
    content: str
    state: Literal["in_doubt", "held", "absent"]
    id: str | int | None = None
    reply: Any = None


class UploadLog:
    """What has been sent to one server. An item is noted before it goes, so a lost reply leaves a trace."""

    def __init__(self, log: Log) -> None:
        self.log = log
        self.entries: dict[Item, Entry] = {}
        """Of what the server holds or may hold."""
        for entry in log.read(Entry):
            self._apply(entry)

    def note(self, *entries: Entry) -> None:
        self.log.append(*entries)
        for entry in entries:
            self._apply(entry)

    def forget_all(self) -> None:
        self.note(*(Entry(item=item, content="", state="absent") for item in self.entries))

    def held(self, kind: Kind) -> list[Entry]:
        return [entry for entry in self.entries.values() if entry.item.kind == kind and entry.state == "held"]

    def document_map(self) -> DocumentMap:
        return DocumentMap(
            ids={str(entry.id): entry.item.name for entry in self.held("document")},
            companies={entry.item.name: entry.id for entry in self.held("company") if entry.id is not None},
        )

    def _apply(self, entry: Entry) -> None:
        if entry.state == "absent":
            self.entries.pop(entry.item, None)
        else:
            self.entries[entry.item] = entry


@contextmanager
def open_upload_log(store: Store, folder: Path) -> Iterator[UploadLog]:
    with store.locked(str(folder), "loading the same server"):
        yield UploadLog(Log(folder))


def step_of(ingestion: Ingestion, item: Item) -> LoadStep:
    return (ingestion.company if item.kind == "company" else None) or ingestion.document


def content_of(item: Item, ingestion: Ingestion, corpus: Corpus, code: Any) -> str:
    """A fingerprint of what is sent for the item, and to which code."""
    sent = step_of(ingestion, item).model_dump(mode="json", include={"path", "request", "file", "originals"})
    if item.kind == "document":
        document = corpus.documents[item.name]
        sent |= document_values(ingestion.document, document)
        sent["bytes"] = [document.sha256, document.text_sha256]
    return fingerprint([sent, code])


_TEXT = (".txt", "text/plain")
_ORIGINALS: dict[Media, tuple[str, str]] = {
    "pdf": (".pdf", "application/pdf"),
    "html": (".html", "text/html"),
    "markdown": (".md", "text/markdown"),
    "docx": (".docx", "application/vnd.openxmlformats-officedocument.wordprocessingml.document"),
    "xlsx": (".xlsx", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"),
}


def items_to_load(ingestion: Ingestion, corpus: Corpus) -> list[Item]:
    """On a server that files documents by company, a joint filing goes under each of its companies."""
    step, documents = ingestion.document, corpus.documents.values()
    by_company = "company_id" in placeholders([step.path, step.request]) or "company" in placeholders(
        step.path
    )
    if by_company and (orphans := [document.document_id for document in documents if not document.companies]):
        raise InputError(
            "The target files documents by company, and these have none:",
            problems=orphans,
            hint="Give each a `company` in the sources file.",
        )
    spelling: dict[str, str] = {}
    uploads = []
    for document in documents:
        companies = dict.fromkeys(spelling.setdefault(name.casefold(), name) for name in document.companies)
        homes = list(companies) if by_company else [",".join(companies) or None]
        uploads += [Item("document", document.document_id, home) for home in homes]
    return [Item("company", name, name) for name in spelling.values() if ingestion.company] + uploads


def document_values(step: UploadStep, document: Document) -> dict[str, Any]:
    names = {ours.casefold(): theirs for ours, theirs in step.document_types.items()}
    facts = document.model_dump(
        mode="json", include={"document_id", "companies", "period_end", "published_on"}
    )
    return facts | {
        "document_type": names.get((document.document_type or "").casefold(), names.get("*"))
        or document.document_type,
        "fiscal_year": document.year,
        # An ID may hold anything, and a server may use this name as a path.
        "filename": re.sub(r"[^\w-]", "_", document.document_id) + _format(step, document)[0],
    }


def upload_body(
    step: UploadStep, document: Document, corpus: Corpus, values: dict[str, Any]
) -> tuple[bytes, str]:
    """The body and its content type."""
    text = corpus.text(document.document_id)
    request = fill(step.request, values | {"text": text})
    if step.file is None:
        return as_body(request), JSON
    content = corpus.original(document.document_id) if document.media in step.originals else text.encode()
    fields = {name: as_text(value) for name, value in request.items()}
    return encode_multipart_formdata(
        {**fields, step.file: (values["filename"], content, _format(step, document)[1])}
    )


def _format(step: UploadStep, document: Document) -> tuple[str, str]:
    return _ORIGINALS.get(document.media, _TEXT) if document.media in step.originals else _TEXT


_LONGEST_POLL = 2.0


@dataclass(frozen=True)
class Loader:
    name: str
    stays_up: bool
    """False for a server that we start, and so can begin afresh."""
    ingestion: Ingestion
    code: Any
    """What stands behind the server. What other code loaded does not count as loaded."""
    corpus: Corpus
    secrets: Secrets
    origin: str
    wire: Wire
    uploaded: UploadLog

    def load(self) -> DocumentMap:
        items = items_to_load(self.ingestion, self.corpus)
        self._catch_up(items)
        if surplus := self.difference():
            raise self._needs_emptying(f"{surplus}, and it must hold nothing else")
        for item in track(items, f"Loading {self.name}", len(items)):
            if item not in self.uploaded.entries:
                self._send(item)
            self._check(self.uploaded.entries[item])
        if ready := self.ingestion.document.ready:
            for entry in self.uploaded.held("document"):
                self._wait_until(ready, entry)
        if surplus := self.difference():
            raise self._needs_emptying(surplus)
        return self.uploaded.document_map()

    def difference(self) -> str | None:
        """How the server's own counts differ from what was loaded."""
        for kind, count in self._counts().items():
            if count != (loaded := len(self.uploaded.held(kind))):
                return f"its {kind} count is {count:,} where we have loaded {loaded:,}"
        return None

    def _catch_up(self, items: list[Item]) -> None:
        """Make the upload log true of the server as it is now."""
        counts = self._counts()
        if not any(counts.values()) and any(self.uploaded.held(kind) for kind in counts):
            self.uploaded.forget_all()
        wanted = {item: self._content(item) for item in items}
        for entry in list(self.uploaded.entries.values()):
            if entry.state == "in_doubt":
                self._resolve(entry, counts, is_wanted=entry.item in wanted)
            kept = self.uploaded.entries.get(entry.item)
            if kept and kept.content != wanted.get(entry.item):
                raise self._needs_emptying(
                    f"it holds {entry.item.name} from another corpus, other settings or another commit"
                )
        if not counts and (held := len(self.uploaded.held("document"))):
            say(
                f"note: {self.name} has no `ingest.health`, so it is trusted to hold the "
                f"{counted(held, 'document')} sent before. If it was emptied, change its `revision`."
            )

    def _resolve(self, entry: Entry, counts: dict[Kind, int], *, is_wanted: bool) -> None:
        item, step = entry.item, self._step(entry.item)
        absent = entry.model_copy(update={"state": "absent"})
        if step.find:
            listed = finder(step.find.items)(self._get(step.find.path, self._values(item)))
            if not isinstance(listed, list):
                raise TargetError(f"{self.name}: the reply to `find` has no list at `{step.find.items}`.")
            name = finder(step.find.name)
            found = [row for row in listed if str(name(row)).casefold() == item.name.casefold()]
            self.uploaded.note(self._held(entry, found[0]) if found else absent)
        elif step.method == "PUT" and is_wanted:
            self._send(item)
        elif counts.get(item.kind) == len(self.uploaded.held(item.kind)):
            self.uploaded.note(absent)
        else:
            raise self._needs_emptying(
                f"{item.name} was sent and no reply came, so sending it again could make a duplicate",
                f"Or add `ingest.{item.kind}.find`, so that it can be looked up.",
            )

    def _send(self, item: Item) -> None:
        step, values = self._step(item), self._values(item)
        if item.kind == "document":
            document = self.corpus.documents[item.name]
            body, content_type = upload_body(self.ingestion.document, document, self.corpus, values)
        else:
            body, content_type = as_body(fill(step.request, values)), JSON
        entry = Entry(item=item, content=self._content(item), state="in_doubt")
        self.uploaded.note(entry)
        sent = self.wire.send(step.method, self._url(step.path, values), body, content_type=content_type)
        failed = failure_of(sent)
        if not failed or (sent.failure == "bad_response" and step.id is None):
            self.uploaded.note(self._held(entry, sent.response))
            return
        # After a timeout or a 5xx, the server may have stored it all the same.
        turned_away = failed.down or 0 < (sent.status or 0) < 500
        state = "absent" if turned_away else "in_doubt"
        self.uploaded.note(entry.model_copy(update={"state": state, "reply": sent.response}))
        raise TargetError(
            f"{self.name} did not take the {item.kind} {item.name}: {failed.problem}.",
            hint=f"Its reply is in {self.uploaded.log.folder}\n"
            "Put it right and run the same command: nothing is sent twice.",
        )

    def _held(self, entry: Entry, reply: Any) -> Entry:
        where = self._step(entry.item).id
        own_id = finder(where)(reply) if where else entry.item.name
        usable = own_id if isinstance(own_id, str | int) else None
        return entry.model_copy(update={"state": "held", "id": usable, "reply": reply})

    def _check(self, entry: Entry) -> None:
        step = self._step(entry.item)
        if entry.id is None:  # The mapping may have been corrected since.
            self.uploaded.note(entry := self._held(entry, entry.reply))
        if broken := f"it has no ID at `{step.id}`" if entry.id is None else unmet(step.expect, entry.reply):
            raise self._needs_emptying(
                f"in its reply to {entry.item.name}, {broken}", f"The reply is in {self.uploaded.log.folder}"
            )

    def _wait_until(self, ready: Readiness, entry: Entry) -> None:
        deadline, pause = time.monotonic() + self.ingestion.timeout, 0.05
        values = self._values(entry.item) | {"id": entry.id}
        while broken := unmet(ready.expect, reply := self._get(ready.path, values)):
            if ready.failed and not unmet(ready.failed, reply):
                raise self._needs_emptying(f"it failed to process {entry.item.name}")
            if time.monotonic() > deadline:
                raise TargetError(
                    f"{self.name} did not get {entry.item.name} ready in time: {broken}.",
                    hint="Run the same command to wait again, or raise `ingest.timeout`.",
                )
            time.sleep(pause)
            pause = min(2 * pause, _LONGEST_POLL)

    def _counts(self) -> dict[Kind, int]:
        if not (health := self.ingestion.health):
            return {}
        reply = self._get(health.path, self.secrets.values)
        places: dict[Kind, str | None] = {"document": health.documents, "company": health.companies}
        counts = {kind: finder(where)(reply) for kind, where in places.items() if where}
        for kind, count in counts.items():
            if not isinstance(count, int):
                raise TargetError(
                    f"{self.name}: the reply to {health.path} has no count at `{places[kind]}`."
                )
        return counts

    def _get(self, path: str, values: dict[str, Any]) -> Any:
        return get(self.name, self.wire, self._url(path, values), path)

    def _url(self, path: str, values: dict[str, Any]) -> str:
        return self.origin + fill_url(path, values)

    def _step(self, item: Item) -> LoadStep:
        return step_of(self.ingestion, item)

    def _values(self, item: Item) -> dict[str, Any]:
        home = self.uploaded.entries.get(Item("company", item.company or "", item.company))
        values = self.secrets.values | {"company": item.company, "company_id": home and home.id}
        values["document_id"] = item.name
        if item.kind == "document" and item.name in self.corpus.documents:
            values |= document_values(self.ingestion.document, self.corpus.documents[item.name])
        return values

    def _content(self, item: Item) -> str:
        return content_of(item, self.ingestion, self.corpus, self.code)

    def _needs_emptying(self, reason: str, *more: str) -> TargetError:
        emptying = "Empty the server" if self.ingestion.health else "Empty the server, change its `revision`"
        remedy = emptying if self.stays_up else "Put it right"
        return TargetError(
            f"{self.name} cannot be loaded: {reason}.",
            hint="\n".join([f"{remedy} and run the same command.", *more]),
        )


def get(name: str, wire: Wire, url: str, path: str) -> Any:
    """The response to a GET that a target must answer. `path` is the part of the URL that may be shown."""
    sent = wire.send("GET", url)
    if failed := failure_of(sent):
        raise TargetError(
            f"{name} did not answer GET {path}: {failed.problem}.",
            hint="Check that it is running, and run the same command.",
        )
    return sent.response
