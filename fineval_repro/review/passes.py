"""The passes: what a person can say in each, and who should not do both."""

from fineval_repro.records.grades import Choice, Mode
from fineval_repro.records.keys import Key

_CHOICES: dict[Mode, dict[Choice, str]] = {
    "grade": {"correct": "Correct", "incorrect": "Incorrect", "refused": "Declined"},
    "review": {"accept": "Accept", "reject": "Reject"},
    "preference": {"first": "A is better", "second": "B is better", "tie": "Tie"},
}


def choices_for(mode: Mode, key: Key) -> dict[Choice, str]:
    """Each with the words on its button."""
    if mode == "grade" and key.refusal_expected:
        # Here "correct" and "declined" would be two buttons for one thing.
        return {"incorrect": "Answered anyway", "refused": "Declined, rightly"}
    return _CHOICES[mode]


def both_passes_warning(grader: str) -> str:
    return (
        f"{grader} has a part in both passes. Pass two measures a review only if the reviewer has not seen "
        "the keys, so it is best done by someone else."
    )
