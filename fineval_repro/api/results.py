"""What the Python API returns. Each shows as a table in a notebook, and gives rows for pandas."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from fineval_repro.analysis import comparison
from fineval_repro.analysis.cases import CaseDetails, call_rows, case_details
from fineval_repro.analysis.gates import GateResult, apply_gates, check_gates
from fineval_repro.analysis.measures import unknown_measure
from fineval_repro.analysis.summary import summary_of
from fineval_repro.archives import find_archive
from fineval_repro.errors import InputError, StoreError
from fineval_repro.format.calls import ANSWERS, QUESTIONS
from fineval_repro.format.keys import KEYS
from fineval_repro.format.run import Run
from fineval_repro.format.settings import Gate
from fineval_repro.format.summary import TOTAL, Figure, Summary
from fineval_repro.messages import some
from fineval_repro.parsing import explain
from fineval_repro.publish.known import open_with_text
from fineval_repro.report.cases import flip_section
from fineval_repro.report.comparison import comparison_sections, gates_section
from fineval_repro.report.document import Section
from fineval_repro.report.outcome import outcome_sections
from fineval_repro.report.text import as_markdown, as_text
from fineval_repro.store import WRONG_STORE, Store


class Shown:
    def sections(self) -> Iterable[Section]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return as_text(self.sections()).lstrip("\n")

    __str__ = __repr__

    def _repr_html_(self) -> str:
        from fineval_repro.report.html import fragment

        return fragment(self.sections())


class Result(Shown):
    """One run, from `evaluate` or `load`."""

    def __init__(self, run: Run, path: Path | None = None) -> None:
        self.run, self.path = run, path

    @property
    def summary(self) -> Summary:
        """Every figure, as summary.json has it."""
        return summary_of(self.run)

    def figure(self, measure: str | None = None, target: str | None = None, segment: str = TOTAL) -> Figure:
        """By default the headline, of the only target, over all cases."""
        measure = measure or self.summary.headline
        if problem := unknown_measure(measure, self._own()):
            raise InputError(f"In {self.run.name}, {problem}.")
        segments = {each.name: each.figures for each in self.summary.segments}
        targets = self.run.roster.targets
        figures = _one("segment", segment, segments)
        by_measure = _one("target", target or (targets[0] if len(targets) == 1 else None), figures)
        figure: Figure = _one("figure for", measure, by_measure)
        return figure

    def rows(self) -> list[dict[str, Any]]:
        """One for each call. They have the questions, keys and answers if the store has those."""
        return list(call_rows(self.run))

    def case(self, case_id: str) -> CaseDetails:
        if not (self.run.has(QUESTIONS) and self.run.has(KEYS) and self.run.has(ANSWERS)):
            raise StoreError(f"The store lacks the answers of {self.run.name}.", hint=WRONG_STORE)
        return case_details(self.run, case_id)

    def gate(self, against: "Result | str | Path | None" = None, **settings: Any) -> "Gates":
        """Takes the fields of a gate in params.yaml. The result is true if it holds, or says why not."""
        baseline = None if against is None else as_result(against).run
        try:
            gate = Gate(**settings, against=baseline and baseline.name)
        except ValidationError as error:
            raise InputError("The gate cannot be used.", problems=explain(error)) from None
        check_gates([gate], self.run.roster.targets, self._own())
        return Gates(list(apply_gates([gate], self.run, {baseline.name: baseline} if baseline else {})))

    def _own(self) -> list[str]:
        return [measure.name for measure in self.summary.own_measures]

    def sections(self) -> Iterable[Section]:
        return outcome_sections(self.summary)


def _one(kind: str, name: str | None, known: dict[str, Any]) -> Any:
    if name not in known:
        what = f"There is no {kind} {name!r} here." if name else f"Say which {kind}."
        raise InputError(what, hint=f"There are {some(list(known), 20)}.")
    return known[name]


def load(run: str | Path = "latest") -> Result:
    """An archive, by its path or by its name in the project. It is audited first."""
    path = find_archive(run)
    return Result(open_with_text(path, Store.from_environment()), path)


def as_result(run: Result | str | Path) -> Result:
    return run if isinstance(run, Result) else load(run)


class Gates(Shown):
    def __init__(self, results: list[GateResult]) -> None:
        self.results, self.passed = results, all(result.passed for result in results)

    def __bool__(self) -> bool:
        return self.passed

    def sections(self) -> Iterable[Section]:
        return [gates_section(self.results)]


class Comparison(Shown, comparison.Comparison):
    def rows(self) -> list[dict[str, Any]]:
        """One for each target and segment, with the total last."""
        return [
            {"target": target.other, **each.model_dump(exclude={"test"}), **each.test.model_dump()}
            for target in self.targets
            for each in target.by_segment
        ]

    def sections(self) -> Iterator[Section]:
        yield from comparison_sections(self)
        yield from map(flip_section, self.answers or ())

    def markdown(self) -> str:
        """For a comment on a pull request. It never has the answers."""
        return as_markdown(comparison_sections(self))
