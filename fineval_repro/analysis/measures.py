"""Every measure, defined once. Summaries, gates, comparisons, history and reports all read this list."""

from collections.abc import Callable
from dataclasses import dataclass
from difflib import get_close_matches
from operator import attrgetter
from typing import Literal

from fineval_repro.analysis.calls import Behaviour, Call

Topic = Literal[
    "answers", "citations", "declining", "direction", "retrieval", "scope", "traces", "stability", "people",
    "review", "judge", "usage",
]  # fmt: skip
Unit = Literal["rate", "share", "characters", "ms", "tokens", "usd"]
Value = Callable[[Call], float | None]


@dataclass(frozen=True)
class Measure:
    name: str
    topic: Topic
    title: str
    value: Value
    """None where it does not apply or is unknown. Such calls are left out, never counted as zero."""
    better: Literal["higher", "lower"] | None = "higher"
    unit: Unit = "rate"
    """A rate is yes or no for each call; a share is anything from 0 to 1."""
    percentile: int | None = None
    """Reported in place of the mean."""
    needs_citations: bool = False
    """A target that never cites a document would look faultless, so it gets no figure."""

    @property
    def is_proportion(self) -> bool:
        return self.unit in ("rate", "share")

    @property
    def is_fault(self) -> bool:
        """Whether it counts something wrong with an answer, which a call that fails would escape."""
        return self.better == "lower" and self.name != "errors"


def _graded(value: Value) -> Value:
    return lambda call: value(call) if call.score.method else None


def _answered(value: Value) -> Value:
    return lambda call: None if call.has_failed else value(call)


def _part(path: str, field: str) -> Value:
    """A field of a part that a call may lack."""
    part = attrgetter(path)
    return lambda call: None if (found := part(call)) is None else getattr(found, field)


def _declined(should: bool) -> Value:
    return _graded(lambda c: c.score.verdict == "refused" if c.score.should_decline == should else None)


def _sourced_but_wrong(call: Call) -> bool | None:
    return call.score.cite_valid and call.score.verdict == "incorrect"


def _quotes_found(call: Call) -> bool | None:
    return call.score.quotes_found == call.score.quotes if call.score.quotes else None


def _behaves(behaviour: Behaviour) -> Value:
    return lambda c: c.stability.behaviour == behaviour if c.stability and c.stability.behaviour else None


def _scorer_on_graded(call: Call) -> bool | None:
    return call.score.passed if call.human and call.score.method else None


def _waved_through(call: Call) -> float | None:
    return call.accepted if call.accepted is not None and call.is_wrong else None


def _wrong_caught(call: Call) -> float | None:
    return None if (share := _waved_through(call)) is None else 1 - share


def _waved_through_sourced(call: Call) -> float | None:
    return None if (share := _waved_through(call)) is None else share * bool(call.score.cite_valid)


def _right_rejected(call: Call) -> float | None:
    return 1 - call.accepted if call.accepted is not None and call.best_passed else None


# A refused connection is quick and returns little text, and neither is a merit.
_latency = _answered(lambda c: None if c.capture.latency_us is None else c.capture.latency_us / 1000)
_characters = _answered(_part("score.retrieval", "characters"))

