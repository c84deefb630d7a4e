"""A run's result as sections, in the order in which it should be read."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from fineval_repro.analysis.measures import MEASURES, Measure, Topic, measures_with
from fineval_repro.analysis.people import CALIBRATION_CASES
from fineval_repro.analysis.ranking import by_largest_fall
from fineval_repro.format.summary import SIGNIFICANCE, JudgedTargets, SegmentSummary, SignTest, Summary
from fineval_repro.messages import counted
from fineval_repro.report.comparison import differences_section
from fineval_repro.report.document import (
    NO_DATA,
    Cell,
    Grid,
    Row,
    Section,
    agreement_cell,
    figure_cell,
    p_clause,
    share_cell,
)
from fineval_repro.report.grades import agreements, whose_verdicts

# Where space is short: the weakest so many values of each label, and not these measures.
WEAKEST_SHOWN = 6
_MINOR = ("precision", "mrr", "coverage", "quality_range")


def summary_sections(summary: Summary) -> list[Section]:
    """Only those that the run has figures for."""
    sections = [
        _segments(summary),
        _people(summary),
        _topic(summary, "answers", "Wrong answers and failed calls", _ANSWERS, *_failures(summary)),
        _topic(summary, "citations", "Sourced but wrong", _CITATIONS),
        _topic(summary, "declining", "Declining", _DECLINING),
        _direction(summary),
        _topic(summary, "retrieval", f"Retrieval, k = {summary.k}" if summary.k else "Retrieval", _RETRIEVAL),
        _topic(summary, "scope", "Dates and scope", _SCOPE, *_freshness(summary)),
        _topic(
            summary, "traces", "Traces", "The shape of each call's use of tools, against the case's rules."
        ),
        _topic(summary, "stability", f"Stability over {summary.repeats} repeats", _STABILITY),
        _own(summary),
        _topic(summary, "review", "Review with the sources open", _REVIEW, *_same_person(summary)),
        judge_section(summary.judge),
        differences_section(summary.pairs, summary.own_measures),
        _topic(summary, "usage", "Latency, tokens and cost", _USAGE, *_unknown_usage(summary)),
    ]
    return [section for section in sections if not section.is_empty]


def headline_segments(summary: Summary, measure: Measure) -> Iterator[tuple[SegmentSummary, bool]]:
    """The segments that have the measure, each with whether it is minor."""
    shown = Counter[str | None]()
    for segment in by_largest_fall(summary):
        if any(measure.name in figures for figures in segment.figures.values()):
            shown[segment.label] += 1
            yield segment, shown[segment.label] > WEAKEST_SHOWN


def _targets(summary: Summary) -> list[str]:
    return [target.name for target in summary.targets]


def _cells(segment: SegmentSummary, measure: Measure) -> list[Cell]:
    return [figure_cell(figures.get(measure.name), measure) for figures in segment.figures.values()]


def _segments(summary: Summary) -> Section:
    measure = MEASURES[summary.headline]
    rows = [
        Row(segment.name, _cells(segment, measure), is_total=segment.label is None, is_minor=is_minor)
        for segment, is_minor in headline_segments(summary, measure)
    ]
    findings = [*whose_verdicts(summary)]
    if measure.name == "passed":
        beside = "; people's are given beside them below" if summary.verdicts != "scorer" else ""
        findings.append(f"Verdicts are the scorer's{beside}. In brackets: the 95% interval.")
    if summary.repeats > 1:
        findings.append(
            f"Counts are of {summary.repeats} repeats of each case; intervals rest on cases alone."
        )
    grid = Grid("Segment", _targets(summary), rows, minor_rows="stronger segments")
    return Section("segments", f"{measure.title}, by segment", [grid], findings, _SEGMENTS)


def _topic_grid(summary: Summary, topic: Topic, without: Collection[str] = ()) -> Grid:
    rows = [
        Row(measure.title, _cells(summary.total, measure), is_minor=measure.name in _MINOR)
        for measure in measures_with(summary.own_measures).values()
        if measure.topic == topic
        and measure.name not in without
        and any(measure.name in figures for figures in summary.total.figures.values())
    ]
    return Grid("", _targets(summary), rows)


def _topic(summary: Summary, topic: Topic, title: str, explanation: str, *findings: str) -> Section:
    return Section(topic, title, [_topic_grid(summary, topic, [summary.headline])], findings, explanation)


def _failures(summary: Summary) -> Iterator[str]:
    for target in summary.targets:
        if failed := sum(target.errors.values()):
            kinds = ", ".join(f"{kind} {times:,}" for kind, times in target.errors.items())
            yield (
                f"{target.name}: {failed:,} of {counted(target.calls, 'call')} failed ({kinds}). "
                "Each counts as a miss, and none as a refusal."
            )


def _direction(summary: Summary) -> Section:
    rows = [
        Row(
            segment.name,
            [_direction_cell(segment.directions.get(target)) for target in _targets(summary)],
            is_total=segment.label is None,
            is_minor=bool(segment.label) and not any(t.is_significant for t in segment.directions.values()),
        )
        for segment in summary.segments
        if segment.directions
    ]
    rows += _topic_grid(summary, "direction", ["too_high"]).rows
    return Section(
        "direction", "Direction of wrong figures", [Grid("", _targets(summary), rows)], (), _DIRECTION
    )


def _direction_cell(test: SignTest | None) -> Cell:
    if test is None:
        return NO_DATA
    lean = ("bias: high" if test.up > test.down else "bias: low") if test.is_significant else "no bias shown"
    return Cell(lean, f"{test.up:,} high, {test.down:,} low, {p_clause(test.p_adjusted)}")


def _freshness(summary: Summary) -> Iterator[str]:
    if summary.frozen_cases:
        yield (
            f"Frozen at a date: {counted(summary.frozen_cases, 'case')}, of which "
            f"{summary.cases_with_newer_documents:,} with newer documents in scope."
        )


def _own(summary: Summary) -> Section:
    measures, grids = measures_with(summary.own_measures), [_topic_grid(summary, "own")]
    for measure in (measures[own.name] for own in summary.own_measures):
        rows = [
            Row(segment.name, _cells(segment, measure)) for segment, _ in headline_segments(summary, measure)
        ]
        grids += [Grid("Segment", _targets(summary), rows, f"{measure.name}, by segment", is_minor=True)] * (
            len(rows) > 1
        )
    return Section("own", "The evaluation's own measures", grids, (), _OWN)


def _people(summary: Summary) -> Section:
    grid = _topic_grid(summary, "people", [summary.headline])
    rows = [Row(title, [agreement_cell(found)]) for title, found in agreements(summary).items() if found.n]
    findings = []
    if (people := summary.people) and people.graded:
        findings.append(
            f"People graded {counted(people.graded, 'answer')}. Graders and reviewers: {people.graders:,}."
        )
        if people.disputed:
            findings.append(f"Graders are evenly split on {people.disputed:,}, which count as not graded.")
    return Section("people", "Grades", [grid, Grid("", ["Agreement"], rows)], findings, _PEOPLE)


def _same_person(summary: Summary) -> Iterator[str]:
    if summary.people and summary.people.both_passes:
        yield (
            f"Warning: for {counted(summary.people.both_passes, 'answer')} one person did both passes and so "
            "has seen the key. The share caught may be too high."
        )


def _unknown_usage(summary: Summary) -> Iterator[str]:
    for target in summary.targets:
        cost = summary.total.figures[target.name].get("cost_usd")
        if cost and cost.n < target.calls:
            yield f"{target.name}: the cost of {target.calls - cost.n:,} of its calls is unknown, not zero."


_SEGMENTS = (
    "Read the segments before the total: a pooled figure hides the one that has stopped working. "
    "Within each label, first come those in which a target falls most clearly below its own total. "
    "A failed call counts as a miss."
)
_ANSWERS = "Uncertain verdicts are the ones that a person should look at."
_CITATIONS = (
    "A valid citation shows where a figure came from, not that it answers the question. "
    "Wrong answers that cite a gold document are the ones that a reviewer is likely to wave through."
)
_DECLINING = "Two rates, over the cases that the documents do not answer and over those that they do."
_DIRECTION = (
    "Errors that scatter both ways are noise; errors that lean one way are bias, and do not average out. "
    "The sign test counts cases, and allows for the number of segments. A scale slip is a figure that is off "
    "by a power of a thousand."
)
_RETRIEVAL = "The top k passages against the gold evidence. Read recall beside the amount of text returned."
_SCOPE = "A time leak is a call that returned a passage from after its case's date."
_STABILITY = (
    "Overlap measures consistency, not quality. Different evidence of equal quality is flexibility; "
    "a case that is sometimes right and sometimes wrong is unstable. These figures count cases."
)
_OWN = "The publisher's code gave each call's value. An audit sums those up, and never runs that code."
_PEOPLE = (
    "Graders saw the key and no citations. Where several graded an answer, most votes decide. Each figure is "
    "of the answers that its graders saw, which may have been picked, so it is no estimate of the whole."
)
_REVIEW = (
    "Pass two: reviewers saw the sources and no key, so this measures the review, not the target. "
    "Right and wrong are by people's verdicts where there are any, or else by the scorer's."
)
_USAGE = (
    "Latency is of the last attempt of each call that did not fail. Tokens and cost are means over the calls "
    "that report them; a dash is unknown, not zero."
)


_EXPLANATION = (
    "A model saw each pair of answers in both orders. A win in both counts 1, and a tie or a flip a half. "
    "An unreadable verdict is an error, not a tie, and is in no other figure."
)


def judge_section(judged: Sequence[JudgedTargets]) -> Section:
    uncalibrated = "" if all(pair.calibrated for pair in judged) else " (uncalibrated)"
    findings = [f"{pair.second} against {pair.first}: {text}" for pair in judged for text in _warnings(pair)]
    return Section("judge", f"Model judge{uncalibrated}", [*map(_grid, judged)], findings, _EXPLANATION)


def _grid(pair: JudgedTargets) -> Grid:
    cells = {
        f"Prefers {pair.second}": share_cell(pair.preference),
        "Cases won and lost": Cell(f"{pair.wins.up:,}/{pair.wins.down:,}", p_clause(pair.wins.p)),
        "Errors": Cell(f"{pair.errors:,}", f"of {pair.pairs:,}"),
        "Verdicts that flip with order": share_cell(pair.flips),
        "Flips toward the first and second shown": Cell(
            f"{pair.position.up:,}/{pair.position.down:,}", p_clause(pair.position.p)
        ),
        "Prefers the longer answer": share_cell(pair.length.longer),
        f"People prefer {pair.second}": share_cell(pair.people_preference),
        "Agrees with people": agreement_cell(pair.with_people),
    }
    rows = [Row(heading, [cell]) for heading, cell in cells.items()]
    return Grid("", [f"{pair.second} against {pair.first}"], rows)


def _warnings(pair: JudgedTargets) -> Iterator[str]:
    if not pair.calibrated:
        yield (
            "uncalibrated, so it cannot drive a gate. That takes people's preferences on "
            f"{CALIBRATION_CASES} or more of the judged cases, and not all the same."
        )
    if pair.position.is_significant:
        place = "first" if pair.position.up > pair.position.down else "second"
        yield f"order bias. The judge favours the answer shown {place} ({p_clause(pair.position.p)})."
    length = pair.length
    if length.is_biased:
        control = "more than people do" if length.control == "people" else "whichever target wrote it"
        yield f"length bias. The judge favours the longer answer {control} ({p_clause(length.p)})."
    elif (
        length.control == "none"
        and length.p < SIGNIFICANCE
        and length.longer
        and (length.longer.value or 0) > 0.5
    ):
        yield (
            f"the judge leans toward the longer answer ({p_clause(length.p)}), but one target nearly always "
            "wrote it. Only people's preferences can tell whether that is bias or quality."
        )
