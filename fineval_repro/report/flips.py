"""The cases that flipped between two runs, with the old and the new side by side."""

from collections.abc import Iterator

from fineval_repro.analysis.cases import call_details, calls_of
from fineval_repro.analysis.comparison import Comparison
from fineval_repro.analysis.measures import BEST
from fineval_repro.analysis.verdicts import Verdicts
from fineval_repro.format.run import Run
from fineval_repro.report.cases import expected_in_words
from fineval_repro.report.document import Cell, Grid, Row, Section

_MOST_SHOWN = 1000


def flip_sections(base: Run, other: Run, comparison: Comparison) -> Iterator[Section]:
    """They have questions, keys and answers only if the comparison was asked for those."""
    is_private = comparison.answers is not None
    for target in comparison.targets:
        is_graded = target.by_segment[-1].measure == BEST.name
        grids, findings = [], []
        for way, cases in (("Went down", target.down), ("Went up", target.up)):
            rows = [
                Row(
                    _case(base, other, case_id) if is_private else case_id,
                    [
                        _side(run, name, case_id, is_graded=is_graded, is_private=is_private)
                        for run, name in ((base, target.base), (other, target.other))
                    ],
                )
                for case_id in cases[:_MOST_SHOWN]
            ]
            grids.append(Grid("Case", ["Old", "New"], rows, f"{way}: {len(cases):,}", layout="prose"))
            if len(cases) > _MOST_SHOWN:
                findings.append(f"{way}: these are the first {_MOST_SHOWN:,}. `compare --json` has all.")
        if target.down or target.up:
            yield Section("flips", f"Cases that flipped for {target.other}", grids, findings)


def _case(base: Run, other: Run, case_id: str) -> str:
    old, new = (expected_in_words(run.key(case_id)) for run in (base, other))
    lines = [case_id, other.query(case_id).question, f"Key: {new}"]
    return "\n".join(lines + [f"Old key: {old}"] * (old != new))


def _side(run: Run, target: str, case_id: str, *, is_graded: bool, is_private: bool) -> Cell:
    calls = calls_of(run, case_id, [target])
    scores = [run.scores[run.row(call)] for call in calls]
    verdicts = [(is_graded and Verdicts.of(run).graded(score).best) or score.verdict for score in scores]
    details = [call_details(run, call) for call in calls if is_private]
    said = (f"{each.answer or '(no answer)'}\n\nScorer: {each.error or each.reason}" for each in details)
    return Cell(", ".join(verdicts), "\n\n".join(said))
