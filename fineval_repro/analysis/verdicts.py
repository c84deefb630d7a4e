"""Whose verdict counts for an answer, and what a random sample of people's verdicts says of the rest."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple, TypeVar

from fineval_repro.analysis.statistics import agreement, corrected_rate, mean
from fineval_repro.format.calls import CallId
from fineval_repro.format.grades import GRADES, GRADING, By, Grade, GradingFacts
from fineval_repro.format.run import Run
from fineval_repro.format.scores import Score
from fineval_repro.format.summary import Estimate, Grading

Verdict = Literal["correct", "incorrect", "refused"]
Vote = TypeVar("Vote")

_MOST_FAILED = 0.1


def majority(votes: Iterable[Vote]) -> Vote | None:
    """None if the two commonest are level."""
    (winner, most), *others = Counter(votes).most_common(2)
    return None if others and others[0][1] == most else winner


def as_scorer_would_say(verdict: Verdict, score: Score) -> Verdict:
    """Where declining is right, a grader may call the same answer either correct or refused."""
    return "refused" if score.should_decline and verdict == "correct" else verdict


def passes(verdict: Verdict, score: Score) -> bool:
    return verdict == ("refused" if score.should_decline else "correct")


class Graded(NamedTuple):
    """Of each kind of grader, the verdict that most gave. None where there is none, or they are split."""

    person: Verdict | None = None
    model: Verdict | None = None
    imported: Verdict | None = None

    @property
    def best(self) -> Verdict | None:
        return self.person or self.model or self.imported

    @property
    def source(self) -> str:
        return next((by for by in self._fields if getattr(self, by)), "rules")


class Verdicts:
    """A run's grades, by call."""

    def __init__(self, run: Run) -> None:
        self.facts: GradingFacts | None = next(iter(run.rows(GRADING)), None)
        """Format 1 has none."""
        self.grades: dict[CallId, list[Grade]] = defaultdict(list)
        for grade in sorted(run.rows(GRADES), key=lambda grade: grade.grader):
            self.grades[grade.call_id].append(grade)

    @staticmethod
    def of(run: Run) -> "Verdicts":
        return run.derived(Verdicts)

    @property
    def lead(self) -> bool:
        """Whether the best verdicts are the headline. In format 1 they stood beside it."""
        return self.facts is not None and bool(self.grades or self.facts.model)

    @property
    def lack_the_models(self) -> bool:
        """Whether the grader failed so often that the best verdicts are not what they are meant to be."""
        model = self.facts and self.facts.model
        return bool(model and model.failed > _MOST_FAILED * model.asked)

    def votes(self, score: Score, by: By, *, settling: bool = False) -> list[Verdict]:
        given = (g for g in self.grades.get(score.call_id, ()) if g.by == by and g.settles == settling)
        return [as_scorer_would_say(grade.verdict, score) for grade in given]

    def settled(self, score: Score) -> Verdict | None:
        """The verdict of those who decided in sight of the other grades."""
        return self._decided(self.votes(score, "person", settling=True), score)

    def graded(self, score: Score) -> Graded:
        if score.call_id not in self.grades:
            return Graded()
        person, model, imported = (
            self._decided(self.votes(score, by), score) for by in ("person", "model", "imported")
        )
        return Graded(self.settled(score) or person, model, imported)

    def _decided(self, votes: Sequence[Verdict], score: Score) -> Verdict | None:
        if not votes or self.facts is None:
            return majority(votes) if votes else None
        # Those who call it incorrect and those who call it declined agree that it is a miss.
        outcome = majority(passes(vote, score) for vote in votes)
        winning = [vote for vote in votes if passes(vote, score) == outcome]
        return (majority(winning) or "incorrect") if winning else None


