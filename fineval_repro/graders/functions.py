"""The user's own measures. In a project each runs as a `python` target does, so what it used is known."""

import inspect
import json
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from importlib import import_module
from itertools import islice
from numbers import Real
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from fineval_repro.errors import InputError

if TYPE_CHECKING:
    from fineval_repro.format.calls import Answer, Query
    from fineval_repro.format.keys import Key
    from fineval_repro.targets.base import Context
    from fineval_repro.targets.systems import System

OFFERED = ("question", "expected", "answer", "citations")
Value = bool | int | float | None
# What one call offers, with the `case` that it is of.
Arguments = dict[str, Any]

_CALLS_PER_BATCH = 200
_LARGEST = 1e15


def arguments_of(case_id: str, query: "Query", key: "Key", answer: "Answer") -> Arguments:
    citations = [citation.model_dump(mode="json") for citation in answer.citations]
    given = (query.question, key.expected, answer.text or "", citations)
    return dict(zip(OFFERED, given, strict=True), case=case_id)


class Cited(dict[str, Any]):
    """A citation, whose fields can be read as keys or as attributes."""

    def __getattr__(self, name: str) -> Any:
        return getattr(SimpleNamespace(**self), name)


def apply(function: Callable[..., Any] | str, batch: Iterable[Arguments]) -> list[Value]:
    if isinstance(function, str):
        module, _, name = function.partition(":")
        function = getattr(import_module(module), name)
    assert callable(function)
    parameters = inspect.signature(function).parameters
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    wanted, values = [name for name in OFFERED if takes_any or name in parameters], []
    for given in batch:
        offered = given | {"citations": list(map(Cited, given["citations"]))}
        try:
            values.append(_checked(function(**{name: offered[name] for name in wanted})))
        except Exception as error:
            error.add_note(f"This was for the case {given['case']}.")
            raise
    return values


def _checked(value: Any) -> Value:
    value = value.item() if hasattr(value, "item") else value  # NumPy's scalars.
    if value is None or isinstance(value, bool):
        return value
    if not isinstance(value, Real) or math.isnan(value) or abs(float(value)) > _LARGEST:
        raise TypeError(f"a measure gives True, False, a finite number or None, and this gave {value!r:.60}")
    return value if isinstance(value, int) else float(value)


def in_worker(batch: str, function: str) -> dict[str, Any]:
    return {"values": apply(function, json.loads(batch))}


def system_of(name: str, function: str, context: "Context") -> "System":
    from fineval_repro.format.target_settings import PythonSettings
    from fineval_repro.targets.kinds import find_systems

    settings = PythonSettings(
        name=name, kind="python", function=f"{__name__}:in_worker", options={"function": function}, revision=0
    )
    return find_systems([settings], replace(context, functions={}), dict)[0]


def measure(system: "System", context: "Context", calls: Iterable[Arguments]) -> Iterator[Value]:
    """Each call's value, from a worker process."""
    from fineval_repro.format.calls import CallId, DocumentMap, Query
    from fineval_repro.targets.kinds import make_target

    system.begin(fresh=False)
    pace = context.run.model_copy(update={"timeout": context.run.timeout * _CALLS_PER_BATCH})
    target, rest = make_target(system.targets[0], replace(context, run=pace, functions={})), iter(calls)
    with target.serving(DocumentMap(ids={}), system) as ask:
        while batch := list(islice(rest, _CALLS_PER_BATCH)):
            sent = ask(Query(question=json.dumps(batch)), CallId("", "", 1))
            if sent.failure:
                raise failed(system.names[0], sent.problem or "")
            yield from sent.response["values"]


def failed(name: str, problem: str) -> InputError:
    return InputError(
        f"The measure {name} failed: {problem}.",
        hint=f"It gets what it names of {', '.join(OFFERED)}. Correcting it calls no target.",
    )


def unit_of(values: Sequence[Value]) -> Any:
    """A rate is true or false, and a share is a fraction. A count that happens to be 0 or 1 is neither."""
    known = [value for value in values if value is not None]
    if all(isinstance(value, bool) for value in known):
        return "rate"
    is_share = any(isinstance(value, float) for value in known) and all(0 <= value <= 1 for value in known)
    return "share" if is_share else "number"
