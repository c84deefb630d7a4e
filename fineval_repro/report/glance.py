"""A report's first screen: which target is best, where it is weakest, and how far to trust that."""

from collections import Counter
from collections.abc import Sequence

from fineval_repro.analysis.measures import MEASURES
from fineval_repro.analysis.ranking import Standing, falls
from fineval_repro.format.run import Run
from fineval_repro.format.summary import Summary
from fineval_repro.messages import counted, some
from fineval_repro.report.document import Section, interval, p_clause, percent
from fineval_repro.report.grades import SOURCES
from fineval_repro.report.outcome import weakest_segments

_MOST_NAMED = 3
_NO_GATES = "An archive is written before its gates are judged. The project's private report has the outcome."


def glance_section(run: Run, summary: Summary, standings: Sequence[Standing], gates: str | None) -> Section:
    fields = [
        ("Best" if len(standings) > 1 else "Result", _best(summary, standings[0]) if standings else "None."),
        ("Its lead", _lead(standings[0], standings[1:]) if standings[1:] else ""),
        ("Weakest", _weakest(summary, standings[0].target) if standings else ""),
        ("Gates", gates or _NO_GATES),
        ("Verdicts", _verdicts(summary)),
        ("Calls", f"{_failures(summary)} {_when(run)}"),
    ]
    return Section("glance", "At a glance", fields=fields)


def _best(summary: Summary, best: Standing) -> str:
    measure = MEASURES[summary.headline]
    return f"{best.target}: {measure.title.lower()} {percent(best.figure.value or 0)} {interval(best.figure)}"


def _lead(best: Standing, others: Sequence[Standing]) -> str:
    if close := [each.target for each in others if not best.beats(each.target)]:
        rest = len(others) - len(close)
        beaten = f" It beats the other {rest:,} by more than chance." if rest else ""
        return f"Too close to call against {some(close, _MOST_NAMED)}.{beaten}"
    second = others[0]
    test = p_clause(best.leads[second.target].p_adjusted)
    share = percent(second.figure.value or 0)
    return f"More than chance explains. Next is {second.target}, with {share} ({test})."


def _weakest(summary: Summary, best: str) -> str:
    if len(summary.segments) == 1:
        return "The cases have no labels, so there are no segments."
    weakest = weakest_segments(summary, best)
    lines = [f"{best}: {some(weakest)}." if weakest else f"{best} does no worse in any segment than overall."]
    found = (fall for segment in summary.segments[:-1] for fall in falls(summary, segment))
    largest = max(found, key=lambda fall: fall.least, default=None)
    if largest and largest.least > 0 and largest.target != best:
        lines.append(
            f"The clearest fall is that of {largest.target}, from {percent(largest.total.value or 0)} "
            f"overall to {percent(largest.figure.value or 0)} in {largest.segment.name} "
            f"({counted(largest.figure.cases, 'case')})."
        )
    return "\n".join(lines)


def _verdicts(summary: Summary) -> str:
    uncertain = [figures["uncertain"] for figures in summary.total.figures.values() if "uncertain" in figures]
    if not (uncertain or summary.grading):
        return "No answer is graded."
    sources = sum(map(Counter, summary.grading.sources.values() if summary.grading else ()), Counter[str]())
    who = ", ".join(f"{sources[by]:,} by {whom}" for by, whom in SOURCES.items() if sources[by])
    doubted, graded = sum(each.total for each in uncertain), sum(each.n for each in uncertain)
    doubt = (
        f" The rules are uncertain of {doubted:,.0f} of {graded:,} ({percent(doubted / graded)})."
        if graded
        else ""
    )
    return f"{who or 'All by the rules'}.{doubt}"


def _failures(summary: Summary) -> str:
    failed = Counter({target.name: sum(target.errors.values()) for target in summary.targets})
    calls = counted(sum(target.calls for target in summary.targets), "call")
    if not failed.total():
        return f"None of {calls} failed."
    whose = some([f"{name} {times:,}" for name, times in (+failed).most_common()], _MOST_NAMED)
    return f"{failed.total():,} of {calls} failed, and count as misses ({whose})."


def _when(run: Run) -> str:
    first = min((system.first_call_at for system in run.systems.values()), default=run.called_at)
    start, end = (f"{moment:%Y-%m-%d}" for moment in (first, run.called_at))
    recorded = sum(target.kind == "recorded" for target in run.targets)
    files = f" For {counted(recorded, 'recorded target')}, that is when the answers were read from a file."
    return f"They were made {f'on {end}' if start == end else f'from {start} to {end}'}." + files * bool(
        recorded
    )
