"""People's, a model's and a judge's verdicts on a run. In public, graders are only numbers."""

from typing import Literal

from pydantic import AwareDatetime

from fineval_repro.format.base import Added, Count, Label, Ordinal, PrivateFile, PublicFile, Record, Sha256
from fineval_repro.format.calls import CallRecord, Exchange

Side = Literal["first", "second", "tie"]
# Pass one, pass two and side by side, named after the public rows that they make.
Mode = Literal["grade", "review", "preference"]
Choice = Literal["correct", "incorrect", "refused", "accept", "reject", "first", "second", "tie"]

# What gave a grade. An `imported` one is another harness's.
By = Literal["person", "model", "imported"]

NOTE_CHARACTERS = 10_000


class Grade(CallRecord):
    """Pass one: citations hidden, key shown."""

    grader: Ordinal
    verdict: Literal["correct", "incorrect", "refused"]
    by: By = "person"
    settles: Added[bool] = False
    """Given in sight of the answer's other grades, which it outranks."""


class ModelFacts(Record):
    """Of the model that `score.model` names."""

    name: Label
    settings_sha256: Sha256
    """By which a stranger's grader is known to be the same."""
    system_hmac: Sha256
    cases: Literal["uncertain", "all"]
    grader: Ordinal
    asked: Count
    failed: Count
    """Answers for which it gave no verdict that could be read. They keep the rules' verdict."""


class GradingFacts(Record):
    model: ModelFacts | None
    sample: tuple[Label, ...]
    """Cases in a random order that was fixed before they were graded."""
    sample_sizes: tuple[Ordinal, ...]
    """Each sample that was drawn is the first so many of those, with the first repeat of each target."""


class Review(CallRecord):
    """Pass two: citations shown, key hidden."""

    grader: Ordinal
    accepted: bool


class Pair(Record):
    """Two targets' answers to one case. `first` is the earlier in the roster, whatever order was shown."""

    case_id: Label
    repeat: Ordinal
    first: Label
    second: Label


class Preference(Pair):
    grader: Ordinal
    preferred: Side


class GradeDetails(Record):
    """The private half of a public row. Its opening's address is (mode, case ID, targets, repeat, grader)."""

    name: Label
    at: AwareDatetime | None
    """Null for an imported grade that came without a time."""
    note: str
    imported: bool


GRADES = PublicFile("grades", "grades.jsonl", Grade)
GRADING = PublicFile("grades", "grading.json", GradingFacts, since=2)
REVIEWS = PublicFile("grades", "reviews.jsonl", Review)
PREFERENCES = PublicFile("grades", "preferences.jsonl", Preference)
GRADE_DETAILS = PrivateFile("grades", "private/details.jsonl", GradeDetails)


class Judgement(Pair):
    """Verdicts name the pair's sides, not the positions shown. Null is an error, never a tie."""

    in_order: Side | None
    swapped: Side | None
    longer: Side


JUDGEMENTS = PublicFile("judge", "judgements.jsonl", Judgement)
JUDGE_EXCHANGES = PrivateFile("judge", "private/exchanges.jsonl", Exchange)
