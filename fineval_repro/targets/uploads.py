"""What a server is to be sent of the corpus, and the log of what it has been sent."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, NamedTuple

from urllib3 import encode_multipart_formdata

from fineval_repro.corpus.library import Corpus
from fineval_repro.errors import InputError
from fineval_repro.format.base import Record
from fineval_repro.format.calls import DocumentMap
from fineval_repro.format.documents import Document, Media
from fineval_repro.format.hashing import fingerprint
from fineval_repro.format.target_settings import (
    Ingestion,
    LoadStep,
    UploadStep,
    placeholders,
)
from fineval_repro.store import Store
from fineval_repro.store.log import Log
from fineval_repro.targets.wire import JSON, as_body, as_text, fill

Kind = Literal["company", "document"]


class Item(NamedTuple):
    kind: Kind
    name: str
    """Our company or document ID."""
    company: str | None


class Entry(Record):
    item: Item
    content: str
    state: Literal["in_doubt", "refused", "held", "absent"]
    """`refused` is for a good status with a bad reply. The server may have kept something all the same."""
    id: str | int | None = None
    reply: Any = None
    sent: str | None = None
    """Like `content`, but whatever the server's code."""
    is_listed: bool = False
    """`reply` is the item that `find` gave."""
    is_adopted: bool = False
    """The server held it already: someone else loaded it, or other code did."""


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
            not_loaded=len({entry.item.name for entry in self.held("document") if entry.is_adopted}),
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
