"""Which of two answers people preferred, whether or not a model judged them too."""

from fineval_repro.analysis.people import preferred_targets
from fineval_repro.format.run import Run
from fineval_repro.report.document import Cell, Grid, Row, Section, p_value, share_cell

_EXPLANATION = (
    "People saw two answers side by side. A win counts 1 and a tie a half. Where several saw a pair, most "
    "votes decide, and an even split is a tie. p is from the sign test over cases."
)


def preferences_section(run: Run) -> Section:
    rows = [
        Row(
            f"{pair.second} against {pair.first}",
            [
                share_cell(pair.preference),
                Cell(f"{pair.wins.up:,}/{pair.wins.down:,}"),
                Cell(p_value(pair.wins.p)),
            ],
        )
        for pair in preferred_targets(run)
    ]
    grid = Grid("Pair", ["Preferred", "Cases won and lost", "p"], rows)
    return Section("preferences", "People's preferences", [grid], explanation=_EXPLANATION)
