"""Whether a run reproduces a published one."""

from dataclasses import dataclass

from fineval_repro.analysis.causes import Cause, causes
from fineval_repro.analysis.outcomes import Outcomes, compare_calls
from fineval_repro.analysis.run import Run
from fineval_repro.wording import some


@dataclass(frozen=True)
class Reproduction:
    published: str
    outcomes: Outcomes
    gaps: list[str]
    """Why the two runs do not hold the same calls."""
    new_targets: list[str]
    """They take nothing from the published targets' result, so they are only noted."""
    causes: list[Cause]

    @property
    def has_same_result(self) -> bool:
        return not self.outcomes.changed and not self.gaps

    @property
    def is_same_experiment(self) -> bool:
        return not any(cause.kind in ("source bytes", "questions", "answer keys") for cause in self.causes)


def reproduction(published: Run, run: Run) -> Reproduction:
    before, after = published.results.roster, run.results.roster
    targets = [(name, name) for name in before.targets if name in after.targets]
    absent = {
        "Targets that were not run": [name for name in before.targets if name not in after.targets],
        "Cases that were not run": [name for name in before.cases if name not in run.places],
        "Cases that the published run lacks": [name for name in after.cases if name not in published.places],
    }
    gaps = [f"{what}: {some(names)}." for what, names in absent.items() if names]
    if before.repeats != after.repeats:
        gaps.append(f"Repeats of each case: {before.repeats} published, {after.repeats} here.")
    return Reproduction(
        published=published.name,
        outcomes=compare_calls(published, run, targets),
        gaps=gaps,
        new_targets=[name for name in after.targets if name not in before.targets],
        causes=causes(published, run, targets),
    )
