"""Finding a `response:` expression that matches nothing, so that our misreading is not scored."""

from collections.abc import Iterator
from typing import Any

from fineval_repro.errors import InputError
from fineval_repro.format.target_settings import ResponseMapping
from fineval_repro.messages import printable
from fineval_repro.targets.responses import finder

_OF_A_CITATION = ("document_id", "page", "last_page", "excerpt", "chunk_id", "section", "label")
# Replies often leave these out, so a sound run may never have them.
_UNCHECKED = ("error", "cached_tokens", "last_page", "section", "label", "pages_from")
_MOST_FIELDS = 40


class MappingCheck:
    """Show it every reply that gave an answer."""

    def __init__(self, target: str, mapping: ResponseMapping) -> None:
        self._target, self._citations = target, finder(mapping.citations)
        self._read = {getattr(mapping, name) for name in _OF_A_CITATION}
        usual = ResponseMapping()
        # Without its document a citation earns nothing, so the usual expression for that must match too.
        self._unmatched = {
            name: where
            for name, where in mapping
            if where and name not in _UNCHECKED and (where != getattr(usual, name) or name == "document_id")
        }
        self._fields: dict[str, dict[str, None]] = {}

    def see(self, response: Any) -> None:
        for name, where in list(self._unmatched.items()):
            for value in self._subjects(name, response):
                if any(finder(where)(each) is not None for each in (value, _without_nulls(value))):
                    del self._unmatched[name]
                    break
                if len(fields := self._fields.setdefault(name, {})) < _MOST_FIELDS:
                    fields |= dict.fromkeys(_paths(value))

    def refuse_unmatched(self) -> None:
        problems = [
            f"`{name}: {where}`; {'citations' if name in _OF_A_CITATION else 'replies'} have "
            + (printable(", ".join(list(self._fields[name])[:_MOST_FIELDS])) or "no field")
            for name, where in self._unmatched.items()
            if name in self._fields
            # Where every field is read as something else, none can be naming the document.
            if not (where == "document_id" and self._read.issuperset(self._fields[name]))
        ]
        if problems:
            raise InputError(
                f"Under `response:`, {self._target} has expressions that match nothing in any reply.",
                problems=problems,
                hint="Correct each, or set it to null. The replies are stored, so that costs no call.",
            )

    def _subjects(self, name: str, response: Any) -> list[Any]:
        if name not in _OF_A_CITATION:
            return [response]
        cited = self._citations(response)
        return [item for item in cited if isinstance(item, dict | list)] if isinstance(cited, list) else []


def _without_nulls(value: Any) -> Any:
    """A field that is there and null shows that the expression is right."""
    if isinstance(value, dict):
        return {name: _without_nulls(part) for name, part in value.items()}
    return list(map(_without_nulls, value)) if isinstance(value, list) else "" if value is None else value


def _paths(value: Any, path: str = "") -> Iterator[str]:
    if isinstance(value, dict) and value:
        for name, part in value.items():
            yield from _paths(part, f"{path}.{name}".lstrip("."))
    elif isinstance(value, list) and value:
        yield from _paths(value[0], f"{path}[0]")
    elif path:
        yield path