# fmt: off
_ALL = (
    Measure("passed", "answers", "Passed", _graded(lambda c: c.score.passed)),
    Measure("incorrect", "answers", "Wrong answers",
            _graded(lambda c: c.score.verdict == "incorrect"), "lower"),
    Measure("errors", "answers", "Failed calls", lambda c: c.has_failed, "lower"),
    Measure("uncertain", "answers", "Uncertain verdicts", _graded(lambda c: not c.score.certain), None),

    Measure("sourced_but_wrong", "citations", "Sourced but wrong", _graded(_sourced_but_wrong), "lower",
            needs_citations=True),
    Measure("cite_valid", "citations", "Cites a gold document", lambda c: c.score.cite_valid),
    Measure("page_valid", "citations", "Cites a gold page", lambda c: c.score.page_valid),
    Measure("quotes_found", "citations", "Quotes are in the source", _quotes_found),
    Measure("rules_met", "citations", "Meets citation rules", lambda c: c.score.rules_met),

    Measure("declined_rightly", "declining", "Declined when it should", _declined(should=True)),
    Measure("declined_wrongly", "declining", "Declined when it should not", _declined(should=False), "lower"),

    Measure("too_high", "direction", "Wrong figures that are too high",
            lambda c: c.score.direction == "over" if c.score.direction else None, None),
    Measure("scale_slips", "direction", "Scale slips",
            lambda c: c.score.scale_slip if c.score.method == "number" else None, "lower"),

    Measure("page_in_top_k", "retrieval", "Gold page in top k", lambda c: c.score.page_in_top_k),
    Measure("recall", "retrieval", "Snippet recall at k", _part("score.retrieval", "recall"), unit="share"),
    Measure("characters", "retrieval", "Characters returned", _characters, None, "characters"),
    Measure("precision", "retrieval", "Precision at k", _part("score.retrieval", "precision"), unit="share"),
    Measure("mrr", "retrieval", "MRR at k", _part("score.retrieval", "mrr"), unit="share"),
    Measure("ndcg", "retrieval", "nDCG at k", _part("score.retrieval", "ndcg"), unit="share"),
    Measure("coverage", "retrieval", "Gold text covered", _part("score.retrieval", "coverage"), unit="share"),

    Measure("time_leaks", "scope", "Time leaks",
            lambda c: None if c.score.time_leaks is None else c.score.time_leaks > 0, "lower",
            needs_citations=True),
    Measure("scope_companies", "scope", "Within the companies", _part("score.scope", "companies")),
    Measure("scope_periods", "scope", "Within the fiscal periods", _part("score.scope", "periods")),
    Measure("scope_dates", "scope", "Within the dates", _part("score.scope", "dates")),
    Measure("scope_document_types", "scope", "Within the document types",
            _part("score.scope", "document_types")),

    Measure("trace_required", "traces", "Used the required tools", _part("score.trace", "required")),
    Measure("trace_forbidden", "traces", "Used no forbidden tool", _part("score.trace", "forbidden")),
    Measure("trace_order", "traces", "Kept the order", _part("score.trace", "order")),
    Measure("trace_calls", "traces", "Kept to the call limit", _part("score.trace", "calls")),
    Measure("trace_arguments", "traces", "Gave the right arguments", _part("score.trace", "arguments")),

    Measure("jaccard", "stability", "Passage overlap (Jaccard)",
            _part("stability", "jaccard"), None, "share"),
    Measure("rbo", "stability", "Rank-biased overlap", _part("stability", "rbo"), None, "share"),
    Measure("quality_range", "stability", "Range of quality",
            _part("stability", "quality_range"), "lower", "share"),
    Measure("steady", "stability", "Steady: same evidence", _behaves("steady"), None),
    Measure("flexible", "stability", "Flexible: other evidence, as good", _behaves("flexible"), None),
    Measure("unstable", "stability", "Unstable: quality varies", _behaves("unstable"), "lower"),
    Measure("always_wrong", "stability", "Wrong every time", _behaves("always_wrong"), "lower"),

    Measure("human_passed", "people", "Passed, by people", lambda c: c.human_passed),
    Measure("scorer_passed", "people", "The same answers, by the scorer", _scorer_on_graded),
    Measure("best_passed", "people", "All calls: people, else the scorer", lambda c: c.best_passed),

    Measure("wrong_caught", "review", "Wrong answers caught", _wrong_caught),
    Measure("waved_through", "review", "Wrong answers waved through", _waved_through, "lower"),
    Measure("waved_through_sourced", "review", "Waved through, validly sourced",
            _waved_through_sourced, "lower"),
    Measure("right_rejected", "review", "Right answers rejected", _right_rejected, "lower"),

    Measure("judge_preferred", "judge", "Preferred by the judge", lambda c: c.preferred, unit="share"),

    Measure("latency_ms", "usage", "Latency, median", _latency, "lower", "ms", percentile=50),
    Measure("latency_p95_ms", "usage", "Latency, 95th percentile", _latency, "lower", "ms", percentile=95),
    Measure("input_tokens", "usage", "Input tokens a call",
            lambda c: c.capture.usage.input_tokens, "lower", "tokens"),
    Measure("output_tokens", "usage", "Output tokens a call",
            lambda c: c.capture.usage.output_tokens, "lower", "tokens"),
    Measure("cost_usd", "usage", "Cost a call", lambda c: c.capture.usage.cost_usd, "lower", "usd"),
)
# fmt: on
MEASURES = {measure.name: measure for measure in _ALL}

# The first of these that a run has leads its reports.
HEADLINES = ("passed", "recall", "page_in_top_k", "cite_valid", "errors")


def unknown_measure(name: str) -> str | None:
    """What to tell a user who asks for this measure, if there is none."""
    if name in MEASURES:
        return None
    near = get_close_matches(name, MEASURES, n=1)
    return f"there is no measure {name!r}" + (f" (did you mean {near[0]!r}?)" if near else "")
