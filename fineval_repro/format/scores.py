"""What the scorer found for each call. A null measure does not apply; an error scores as a miss."""

from typing import Annotated, Literal

from pydantic import StringConstraints

from fineval_repro.format.base import (
    Count,
    GivenSettings,
    Label,
    PrivateFile,
    PublicFile,
    Record,
    Sha256,
    Share,
)
from fineval_repro.format.calls import CallRecord

Verdict = Literal["correct", "incorrect", "refused", "error", "ungraded"]
Method = Literal["number", "yes_no", "text", "refusal"]
Direction = Literal["over", "under"]
MEASURE_NAME = r"^[A-Za-z][A-Za-z0-9_]*$"
MeasureName = Annotated[str, StringConstraints(pattern=MEASURE_NAME, max_length=60)]


class Retrieval(Record):
    """The top k passages against the gold snippets."""

    recall: Share
    precision: Share
    mrr: Share
    ndcg: Share
    coverage: Share
    characters: Count


class ScopeChecks(Record):
    """Whether all returned passages stayed within what the case expects."""

    companies: bool | None
    periods: bool | None
    dates: bool | None
    document_types: bool | None


class TraceChecks(Record):
    required: bool | None
    forbidden: bool | None
    order: bool | None
    calls: bool | None
    arguments: bool | None


class Score(CallRecord):
    verdict: Verdict
    passed: bool
    """Correct, or refused where it should."""
    certain: bool
    method: Method | None
    """How the key is checked. Null if the answer is not graded, which keeps it out of answer rates."""
    should_decline: bool
    direction: Direction | None = None
    """Of a wrong figure."""
    scale_slip: bool = False
    cite_valid: bool | None = None
    """It cites a gold document."""
    page_valid: bool | None = None
    """It cites a gold page."""
    page_in_top_k: bool | None = None
    rules_met: bool | None = None
    quotes: Count = 0
    quotes_found: Count = 0
    """Excerpts that really are in the document they cite."""
    time_leaks: Count | None = None
    """Passages not known by the case's date. Null for an error, which fails `scope.dates` instead."""
    retrieval: Retrieval | None = None
    scope: ScopeChecks | None = None
    trace: TraceChecks | None = None
    values: dict[MeasureName, float] | None = None
    """Of the run's own measures, where they apply. True is 1."""


class OwnMeasure(Record):
    """One that is not ours: a user's function, or another harness's score."""

    name: MeasureName
    by: Literal["function", "imported"]
    unit: Literal["rate", "share", "number"]
    better: Literal["higher", "lower"]
    code_hmac: Sha256 | None
    """Of the files that the function read, under the project's secret."""


class Imported(Record):
    """Of a target whose answers another harness has scored."""

    target: Label
    harness: Label
    verdict: MeasureName | None
    """The score that is 1 where that harness passed an answer."""
    printed: dict[MeasureName, float]
    """Its own totals."""
    keys_changed: Count
    """Calls whose scores are left out, since they were given under another key."""


class Revision(Record):
    """What was changed in the suite after a target's answers had first been scored."""

    target: Label
    keys_changed: Count
    cases_dropped: Count
    measure: Label | None
    calls_before: Count
    value_before: Share | None
    """Of that measure, with every case that was ever scored under the key that it first had."""


class Reason(Record):
    """Why a verdict was given. Its opening's address is ("reason", case ID, target, repeat)."""

    text: str


class ErrorSize(Record):
    """The answer's figure less the key's, in the key's units and as a share of the key's figure."""

    signed: float
    relative: float | None


SCORES = PublicFile("score", "scores.jsonl", Score)
OWN_MEASURES = PublicFile("score", "measures.jsonl", OwnMeasure, is_optional=True)
IMPORTED = PublicFile("score", "imported.jsonl", Imported, is_optional=True)
REVISIONS = PublicFile("score", "revisions.jsonl", Revision, is_optional=True)
SCORE_SETTINGS = PrivateFile("score", "private/settings.jsonl", GivenSettings, "settings")
REASONS = PrivateFile("score", "private/reasons.jsonl", Reason)
ERROR_SIZES = PrivateFile("score", "private/error_sizes.jsonl", ErrorSize, "error_sizes")
# In trec_eval's formats, so not openings. They are never published.
TREC_QRELS, TREC_RUN = "private/qrels.trec", "private/run.trec"
