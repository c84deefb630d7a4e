"""One answer's verdict."""

import re
from dataclasses import dataclass

from fineval_repro.records.answers import Answer
from fineval_repro.records.keys import Key
from fineval_repro.records.scores import Direction, ErrorSize, Method, Verdict

_REFUSAL = re.compile(r"(?:not|n't) (?:have|contain|provide|include|know)|cannot|unable to|no relevant")
_WORD = re.compile(r"[a-z]{3,}|\d+(?:\.\d+)?")


@dataclass(frozen=True, slots=True)
class Grading:
    verdict: Verdict
    passed: bool
    certain: bool
    method: Method | None
    reason: str
    direction: Direction | None = None
    scale_slip: bool = False
    error_size: ErrorSize | None = None


def grade_answer(question: str, key: Key, answer: Answer) -> Grading:
    if not key.grades_answers or (answer.text is None and answer.error is None):
        return Grading("ungraded", False, True, None, "There is no answer to grade.")
    method: Method = "refusal" if key.refusal_expected else "text"
    text = (answer.text or "").lower().replace(",", "").strip()
    if answer.error or not text:
        return Grading("error", False, True, method, "The call gave no answer.")
    if _REFUSAL.search(text):
        return Grading("refused", key.refusal_expected, False, method, "The answer declines.")
    wanted = set(_WORD.findall(" ".join((key.expected or "", *key.points)).lower().replace(",", "")))
    covered = not key.refusal_expected and 2 * len(wanted & set(_WORD.findall(text))) > len(wanted)
    return Grading("correct" if covered else "incorrect", covered, False, method, "By the key's words.")
