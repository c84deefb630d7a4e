"""The rows of a JSON Lines file, held as bytes."""

from collections.abc import Iterator, Sequence
from typing import Any

from fineval_repro.records.base import R


class Rows(Sequence[R]):
    """Each access parses anew. A parsed row is five times the size of its line, too much for a large run."""

    def __init__(self, model: type[R], lines: Sequence[bytes]) -> None:
        self._model = model
        self._lines = lines

    def __len__(self) -> int:
        return len(self._lines)

    def __iter__(self) -> Iterator[R]:
        return map(self._model.model_validate_json, self._lines)

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return Rows(self._model, self._lines[index])
        return self._model.model_validate_json(self._lines[index])
