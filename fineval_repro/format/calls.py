"""What targets are told and what they say. No string in a public record was chosen by a target."""

from collections.abc import Callable, Iterator, Mapping
from datetime import date
from typing import Any, Literal, NamedTuple, TypeVar

from pydantic import AwareDatetime, Field, JsonValue, NonNegativeFloat

from fineval_repro.cores import spread
from fineval_repro.format.base import (
    Added,
    Count,
    GitId,
    GivenSettings,
    Label,
    Ordinal,
    PrivateFile,
    PublicFile,
    Record,
    Sha256,
)
from fineval_repro.format.documents import Document
from fineval_repro.format.hashing import fingerprint

T = TypeVar("T")

_CALLS_PER_BATCH = 200


class Turn(Record):
    role: Literal["system", "user", "assistant"]
    content: str


class Query(Record):
    """All that a target is told. The case's ID is only in the opening's address: ("question", ID)."""

    question: str
    companies: tuple[Label, ...] = ()
    as_of: date | None = None
    context: Added[str | None] = None
    """The text and tables that the case brings with it."""
    history: Added[tuple[Turn, ...]] = ()
    """The turns before the question."""

    @property
    def search_text(self) -> str:
        """The question, then the user's earlier ones, newest first. A follow-up seldom names its subject."""
        earlier = (turn.content for turn in reversed(self.history) if turn.role == "user")
        return "\n".join([self.question, *earlier])


class QueryCommitment(Record):
    case_id: Label
    question_opening: Sha256


class SuiteFingerprint(Record):
    """Unsalted and of the whole suite in order of ID, so that two publishers' runs can be compared."""

    cases: Ordinal
    sha256: Sha256 | None
    """Null where there is so little to guess that the hash would give it away."""


QUERY_COMMITMENTS = PublicFile("queries", "cases.jsonl", QueryCommitment)
QUERIES_FINGERPRINT = PublicFile("queries", "fingerprint.json", SuiteFingerprint)
QUESTIONS = PrivateFile("queries", "private/questions.jsonl", Query, "questions")


