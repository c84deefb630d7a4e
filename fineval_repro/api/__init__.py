from fineval_repro.api.grading import GradedAnswer, Grading, InputError, Key, Tolerance, grade, grade_files

__all__ = ["GradedAnswer", "Grading", "InputError", "Key", "Tolerance", "grade", "grade_files"]
