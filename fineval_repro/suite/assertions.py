"""promptfoo's assertions, as parts of a key."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

_OF_TEXT = re.compile(r"(not-)?(?:(i?)contains(?:-(any|all))?|starts-with|regex)")
_RUBRICS = ("llm-rubric", "grade", "g-eval", "model-graded-closedqa")
_ANSWERS = ("equals", "factuality", "model-graded-factuality")
# In a cell, any other text is the answer itself, as it is to promptfoo.
_TYPED = re.compile(
    r"((?:not-)?(?:equals|i?contains[\w-]*|starts-with|regex|is-[\w-]+|llm-rubric|grade|g-eval|factuality"
    r"|model-graded-[\w-]+|javascript|python|ruby|fn|eval|file|webhook|similar[\w-]*|levenshtein|rouge-\w+|bleu"
    r"|gleu|meteor|latency|cost|perplexity[\w-]*|classifier|moderation|guardrails|context-[\w-]+"
    r"|answer-relevance|select-best|max-score|finish-reason|word-count))(?:\([\d.]+\))?(?::\s*(.*))?",
    re.DOTALL,
)
# No right answer starts like this, so it is an assertion under whatever header.
PLAINLY_ASSERTS = re.compile(r"(?:not-)?(?:i?contains[\w-]*|equals|starts-with|regex|llm-rubric|javascript):")
_FIGURE = re.compile(r"[-$€£(]*\d[\d,.]*\)? ?(?:%|thousand|million|billion)?")
_SAYS = re.compile(r"(?i)^(?:says|states) that ")


class Asserted(NamedTuple):
    expected: list[str]
    points: list[str]
    required_patterns: list[str]
    refused: list[str]
    """The types that no key can express."""


def read_assertions(given: Iterable[Any]) -> Asserted:
    """Each is a cell, such as `contains: 4,210`, or a mapping of `type` and `value`."""
    found = Asserted([], [], [], [])
    for kind, value in map(_parts, given):
        # As a figure, 38 is not found in 380.
        is_figure = kind in ("contains", "icontains") and _FIGURE.fullmatch(str(value))
        match = _OF_TEXT.fullmatch(kind)
        if value in (None, "") or "{{" in str(value) or str(value).startswith("file://"):
            found.refused.append(kind)
        elif kind in _RUBRICS:
            found.points.append(_SAYS.sub("", str(value)))
        elif kind in _ANSWERS or is_figure:
            found.expected.append(str(value))
        elif match and _compiles(pattern := _pattern(match, value)):
            found.required_patterns.append(pattern)
        else:
            found.refused.append(kind)
    # Each of several is a fact to cover, and none is the answer alone.
    return found._replace(expected=[], points=found.points + found.expected) if found.expected[1:] else found


def _compiles(pattern: str) -> bool:
    try:
        return bool(re.compile(pattern))
    except re.error:
        return False


def _parts(assertion: Any) -> tuple[str, Any]:
    if isinstance(assertion, dict):
        return str(assertion.get("type")), assertion.get("value")
    typed = _TYPED.fullmatch(str(assertion))
    return (typed[1], typed[2]) if typed else ("equals", assertion)


def _pattern(kind: re.Match[str], value: Any) -> str:
    is_negated, ignores_case, several = kind.groups()
    texts = value if isinstance(value, list) else str(value).split(",") if several else [value]
    literals = [re.escape(str(text).strip()) for text in texts]
    if kind[0].endswith("regex"):
        pattern = re.sub(r"\(\?<(?=\w)", "(?P<", str(value))  # JavaScript names a group otherwise.
    elif kind[0].endswith("starts-with"):
        pattern = rf"\A\s*{literals[0]}"
    else:
        pattern = (
            "".join(f"(?=(?s:.*?){each})" for each in literals) if several == "all" else "|".join(literals)
        )
        pattern = rf"\A{pattern}" if several == "all" else pattern
    # Our patterns ignore case unless told otherwise.
    pattern = f"(?{'' if ignores_case else '-i'}:{pattern})"
    return rf"\A(?!(?s:.*?){pattern})" if is_negated else pattern
