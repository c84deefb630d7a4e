"""The passes: what a person can say in each, and who should not do both."""

from fineval_repro.records.grades import Choice, Mode

# Each with the words on its button.
CHOICES: dict[Mode, dict[Choice, str]] = {
    "grade": {"correct": "Correct", "incorrect": "Incorrect", "refused": "Declined"},
    "review": {"accept": "Accept", "reject": "Reject"},
    "preference": {"first": "A is better", "second": "B is better", "tie": "Tie"},
}


def both_passes_warning(grader: str) -> str:
    return (
        f"{grader} has a part in both passes. Pass two measures a review only if the reviewer has not seen "
        "the keys, so it is best done by someone else."
    )
