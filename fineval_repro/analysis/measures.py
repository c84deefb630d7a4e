"""Every measure, defined once on all that is public of a call. All figures read this list."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Literal, NamedTuple

from fineval_repro.analysis.people import preferences_by_call
from fineval_repro.analysis.statistics import mean
from fineval_repro.analysis.verdicts import Graded, Verdict, Verdicts, passes
from fineval_repro.format.calls import CallId, Capture
from fineval_repro.format.grades import JUDGEMENTS, REVIEWS
from fineval_repro.format.run import Run
from fineval_repro.format.scores import OwnMeasure, Score
from fineval_repro.messages import did_you_mean

PERSISTENCE = 0.9
# Each repeat is set beside this many later ones, so that time stays linear in the number of repeats.
NEIGHBOURS = 10

Behaviour = Literal["steady", "flexible", "unstable", "always_wrong"]


class Stability(NamedTuple):
    jaccard: float | None
    rbo: float | None
    quality_range: float | None
    behaviour: Behaviour | None


def stability(captures: Sequence[Capture], scores: Sequence[Score]) -> Stability:
    rankings = [list(dict.fromkeys(cited.passage for cited in capture.citations)) for capture in captures]
    # Two repeats that both returned nothing are not evidence of a stable retriever.
    pairs = [
        (one, other)
        for place, one in enumerate(rankings, 1)
        for other in rankings[place : place + NEIGHBOURS]
        if one or other
    ]
    overlap = mean([jaccard(*pair) for pair in pairs]) if pairs else None
    rbo = mean([rank_biased_overlap(*pair) for pair in pairs]) if pairs else None
    qualities = [quality for score in scores if (quality := _quality(score)) is not None]
    if not qualities:
        return Stability(overlap, rbo, None, None)
    return Stability(overlap, rbo, max(qualities) - min(qualities), _behaviour(qualities, overlap))


def _quality(score: Score) -> float | None:
    """The most direct sign of success that the case has."""
    if score.method:
        return score.passed
    if score.retrieval:
        return score.retrieval.recall
    return score.cite_valid if score.page_in_top_k is None else score.page_in_top_k


def _behaviour(qualities: Sequence[float], overlap: float | None) -> Behaviour:
    if max(qualities) > min(qualities):
        return "unstable"
    if not max(qualities):
        return "always_wrong"
    return "steady" if overlap in (None, 1) else "flexible"


def jaccard(one: Sequence[int], other: Sequence[int]) -> float:
    return len(set(one) & set(other)) / len({*one, *other})


def rank_biased_overlap(one: Sequence[int], other: Sequence[int]) -> float:
    """Webber, Moffat and Zobel's extrapolated form, for rankings without repeats and of any lengths."""
    short, long = sorted((one, other), key=len)
    if not short:
        return 0.0
    seen: set[int] = set()
    shared_by_short, total, weight, agreement = 0, 0.0, 1.0, 0.0
    for depth, passage in enumerate(long, 1):
        seen.update((passage, *short[depth - 1 : depth]))
        shared = depth + min(depth, len(short)) - len(seen)
        if depth <= len(short):
            shared_by_short = shared
        # Past its end, the short ranking is taken to go on agreeing as it did.
        agreement = (shared - shared_by_short) / depth + shared_by_short / min(depth, len(short))
        total += (1 - PERSISTENCE) * weight * agreement
        weight *= PERSISTENCE
    return min(total + weight * agreement, 1.0)


_UNGRADED = Graded()


@dataclass(slots=True)
class Call:
    capture: Capture
    score: Score
    stability: Stability | None = None
    """Of all the repeats of this case and target. Only the first carries it, so a case counts once."""
    graded: Graded = _UNGRADED
    accepted: float | None = None
    """The share of reviewers who accepted the answer."""
    preferred: float | None = None
    """The judge's preference for this answer over those it was paired with."""

    @property
    def has_failed(self) -> bool:
        return self.capture.error is not None or self.score.verdict == "error"

    def passed_by(self, verdict: Verdict | None) -> bool | None:
        return None if verdict is None else passes(verdict, self.score)

    @property
    def best_passed(self) -> bool | None:
        """By people where they graded it, or else by a model or another harness, or else by the rules."""
        if self.graded.best is None and self.score.method:
            return self.score.passed
        return self.passed_by(self.graded.best)

    @property
    def is_wrong(self) -> bool:
        return (self.graded.best or self.score.verdict) == "incorrect"


class Calls:
    """A run's calls, with what people and the judge have said of them."""

    def __init__(self, run: Run) -> None:
        self._run, self._verdicts = run, Verdicts.of(run)
        self._preferences = preferences_by_call(run.rows(JUDGEMENTS))
        self._reviews: dict[CallId, list[float]] = defaultdict(list)
        for review in run.rows(REVIEWS):
            self._reviews[review.call_id].append(review.accepted)

    def of(self, cases: range) -> list[Call]:
        """In roster order."""
        run, repeats = self._run, self._run.roster.repeats
        rows = run.roster.rows_of(cases)
        calls = list(map(Call, run.captures[rows], run.scores[rows]))
        for first in range(0, len(calls), repeats) if repeats > 1 else ():
            case = calls[first : first + repeats]
            case[0].stability = stability([call.capture for call in case], [call.score for call in case])
        for call in calls if self._verdicts.grades or self._reviews or self._preferences else ():
            call_id = call.score.call_id
            call.graded = self._verdicts.graded(call.score)
            if call_id in self._reviews:
                call.accepted = mean(self._reviews[call_id])
            if call_id in self._preferences:
                call.preferred = mean(self._preferences[call_id])
        return calls


Topic = Literal[
    "answers", "citations", "declining", "direction", "retrieval", "scope", "traces", "stability", "people",
    "review", "judge", "usage", "own",
]  # fmt: skip
Unit = Literal["rate", "share", "characters", "ms", "tokens", "usd", "number"]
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
    return call.score.passed if call.graded.person and call.score.method else None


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

    Measure("human_passed", "people", "Passed, by people", lambda c: c.passed_by(c.graded.person)),
    Measure("scorer_passed", "people", "The same answers, by the scorer", _scorer_on_graded),
    Measure("best_passed", "people", "Passed, with grades", lambda c: c.best_passed),
    Measure("model_passed", "people", "Passed, by a model", lambda c: c.passed_by(c.graded.model)),
    Measure("imported_passed", "people", "Passed, by another harness",
            lambda c: c.passed_by(c.graded.imported)),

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
BEST = MEASURES["best_passed"]


def measures_with(own: Iterable[OwnMeasure]) -> dict[str, Measure]:
    """Ours, then a run's own. One of those keeps its name even if a later version of ours takes that too."""

    def value_of(name: str) -> Value:
        return lambda call: (call.score.values or {}).get(name)

    return MEASURES | {
        each.name: Measure(each.name, "own", each.name, value_of(each.name), each.better, each.unit)
        for each in own
    }


def unknown_measure(name: str, own: Collection[str] = ()) -> str | None:
    """What to tell a user who asks for this measure, if there is none."""
    known = [*MEASURES, *own]
    return None if name in known else f"there is no measure {name!r}{did_you_mean(name, known)}"
