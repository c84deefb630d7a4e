"""What every format is read into: rows of cells, under columns that are named one way."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import Any

from fineval_repro import limits
from fineval_repro.errors import InputError

MOST_ROWS_ABOVE_HEADER = 50


@dataclass(frozen=True, slots=True)
class Row:
    where: str
    """Such as "suite.csv row 7"."""
    cells: dict[str, Any]
    """Text, or lists and mappings of text. An empty cell is absent."""


@lru_cache(maxsize=1024)
def fold(header: str) -> str:
    """`Source Doc`, `source-doc` and `sourceDoc` are all `source_doc`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", header))
    return "_".join(re.findall(r"[^\W_]+", spaced.casefold()))


class Layout:
    """For a file whose columns or entries are not the wanted ones as they stand."""

    def headers(self, headers: Sequence[str]) -> list[str]:
        return list(headers)

    def entries(self, entry: dict[str, Any]) -> Iterator[dict[str, Any]]:
        """The rows that one entry of a JSON or YAML file stands for."""
        yield entry


@dataclass(frozen=True)
class Columns:
    required: Collection[str]
    aliases: Mapping[str, str]
    layout: Layout

    def names(self, headers: Iterable[str]) -> list[str]:
        folded = [fold(header) for header in self.layout.headers(list(headers))]
        return [name if self.aliases.get(name, name) in folded else self.aliases[name] for name in folded]

    def lacking(self, headers: Iterable[str]) -> list[str]:
        names = self.names(headers)
        return [name for name in self.required if name not in names]

    def distinct_names(self, headers: Sequence[str], where: str) -> list[str]:
        """A column with no header is named by its place."""
        first_headers: dict[str, str] = {}
        for place, (header, name) in enumerate(zip(headers, self.names(headers), strict=True), 1):
            if name in first_headers:
                raise InputError(
                    f"{where}: {first_headers[name]!r:.60} and {header!r:.60} both name the column {name}.",
                    hint="Rename or remove one of them.",
                )
            first_headers[name or f"unnamed_column_{place}"] = header
        return list(first_headers)

    def find_header(self, lines: Iterator[list[str]]) -> tuple[int, list[str]] | None:
        """The header and its row number. `lines` is left just below it."""
        for number, cells in enumerate(islice(lines, MOST_ROWS_ABOVE_HEADER + 1), 1):
            if any(cells) and not self.lacking(cells):
                return number, cells
        return None

    def not_found(self, name: str, candidates: Iterable[Sequence[str]]) -> InputError:
        """`candidates` are the rows that might have been meant as the header."""
        nearest = min(candidates, key=lambda cells: (len(self.lacking(cells)), -len(cells)), default=[])
        found = ", ".join(f"{cell!r:.30}" for cell in nearest[:20] if cell) or "none"
        return InputError(
            f"{name} has no column named {' or '.join(self.lacking(nearest))}. Its columns are: {found}.",
            hint=self.advice,
        )

    @property
    def advice(self) -> str:
        return f"It needs the column{'s' * (len(self.required) > 1)} {', '.join(self.required)}."


def grid_rows(
    lines: Iterable[list[str]], name: str, header_at: int, header: list[str], columns: Columns
) -> Iterator[Row]:
    """The rows below a header. A page's repeat of the header is not one of them."""
    names, count = columns.distinct_names(header, f"{name} row {header_at}"), 0
    for number, cells in enumerate(lines, header_at + 1):
        if len(cells) > len(names):
            names.extend(f"unnamed_column_{place + 1}" for place in range(len(names), len(cells)))
        filled = {column: text for column, cell in zip(names, cells, strict=False) if (text := cell.strip())}
        if filled and cells != header:
            check_count(count := count + 1, name)
            yield Row(f"{name} row {number}", filled)


def check_count(rows: int, name: str) -> None:
    if rows > limits.CASES:
        raise InputError(f"{name} has more rows than the limit of {limits.CASES:,}.", hint="Split it.")
