"""Finding mistakes in gates before anything is spent. `plan` calls this."""

from collections.abc import Iterator

from fineval_repro.analysis.measures import MEASURES, unknown_measure
from fineval_repro.errors import InputError
from fineval_repro.records.gates import Gate
from fineval_repro.records.settings import Settings
from fineval_repro.records.summary import TOTAL
from fineval_repro.wording import some


def check_gate_settings(settings: Settings) -> None:
    problems = [
        f"gates.{place}: {problem}"
        for place, gate in enumerate(settings.gates)
        for problem in (*_name_problems(gate, settings), *_limit_problems(gate))
    ]
    if problems:
        raise InputError(
            "params.yaml has gates that cannot be used.",
            problems=problems,
            hint="docs/results.md lists the measures, and docs/comparing.md describes gates.",
        )


def _name_problems(gate: Gate, settings: Settings) -> Iterator[str]:
    if problem := unknown_measure(gate.measure):
        yield problem
    targets = [target.name for target in settings.targets]
    if gate.target and gate.target not in targets:
        yield f"there is no target {gate.target!r}; there are {some(targets)}"
    if gate.segment not in (None, TOTAL) and "=" not in str(gate.segment):
        yield f"write the segment {gate.segment!r} as label=value, such as kind=arithmetic, or label=*"


def _limit_problems(gate: Gate) -> Iterator[str]:
    measure = MEASURES.get(gate.measure)
    if measure is None:
        return
    limits = [limit for limit in (gate.at_least, gate.at_most, gate.margin) if limit is not None]
    if measure.is_proportion and not all(0 <= limit <= 1 for limit in limits):
        yield f"{measure.name} runs from 0 to 1, so write 80% as 0.8"
    if gate.against and not measure.better:
        yield f"{measure.name} is neither better high nor better low, so it cannot regress"
    if gate.only_significant and not measure.is_proportion:
        yield f"only_significant is for rates and shares, and {measure.name} is neither"
