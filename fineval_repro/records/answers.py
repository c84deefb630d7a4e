"""What a target said, parsed. All of it is private."""

from typing import Literal

from pydantic import JsonValue

from fineval_repro.records.base import Count, Label, Ordinal, PrivateFile, Record, Sha256

ErrorKind = Literal[
    "connection", "timeout", "http", "quota", "too_large", "bad_response", "unexpected", "truncated", "empty",
    "exception", "missing",
]  # fmt: skip


class Failure(Record):
    """The public face of an error. Its message stays in the exchange."""

    kind: ErrorKind
    status: Count | None = None


class Citation(Record):
    """A cited or retrieved passage."""

    document_id: Label | None
    """Our ID, or null if the target named no document of the corpus."""
    page: Ordinal | None = None
    last_page: Ordinal | None = None
    excerpt: str | None = None
    chunk_id: str | None = None
    section: str | None = None
    label: str | None = None


class ToolCall(Record):
    tool: str
    arguments: dict[str, JsonValue]


class Answer(Record):
    """All that a scorer needs of one call. Its opening's address is ("answer", case ID, target, repeat)."""

    text: str | None = ""
    """Null only for a target that is set up to return passages and no answer."""
    citations: tuple[Citation, ...] = ()
    """Best first."""
    trace: tuple[ToolCall, ...] | None = None
    error: Failure | None = None


class Exchange(Record):
    """One call as it went over the wire, less secrets: a request, then a response or error per attempt."""

    request: JsonValue
    responses: tuple[JsonValue, ...]


class AnswerHashes(Record):
    response_sha256: Sha256
    answer_sha256: Sha256


ANSWERS = PrivateFile("run", "private/answers.jsonl", Answer)
EXCHANGES = PrivateFile("run", "private/exchanges.jsonl", Exchange)
ANSWER_HASHES = PrivateFile("run", "private/answer_hashes.jsonl", AnswerHashes, "answer_hashes")
