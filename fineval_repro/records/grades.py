"""People's verdicts on a run. In public, graders are only numbers."""

from typing import Literal

from fineval_repro.records.base import Label, Ordinal, PublicFile, Record
from fineval_repro.records.captures import SlotRecord

Side = Literal["first", "second", "tie"]


class Grade(SlotRecord):
    """Pass one: citations hidden, key shown."""

    grader: Ordinal
    verdict: Literal["correct", "incorrect", "refused"]


class Review(SlotRecord):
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


GRADES = PublicFile("grades", "grades.jsonl", Grade)
REVIEWS = PublicFile("grades", "reviews.jsonl", Review)
PREFERENCES = PublicFile("grades", "preferences.jsonl", Preference)
