"""Target `recorded`: answers that were captured elsewhere, looked up by case ID or else by question."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import orjson

from fineval_repro.cleaning import Secrets
from fineval_repro.errors import InputError
from fineval_repro.format.calls import CallId, Citation, DocumentMap, Query
from fineval_repro.format.lines import Lines
from fineval_repro.format.target_settings import RecordedSettings, ResponseMapping
from fineval_repro.messages import counted
from fineval_repro.store.calls import Attempt
from fineval_repro.tables import ANSWER_ALIASES, read_table
from fineval_repro.targets.base import Ask, Context, Outcome
from fineval_repro.targets.responses import ResponseReader, amount
from fineval_repro.targets.systems import System

_ALIASES = ANSWER_ALIASES | {"model_name": "model"}
_MAPPING = ResponseMapping(error=None)
_CITATION = ("document_id", "page", "excerpt")
_USAGE = ("input_tokens", "output_tokens", "cost_usd")
# Such files often hold the gold answers too, so only these columns are kept.
_KEPT = ("answer", "citations", "trace", "model", "latency_ms", "error", "scores", "scored_under")
_LARGEST_FIGURE = 10**9


class RecordedTarget:
    def __init__(self, settings: RecordedSettings, context: Context) -> None:
        self._settings = settings
        self._reader = ResponseReader(_MAPPING, {}, context.corpus.documents, prices=settings.prices)
        self._places: dict[str, list[int]] = {}
        """By case, where its rows stand among the responses."""
        self._responses = Lines.copy_of(self._read(context.root / settings.path, settings.path))
        repeats = context.run.repeats
        if surplus := [(case, len(rows)) for case, rows in self._places.items() if len(rows) > repeats]:
            raise InputError(
                f"{settings.path} has more answers to a case than the run has repeats ({repeats}).",
                problems=[f"{case!r} has {counted(number, 'row')}" for case, number in surplus],
                hint="Remove the rows that should not count, or raise `run.repeats`.",
            )
        self._has_repeats = (most := max(map(len, self._places.values()), default=0)) > 1
        if 1 < most < repeats:
            raise InputError(
                f"{settings.path} has at most {most} answers to a case, and the run has {repeats} repeats.",
                hint=f"Set `run.repeats` to {most}, or keep one row for each case, which stands for all.",
            )

    def _read(self, path: Path, name: str) -> Iterator[bytes]:
        """Each row in the shape of the default response, as a line of JSON."""
        problems = []
        for place, row in enumerate(read_table(path, name, required=("answer",), aliases=_ALIASES)):
            try:
                if not isinstance(case := row.cells.get("id") or row.cells.get("question"), str):
                    raise ValueError("it has no id, and no question")
                self._places.setdefault(case, []).append(place)
                yield orjson.dumps(_response(row.cells), option=orjson.OPT_APPEND_NEWLINE)
            except ValueError as error:
                problems.append(f"{row.where}: {error}")
        if problems:
            raise InputError(f"{name} cannot be used.", problems=problems)

    def ingest(self) -> DocumentMap:
        return DocumentMap(ids={})

    @contextmanager
    def serving(self, loaded: DocumentMap, system: System) -> Iterator[Ask]:
        yield self._look_up

    def read(self, attempt: Attempt) -> Outcome:
        return self._reader.read(attempt)

    def _look_up(self, query: Query, call_id: CallId) -> Attempt:
        rows = self._places.get(call_id.case_id) or self._places.get(query.question, [])
        repeat = call_id.repeat if self._has_repeats else 1
        if repeat > len(rows):
            missing = Attempt(request=None, latency_us=None)
            return missing.failed("missing", "its file has no row for the case")
        response = orjson.loads(self._responses[rows[repeat - 1]])
        latency = amount(response.get("latency_ms"), _LARGEST_FIGURE)
        sent = Attempt(
            request=None, response=response, latency_us=None if latency is None else round(latency * 1000)
        )
        if response.get("error") and not response["answer"]:
            return sent.failed("missing", "its file has an error in place of the answer")
        return sent


def citations_in(cells: dict[str, Any], documents: frozenset[str]) -> tuple[Citation, ...]:
    """Of one row, for grading with no run."""
    return _reader_for(documents).citations(_response(cells).get("citations"))


@lru_cache(maxsize=256)
def _reader_for(documents: frozenset[str]) -> ResponseReader:
    return ResponseReader(_MAPPING, {}, documents)


def _response(cells: dict[str, Any]) -> dict[str, Any]:
    """One row in the shape of the default response. A ValueError says what is wrong with it."""
    for name in cells.keys() & {"latency_ms", *_USAGE}:
        number = amount(cells[name], _LARGEST_FIGURE)
        if number is None or (
            name.endswith("tokens") and not str(cells[name]).removesuffix(".0").isdecimal()
        ):
            raise ValueError(f"{name} must be empty, or a number with no unit or thousands separator")
    response = {"answer": ""} | {name: cells[name] for name in _KEPT if name in cells}
    response["usage"] = cells.get("usage") or {name: cells[name] for name in _USAGE if name in cells}
    if "document_id" in cells:
        response.setdefault("citations", [{name: cells.get(name) for name in _CITATION}])
    for name in ("citations", "trace"):
        if isinstance(response.get(name), str):
            try:
                response[name] = Secrets(()).clean_answer(json.loads(response[name]))
            except (ValueError, RecursionError):
                raise ValueError(f"{name} must be a JSON list") from None
    return response
