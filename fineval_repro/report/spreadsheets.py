"""Results as CSV."""

import csv
import io
import json
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

from fineval_repro.analysis.cases import call_rows
from fineval_repro.analysis.statistics import rounded
from fineval_repro.format.run import Run
from fineval_repro.format.summary import Figure, Summary

Field = str | float | list[Any] | None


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
    rows = call_rows(run)
    first = next(rows)
    return _csv(list(first), (list(row.values()) for row in chain([first], rows)))


def plot_csv(summary: Summary) -> bytes:
    """For the bar chart in dvc.yaml, which has one bar for each row and names its axis `passed`."""
    rows = (
        [f"{segment.name} | {target}", figure.value]
        for segment in summary.segments
        for target, figures in segment.figures.items()
        if (figure := figures.get(summary.headline if summary.grading else "passed"))
    )
    return _csv(["segment", "passed"], rows, "utf-8")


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
    if isinstance(field, list):
        return json.dumps(field, ensure_ascii=False) if field else None
    if isinstance(field, float):
        return rounded(field)
    return None if field is None else int(field)
