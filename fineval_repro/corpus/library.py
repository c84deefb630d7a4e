"""The extracted corpus as targets, scorers and reviewers read it, and how its text is matched."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import cached_property, lru_cache

from fineval_repro.corpus.extractors.texts import PAGE_BREAK as PAGE_BREAK
from fineval_repro.format.documents import DOCUMENTS, Document
from fineval_repro.format.hashing import sha256
from fineval_repro.store.results import StageResult

_UNSEEN_BY_TARGETS = {
    "attribution",
    "pages_without_text",
    "pin_text_sha256",
    "pins_checked",
    "pins_not_checked",
}


class Corpus:
    def __init__(self, documents: Iterable[Document], read: Callable[[str], bytes]) -> None:
        """`read` gives the bytes that have a SHA-256."""
        self.documents = {document.document_id: document for document in documents}
        self._read = read
        self.text = lru_cache(maxsize=32)(self._text)

    @classmethod
    def of(cls, normalized: StageResult) -> "Corpus":
        return cls(normalized.rows(DOCUMENTS), normalized.store.get)

    @cached_property
    def identity(self) -> str:
        """Of all that a target can learn. A new attribution, URL, text pin or order leaves it as it is."""
        return sha256("\n".join(sorted(self.as_targets_see_it())).encode())

    def as_targets_see_it(self) -> list[str]:
        return [document.model_dump_json(exclude=_UNSEEN_BY_TARGETS) for document in self.documents.values()]

    def _text(self, document_id: str) -> str:
        return self._read(self.documents[document_id].text_sha256).decode()

    def pages(self, document_id: str) -> list[str]:
        return self.text(document_id).split(PAGE_BREAK)

    def original(self, document_id: str) -> bytes:
        return self._read(self.documents[document_id].sha256)


_NOT_LETTER_OR_DIGIT = re.compile(r"[\W_]+")
_ASCII_SIGNS = bytes(code for code in range(128) if not chr(code).isalnum())


def skeleton(text: str) -> str:
    """Only the letters and digits, in one case."""
    folded = unicodedata.normalize("NFKC", text).casefold().encode(errors="ignore")
    # Deleting bytes is far quicker, and leaves the pattern little to do.
    return _NOT_LETTER_OR_DIGIT.sub("", folded.translate(None, _ASCII_SIGNS).decode())
