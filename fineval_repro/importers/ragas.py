"""Ragas's results, as `to_pandas()` and then CSV or JSON save them."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from statistics import fmean

from fineval_repro.errors import InputError
from fineval_repro.importers.base import Log, Sample, numbers
from fineval_repro.parsing import read_user_file
from fineval_repro.tables import read_table

HARNESS = "Ragas"
SIGNS = {"user_input", "item.user_input"}
_NO_SCORES = ("user_input", "response", "reference", "id")


def read(paths: list[Path]) -> Iterator[Log]:
    """It records no model, so the file names the target. It records no pass mark, so there is no verdict."""
    for path in paths:
        log = Log(HARNESS, HARNESS, ())
        log.samples = _samples(path, log)
        yield log


def _samples(path: Path, log: Log) -> Iterator[Sample]:
    columns: dict[str, list[float]] = defaultdict(list)
    for row in read_table(read_user_file(path), str(path), required=("user_input", "response")):
        if "user_input" not in row.cells:
            raise InputError(f"{row.where}: user_input is empty.", hint="Remove the row.")
        given = {}
        for name in row.cells:
            with suppress(ValueError, AttributeError):
                if name not in _NO_SCORES and not name.startswith("unnamed"):
                    given[name] = float(row.cells[name].replace(",", "."))
        for name, score in (scores := numbers(HARNESS, given)).items():
            columns[name].append(score)
        case = {"question": row.cells["user_input"], "expected": row.cells.get("reference")}
        yield Sample(path.stem, case, row.cells.get("response"), scores)
    # What it prints is the mean of the scores that are not blank.
    log.printed[path.stem] = {name: fmean(scores) for name, scores in columns.items()}
