"""The targets in order: which differ, and what their quality costs."""

from collections.abc import Sequence
from itertools import groupby

from fineval_repro.analysis.measures import MEASURES, Measure
from fineval_repro.analysis.ranking import Standing, best_for_the_price
from fineval_repro.format.summary import Summary
from fineval_repro.messages import some
from fineval_repro.report.document import Cell, Dot, Grid, Plot, Row, Section, amount, figure_cell

_PRICES = {"cost_usd": "cheaper", "latency_ms": "faster"}
_FEWEST_PLOTTED = 3
_EXPLANATION = (
    "A target beats another only by more than chance explains. Every pair is tested on the cases where they "
    "differ, allowing for the number of pairs by Holm's method. So two can differ though their 95% intervals "
    "overlap."
)


def ranking_section(standings: Sequence[Standing], summary: Summary) -> Section:
    if len(standings) < 2:
        return Section("ranking", "Ranking")
    measure, totals = MEASURES[summary.headline], summary.total.figures
    places = {each.target: place for place, each in enumerate(standings, 1)}
    prices = {
        MEASURES[name]: known
        for name in _PRICES
        if (known := {t: f.value for t in places if (f := totals[t].get(name)) and f.value is not None})
    }
    rows = [
        Row(
            f"{places[each.target]}. {each.target}",
            [
                figure_cell(each.figure, measure),
                Cell(_ranges([places[other] for other in each.leads if each.beats(other)]) or "none"),
                *(
                    Cell(amount(known[each.target], price) if each.target in known else "-")
                    for price, known in prices.items()
                ),
            ],
        )
        for each in standings
    ]
    columns = [measure.title, "Beats places", *(price.title for price in prices)]
    plotted = {price: known for price, known in prices.items() if len({*known.values()}) >= _FEWEST_PLOTTED}
    findings = [
        f"No other target is both better and {_PRICES[price.name]} than: "
        f"{some(best_for_the_price(summary, known))}."
        for price, known in plotted.items()
    ]
    plots = [_plot(standings, measure, price, known) for price, known in plotted.items()]
    grid = Grid("Target", columns, rows, layout="bars")
    return Section("ranking", "Ranking", [grid], findings, _EXPLANATION, plots=plots)


def _plot(standings: Sequence[Standing], measure: Measure, price: Measure, known: dict[str, float]) -> Plot:
    most = max(known.values()) or 1
    dots = [
        Dot(
            str(place),
            f"{each.target}: {figure_cell(each.figure, measure).text}, {amount(known[each.target], price)}",
            known[each.target] / most,
            each.figure,
        )
        for place, each in enumerate(standings, 1)
        if each.target in known
    ]
    return Plot(f"{measure.title} against {price.title.lower()}", amount(most, price), dots)


def _ranges(places: Sequence[int]) -> str:
    """As in `3, 5-16`."""
    runs = ([place for _, place in run] for _, run in groupby(enumerate(places), lambda p: p[1] - p[0]))
    return ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
