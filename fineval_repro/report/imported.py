"""Another harness's figures beside ours, with why they differ."""

from collections.abc import Iterator
from math import fsum

from fineval_repro.format.run import Run
from fineval_repro.format.scores import IMPORTED, OWN_MEASURES, Imported, Score
from fineval_repro.messages import counted, some
from fineval_repro.report.document import NO_DATA, Cell, Grid, Row, Section, percent

_MOST_NAMED = 30
_ROUNDING = 5e-5


def imported_sections(run: Run) -> list[Section]:
    grids = []
    findings: list[str] = []
    units = {measure.name: measure.unit for measure in run.rows(OWN_MEASURES)}
    for source in run.rows(IMPORTED):
        calls = [(c, s) for c, s in zip(run.captures, run.scores, strict=True) if s.target == source.target]
        scores = [score for _, score in calls]
        answered = [score for capture, score in calls if not capture.error]
        ours, rows = [float(score.passed) for score in scores if score.method], []
        for name in (name for name in units if _values(scores, name)):
            is_share, printed = units[name] != "number", source.printed.get(name)
            theirs = NO_DATA if printed is None else Cell(_amount(printed, is_share))
            rows.append(Row(name, [theirs, _mean(_values(scores, name), is_share)]))
            findings += _why(source, name, _values(scores, name), _values(answered, name), is_share)
        rows.append(Row("Passed, by our rules", [NO_DATA, _mean(ours, is_share=True)], is_total=True))
        grids.append(Grid(source.target, [f"{source.harness} printed", "Over all calls"], rows))
        rates = (name for name, unit in units.items() if unit == "rate" and _values(scores, name))
        if verdict := source.verdict or next(rates, None):
            findings += _disagreements(source, verdict, answered)
    return [Section("imported", "The other harness's figures, and ours", grids, findings)] if grids else []


def _values(scores: list[Score], name: str) -> list[float]:
    return [score.values[name] for score in scores if score.values and name in score.values]


def _amount(value: float, is_share: bool) -> str:
    return percent(value) if is_share else f"{value:.3g}"


def _mean(values: list[float], is_share: bool) -> Cell:
    if not values:
        return NO_DATA
    count = f"{fsum(values):,.0f}/{len(values):,}" if set(values) <= {0, 1} else f"n={len(values):,}"
    return Cell(_amount(fsum(values) / len(values), is_share), count)


def _why(
    source: Imported, name: str, every: list[float], answered: list[float], is_share: bool
) -> Iterator[str]:
    printed = source.printed.get(name)
    if printed is None or abs(printed - fsum(every) / len(every)) < _ROUNDING:
        return
    if answered and abs(printed - fsum(answered) / len(answered)) < _ROUNDING:
        why = f"it leaves out {counted(len(every) - len(answered), 'failed call')}. We count each as a miss"
    else:
        why = "it sums up its samples in another way, or the suite has changed since"
    yield f"{source.target}: {source.harness} printed {_amount(printed, is_share)} for {name}, because {why}."


def _disagreements(source: Imported, name: str, scores: list[Score]) -> Iterator[str]:
    both = [s for s in scores if s.method and s.values and name in s.values]
    split = [s for s in both if s.values and (s.values[name] >= 1) != s.passed]
    if both and not split:
        yield f"{source.target}: {name} and our rules agree on all {counted(len(both), 'answer')}."
    for passed, who in ((False, f"{source.harness}'s {name} passes"), (True, "our rules pass")):
        if cases := list(dict.fromkeys(score.case_id for score in split if score.passed == passed)):
            yield f"{source.target}: only {who} {counted(len(cases), 'case')}: {some(cases, _MOST_NAMED)}."
    if source.keys_changed:
        yield f"{source.target}: left out for a changed key: {counted(source.keys_changed, 'call')}."
