"""Grading the text of an answer against its key, by rules alone."""

from fineval_repro.graders.rules.grading import Grading, grade_answer

__all__ = ["Grading", "grade_answer"]
