"""The extracted corpus, as targets, scorers and reviewers read it."""

from collections.abc import Callable, Iterable
from functools import lru_cache

from fineval_repro.archive.stage_result import StageResult
from fineval_repro.corpus.extractors.texts import PAGE_BREAK as PAGE_BREAK
from fineval_repro.records.documents import DOCUMENTS, Document


class Corpus:
    def __init__(self, documents: Iterable[Document], read: Callable[[str], bytes]) -> None:
        """`read` gives the bytes that have a SHA-256."""
        self.documents = {document.document_id: document for document in documents}
        self._read = read
        self.text = lru_cache(maxsize=32)(self._text)

    @classmethod
    def of(cls, normalized: StageResult) -> "Corpus":
        return cls(normalized.rows(DOCUMENTS), normalized.store.get)

    def _text(self, document_id: str) -> str:
        return self._read(self.documents[document_id].text_sha256).decode()

    def pages(self, document_id: str) -> list[str]:
        return self.text(document_id).split(PAGE_BREAK)

    def original(self, document_id: str) -> bytes:
        return self._read(self.documents[document_id].sha256)
