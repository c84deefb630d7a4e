from fineval_repro.format.calls import Answer
from fineval_repro.format.keys import Key
from fineval_repro.graders.rules import grade_answer


def graded(question, expected, text, **key):
    return grade_answer(question, Key(expected=expected, **key), Answer(text=text))


def table(*groups):
    """(question, expected, {verdict: answers}) groups, as one row for each answer."""
    return [
        (question, expected, answer, verdict)
        for question, expected, answers in groups
        for verdict, texts in answers.items()
        for answer in texts
    ]
