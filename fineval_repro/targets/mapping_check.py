"""Finding a `response:` expression that matches nothing, so that our misreading is not scored."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from fineval_repro.errors import InputError
from fineval_repro.format.target_settings import ResponseMapping
from fineval_repro.messages import printable
from fineval_repro.targets.base import Outcome
from fineval_repro.targets.document_names import DocumentNames
from fineval_repro.targets.expressions import finder

_OF_A_CITATION = ("document_id", "page", "last_page", "excerpt", "chunk_id", "section", "label")
# Replies often leave these out, so a sound run may never have them.
_UNCHECKED = ("error", "cached_tokens", "last_page", "section", "label", "pages_from")
_MOST_FIELDS = 40


@dataclass
class Matches:
    matched: set[str] = field(default_factory=set)
    fields: dict[str, dict[str, None]] = field(default_factory=dict)
    """For each setting, what stood where it found nothing."""
    names_a_document: bool = False
    better_field: str | None = None

    def note_fields(self, name: str, paths: Iterable[str]) -> None:
        if len(fields := self.fields.setdefault(name, {})) < _MOST_FIELDS:
            fields |= dict.fromkeys(paths)

    def add(self, later: "Matches") -> None:
        self.matched |= later.matched
        self.names_a_document |= later.names_a_document
        self.better_field = self.better_field or later.better_field
        for name, paths in later.fields.items():
            self.note_fields(name, paths)


class MappingCheck:
    def __init__(self, target: str, mapping: ResponseMapping, documents: Iterable[str]) -> None:
        self._target, self._mapping = target, mapping
        usual = ResponseMapping()
        self._chosen = {
            name: where
            for name, where in mapping
            if where and name not in _UNCHECKED and where != getattr(usual, name)
        }
        self._names = DocumentNames({document: document for document in documents})

    def see(self, outcomes: Iterable[Outcome]) -> Matches:
        """Of some of the calls that gave an answer."""
        found = Matches()
        for outcome in outcomes:
            response = outcome.attempt.response
            for name in self._chosen.keys() - found.matched:
                for value in self._cited(response) if name in _OF_A_CITATION else [response]:
                    if _matches(self._chosen[name], value):
                        found.matched.add(name)
                        break
                    if not _has_nothing_to_match(self._chosen[name], value):
                        found.note_fields(name, (path for path, _ in _fields_of(value)))
            if not found.names_a_document:
                found.names_a_document = any(cited.document_id for cited in outcome.answer.citations)
            if not (found.names_a_document or found.better_field):
                texts = (each for each in _fields_of(self._cited(response)) if isinstance(each[1], str))
                found.better_field = next((path for path, text in texts if self._names.find(text)[0]), None)
        return found

    def refuse_unmatched(self, found: Matches) -> None:
        problems = [
            f"`{name}: {where}`; {'citations' if name in _OF_A_CITATION else 'replies'} have "
            + (printable(", ".join(list(found.fields[name])[:_MOST_FIELDS])) or "no field")
            for name, where in self._chosen.items()
            if name in found.fields and name not in found.matched
        ]
        if found.better_field and self._mapping.document_id and not found.names_a_document:
            better = printable(found.better_field.removeprefix("[0]").lstrip("."))
            problems.append(
                f"`document_id: {self._mapping.document_id}` names no document, and `{better}` does"
            )
        if problems:
            raise InputError(
                f"Under `response:`, {self._target} has expressions that match nothing in any reply.",
                problems=problems,
                hint="Correct each, or set it to null. The replies are stored, so that costs no call.",
            )

    def _cited(self, response: Any) -> list[Any]:
        cited = finder(self._mapping.citations)(response)
        return [item for item in cited if isinstance(item, dict | list)] if isinstance(cited, list) else []


def _matches(where: str, value: Any) -> bool:
    # `sources[].wrong` gives an empty list, where `wrong` gives null.
    nothing: tuple[Any, ...] = (None, []) if "]." in where else (None,)
    return finder(where)(value) not in nothing or finder(where)(_without_nulls(value)) not in nothing


def _has_nothing_to_match(where: str, value: Any) -> bool:
    """As `sources[].file` has in a reply whose `sources` is empty."""
    listed = re.match(r"[\w.]*\w(?=\[)", where)
    return listed is not None and finder(listed[0])(value) == []


def _without_nulls(value: Any) -> Any:
    """A field that is there and null shows that the expression is right."""
    if isinstance(value, dict):
        return {name: _without_nulls(part) for name, part in value.items()}
    return list(map(_without_nulls, value)) if isinstance(value, list) else "" if value is None else value


def _fields_of(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict) and value:
        for name, part in value.items():
            yield from _fields_of(part, f"{path}.{name}".lstrip("."))
    elif isinstance(value, list) and value:
        yield from _fields_of(value[0], f"{path}[0]")
    elif path:
        yield path, value