ErrorKind = Literal[
    "connection", "timeout", "http", "quota", "too_large", "bad_response", "unexpected", "truncated", "empty",
    "exception", "missing", "reported",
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
    result: JsonValue = None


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


ANSWERS = PrivateFile("run", "private/answers.jsonl", Answer, "answers")
EXCHANGES = PrivateFile("run", "private/exchanges.jsonl", Exchange)
ANSWER_HASHES = PrivateFile("run", "private/answer_hashes.jsonl", AnswerHashes, "answer_hashes")


FinishReason = Literal["stop", "length", "tool_calls", "content_filter", "other"]


class TargetFacts(Record):
    name: Label
    kind: Literal["lexical", "bm25", "http", "openai", "python", "recorded"]
    timing: Literal["in_process", "http", "recorded"]
    gives_answers: bool
    """False for a target that only returns passages."""
    settings_sha256: Sha256
    code_sha256: Sha256 | None
    """Of what stands behind the settings: a built-in's version, a source file or a script."""
    code_hmac: Sha256 | None = None
    """In its place, under the project's secret, if a checkout, answers or an address could be guessed."""
    settings: dict[Label, int | Label] = Field(default_factory=dict)
    """Those that are numbers or fixed choices, such as `top_k`."""


class SystemFacts(Record):
    """Which calls of the store stand behind a target in this run."""

    target: Label
    identified: bool
    """False if the system could have changed unseen, so that its answers say nothing of it as it is now."""
    generation: Ordinal
    first_call_at: AwareDatetime
    last_call_at: AwareDatetime
    other_calls: Count
    """To the same system on the same questions, which the store holds and this run does not use."""
    other_runs: Count = 0
    """How many other times the system was asked afresh, with those calls."""
    retried_calls: Count
    """Those whose failure had stood, and which `--retry-failed` made again."""
    gives_pages: bool
    gives_excerpts: bool
    """Whether any of its citations has one. Without, the measures that need one do not apply."""
    commit: GitId | None
    """Of the project, when an unidentified target was first asked."""
    system_hmac: Sha256
    """Of all that the system is known by, under the project's secret."""
    secret_id: Sha256
    """Two runs' `system_hmac` can be compared only if this is the same."""
    documents_not_loaded: Added[Count] = 0
    """Those that its server already held under our names. They were used as they were, their text unseen."""


class SystemDetails(Record):
    """What a system was made of, so that a change can be named. Its address is ("system", target)."""

    settings: dict[str, JsonValue]
    """By path, such as `options.k`."""
    parts: dict[str, str]
    """The state of each file, variable and the like, by its name in words."""
    calls: str | None = None
    """Names the stored calls that the run took. Null for those that no run may take."""


class DocumentMap(Record):
    """A target's own document IDs, to ours. Its opening's address is ("documents", target)."""

    ids: dict[str, Label]
    companies: dict[Label, str | int] = Field(default_factory=dict)
    """Our name of each company, to the target's ID for it."""
    not_loaded: Added[Count] = 0
    """How many of the documents the server already held."""


class CallId(NamedTuple):
    """One entry of the roster."""

    case_id: str
    target: str
    repeat: int


class Roster(Record):
    """Every call that the run owes, fixed before the first: each case, of each target, so many times."""

    cases: tuple[Label, ...]
    targets: tuple[Label, ...]
    repeats: Ordinal

    @property
    def size(self) -> int:
        return len(self.cases) * len(self.targets) * self.repeats

    def rows_of(self, cases: range) -> slice:
        """Where the calls of the cases at these places stand in every per-call file."""
        per_case = len(self.targets) * self.repeats
        return slice(cases.start * per_case, cases.stop * per_case)

    def over_cases(self, function: Callable[[range], T], doing: str | None = None) -> Iterator[T]:
        """What a function makes of the places of the cases, a few at a time, on every core."""
        batch = -(-_CALLS_PER_BATCH // (len(self.targets) * self.repeats))
        return spread(function, range(len(self.cases)), batch, doing)

    def calls(self, cases: range | None = None) -> Iterator[CallId]:
        """Those of the cases at these places, or else all, in the order of every per-call file."""
        for case_id in self.cases[cases.start : cases.stop] if cases else self.cases:
            for target in self.targets:
                for repeat in range(1, self.repeats + 1):
                    yield CallId(case_id, target, repeat)


class CallRecord(Record):
    case_id: Label
    target: Label
    repeat: Ordinal

    @property
    def call_id(self) -> CallId:
        return CallId(self.case_id, self.target, self.repeat)


class CitedPassage(Record):
    document_id: Label | None
    page: Ordinal | None
    passage: Ordinal
    """The same number for the same passage, within this run."""


def public_page(citation: Citation, documents: Mapping[str, Document]) -> int | None:
    """A number that is no page of the document could be anything, the answer included."""
    document = documents.get(citation.document_id or "")
    return citation.page if document and (citation.page or 0) <= document.pages else None


class Usage(Record):
    """Null means unknown, never zero."""

    input_tokens: Count | None = None
    output_tokens: Count | None = None
    cost_usd: NonNegativeFloat | None = None


class Capture(CallRecord):
    captured_at: AwareDatetime
    latency_us: Count | None
    """Of the last attempt. Null for a recorded answer that came without one."""
    first_event_us: Added[Count | None] = None
    """From the start of the last attempt to the first event, if the reply was streamed."""
    earlier_attempts: tuple[Failure, ...]
    error: Failure | None
    citations: tuple[CitedPassage, ...]
    model: Label | None
    """The name returned if it is the configured one, or else `hmac:` (format 1: `sha256:`) and a hash."""
    system_sha256: Sha256 | None
    finish_reason: FinishReason | None
    usage: Usage
    public_response_sha256: Sha256
    """The fingerprint of `error`, `citations`, `model` and `finish_reason`."""
    answer_opening: Sha256
    exchange_opening: Sha256


def public_response_sha256(capture: Mapping[str, Any]) -> str:
    """Of a capture as JSON."""
    return fingerprint({name: capture[name] for name in ("error", "citations", "model", "finish_reason")})


TARGETS = PublicFile("ingest", "targets.jsonl", TargetFacts)
DOCUMENT_MAPS = PrivateFile("ingest", "private/document_maps.jsonl", DocumentMap)
TARGET_SETTINGS = PrivateFile("ingest", "private/settings.jsonl", GivenSettings, "settings")
ROSTER = PublicFile("run", "roster.json", Roster)
CAPTURES = PublicFile("run", "captures.jsonl", Capture)
SYSTEMS = PublicFile("run", "systems.jsonl", SystemFacts, since=2)
SYSTEM_DETAILS = PrivateFile("run", "private/system_details.jsonl", SystemDetails)
