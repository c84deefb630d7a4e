"""The sources file: which documents, where they are, and what they must hash to."""

from pathlib import PurePosixPath
from typing import Annotated, Self
from urllib.parse import unquote, urlsplit

from pydantic import BaseModel, ConfigDict, StringConstraints, model_validator

from fineval_repro.records.base import Count, Label, Sha256
from fineval_repro.records.documents import DocumentFacts


class EvidencePin(BaseModel):
    """The hashes in one `evidence` entry of a financial-eval-evidence/v1 manifest. Its prose is not read."""

    model_config = ConfigDict(frozen=True, extra="ignore", defer_build=True)

    evidence_id: Label
    document_id: Label
    source_sha256: Sha256 | None = None
    normalized_text_sha256: Sha256 | None = None
    context_start_character: Count | None = None
    context_sha256: Sha256 | None = None

    @model_validator(mode="after")
    def _context_is_whole(self) -> Self:
        if (self.context_start_character is None) != (self.context_sha256 is None):
            raise ValueError("give both context_start_character and context_sha256")
        return self


class Source(DocumentFacts):
    url: Annotated[str, StringConstraints(pattern=r"^(?i:https?)://[^/\s]")] | None = None
    path: Annotated[str, StringConstraints(pattern=r"^[^\x00]+$")] | None = None
    sha256: Sha256 | None = None
    """Absent until `pin` fills it in."""
    evidence: tuple[EvidencePin, ...] = ()

    @model_validator(mode="after")
    def _is_somewhere(self) -> Self:
        if not self.url and not self.path:
            raise ValueError("give a url or a path")
        if self.url:
            urlsplit(self.url)
        return self

    @property
    def file_name(self) -> str:
        return file_name(self.path, self.url)


def file_name(path: str | None, url: str | None) -> str:
    return PurePosixPath(path or unquote(urlsplit(url or "").path)).name