def summarize_grading(run: Run) -> Grading | None:
    verdicts = Verdicts.of(run)
    if not verdicts.lead or verdicts.facts is None:
        return None
    sources = {target: Counter[str]() for target in run.roster.targets}
    pairs = {name: Counter[tuple[Hashable, Hashable]]() for name in _AGREEMENTS}
    overturned, machine = Counter[str](), defaultdict[str, list[float]](list)
    for score in run.scores:
        graded = verdicts.graded(score)
        if score.method or graded.best:
            sources[score.target][graded.source] += 1
        if score.method:
            overturned[score.target] += graded.best is not None and passes(graded.best, score) != score.passed
            machine[score.target].append(_by_machine(graded, score))
        # Another harness says only whether an answer passed.
        said = {by: verdict and passes(verdict, score) for by, verdict in graded._asdict().items()}
        said["rules"] = score.passed if score.method else None
        for name, (one, other) in _AGREEMENTS.items():
            pairs[name][said[one], said[other]] += None not in (said[one], said[other])
    return Grading(
        sources={target: dict(sorted(counts.items())) for target, counts in sources.items()},
        overturned={target: overturned[target] for target in sources},
        model=verdicts.facts.model,
        agreement={name: agreement(+counts) for name, counts in pairs.items() if counts.total()},
        estimates=dict(_estimates(run, verdicts, {name: mean(values) for name, values in machine.items()})),
    )


_AGREEMENTS = {
    "model_with_people": ("model", "person"),
    "model_with_rules": ("model", "rules"),
    "imported_with_people": ("imported", "person"),
    "imported_with_rules": ("imported", "rules"),
}


def _by_machine(graded: Graded, score: Score) -> bool:
    verdict = graded.model or graded.imported
    return passes(verdict, score) if verdict else score.passed


def _estimates(run: Run, verdicts: Verdicts, machine: dict[str, float]) -> Iterator[tuple[str, Estimate]]:
    """From the largest sample that is graded to its end. One with a gap would leave out the hard answers."""
    facts = verdicts.facts
    for target in machine if facts and facts.sample else ():
        assert facts is not None
        labels: list[tuple[bool | None, bool]] = []
        for score in (run.scores[run.row(CallId(case_id, target, 1))] for case_id in facts.sample):
            graded = verdicts.graded(score)
            by_people = False if score.verdict == "error" else graded.person and passes(graded.person, score)
            labels.append((by_people, _by_machine(graded, score)))
        whole = (labels[:size] for size in facts.sample_sizes if all(y is not None for y, _ in labels[:size]))
        used = [(bool(y), f) for y, f in max(whole, key=len, default=[])]
        cases = sum(case.grades_answers for case in run.cases)
        value, low, high = corrected_rate(used, machine[target], cases) if used else (None, None, None)
        open_labels = sum(y is None for y, _ in labels)
        yield target, Estimate(cases=len(used), ungraded=open_labels, value=value, low=low, high=high)


def have_same_graders(one: Run, other: Run, calls: Iterable[tuple[CallId, CallId]]) -> bool:
    """Whether the best verdicts of these pairs of calls were reached alike, and so can be compared."""
    first, second = Verdicts.of(one), Verdicts.of(other)
    if not (first.lead and second.lead and first.facts and second.facts):
        return False
    models = [first.facts.model, second.facts.model]
    is_one_store = one.shares_secret_with(other)
    if len({m and (m.system_hmac if is_one_store else m.settings_sha256, m.cases) for m in models}) > 1:
        return False
    if first.lack_the_models or second.lack_the_models:
        return False

    def kinds(run: Run, call: CallId) -> set[By] | None:
        verdicts = Verdicts.of(run)
        own = verdicts.facts and verdicts.facts.model and verdicts.facts.model.grader
        given = {grade.by for grade in verdicts.grades.get(call, ()) if grade.grader != own}
        return None if not given and run.scores[run.row(call)].verdict == "error" else given

    graders = ((kinds(one, a), kinds(other, b)) for a, b in calls if a in first.grades or b in second.grades)
    return all(a == b or None in (a, b) for a, b in graders)
