"""Results as CSV."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence

from fineval_repro.analysis.measures import MEASURES
from fineval_repro.analysis.statistics import rounded
from fineval_repro.analysis.table import Table
from fineval_repro.format.run import Run
from fineval_repro.format.summary import Figure, Summary

Field = str | float | None


def segments_csv(summary: Summary) -> bytes:
    """One row for each segment, target and measure."""
    rows = (
        [segment.name, segment.label, segment.value, target, measure, *dict(figure).values()]
        for segment in summary.segments
        for target, figures in segment.figures.items()
        for measure, figure in figures.items()
    )
    return _csv(["segment", "label", "label_value", "target", "measure", *Figure.model_fields], rows)


def cases_csv(run: Run) -> bytes:
    """One row for each call. An empty cell is a measure that does not apply or is unknown."""
    table = Table.of(run)
    labels = sorted({label for case in table.labels for label in case})
    # One call has one latency, whichever percentile of many is reported.
    measures = [measure.name for measure in table.measures if measure.percentile in (None, 50)]
    by_id = dict(zip(table.roster.cases, table.labels, strict=True))

    def rows() -> Iterator[list[Field]]:
        columns = zip(*(table.values[name] for name in measures), strict=True)
        for call_id, verdict, values in zip(table.roster.calls(), table.verdicts, columns, strict=True):
            yield [*call_id, *map(by_id[call_id.case_id].get, labels), verdict, *values]

    titles = [f"label:{label}" if label in (*_CALL, "verdict", *MEASURES) else label for label in labels]
    return _csv([*_CALL, *titles, "verdict", *measures], rows())


def plot_csv(summary: Summary) -> bytes:
    """For the bar chart in dvc.yaml, which has one bar for each row and names its axis `passed`."""
    rows = (
        [f"{segment.name} | {target}", figure.value]
        for segment in summary.segments
        for target, figures in segment.figures.items()
        if (figure := figures.get("passed"))
    )
    return _csv(["segment", "passed"], rows, "utf-8")


_CALL = ("case_id", "target", "repeat")


def _csv(header: Sequence[str], rows: Iterable[Sequence[Field]], encoding: str = "utf-8-sig") -> bytes:
    """Excel reads UTF-8 only after a byte order mark."""
    data = io.BytesIO()
    text = io.TextIOWrapper(data, encoding, newline="", write_through=True)
    writer = csv.writer(text)
    writer.writerow(map(_inert, header))
    writer.writerows(map(_inert, row) for row in rows)
    return data.getvalue()


def _inert(field: Field) -> Field:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    if isinstance(field, str):
        return f"'{field}" if field.lstrip().startswith(("=", "+", "-", "@")) else field
    if isinstance(field, float):
        return rounded(field)
    return None if field is None else int(field)
