"""Text as the rules read it: lower-case sentences, their periods, and the words that give them a part."""

import re
from contextlib import suppress

from fineval_repro.dates import parse_date
from fineval_repro.graders.rules.layout import TITLE, plain_text
from fineval_repro.graders.rules.numerals import (
    may_have_fractions,
    with_plain_fractions,
    with_plain_separators,
)
from fineval_repro.graders.rules.patterns import lazy

_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
_DAY = r"\d{1,2}(?:st|nd|rd|th)?\b"
_YEAR = r"(?:19|20)\d\d"
DATE = lazy(
    rf"\b(?:(?:{_MONTH} {_DAY}(?![.,]?\d{{1,3}}\b|%)|{_DAY}[ -](?:of )?{_MONTH})(?:,?[ -]?{_YEAR})?"
    rf"|{_YEAR}-\d\d-\d\d|\d{{1,2}}/\d{{1,2}}/{_YEAR})\b"
)
# Each look behind comes after the first character, so that the search can skip ahead to that.
_NAMED_YEAR = lazy(r"[12f](?:(?<![\d.$].)(?:(?<=1)9|(?<=2)0)\d\d(?![\d%]|[.,]\d)|(?<=f)y ?'?\d\d(?!\d))")
_LEAP_YEAR = 2000

# Month, day, and the year if it is given.
Day = tuple[int, int, int | None]


def years_in(sentence: str) -> list[tuple[int, int]]:
    """Where each year stands, and its last two digits, so that FY22 is 2022."""
    return [(found.start(), int(found[0][-2:])) for found in _NAMED_YEAR.finditer(sentence)]


def days_in(sentence: str) -> set[Day]:
    days: set[Day] = set()
    for found in DATE.finditer(sentence):
        has_year = re.search(_YEAR, found[0])
        with suppress(ValueError):  # No such day, or two of them, as in 03/04/2024.
            day = parse_date(found[0].replace(" of ", " ") + ("" if has_year else f" {_LEAP_YEAR}"))
            days.add((day.month, day.day, day.year if has_year else None))
    return days


def same_day(one: Day, other: Day) -> bool:
    return one[:2] == other[:2] and (one[2] == other[2] or None in (one[2], other[2]))


# What opens the sentence in which an answer sums up.
CONCLUSION = lazy(
    r"(?:therefore|thus|hence|so|overall|in (?:summary|conclusion|short)|to (?:summarize|conclude)|conclusion"
    r"|consequently|finally|rounded|rounding|result:|the result is|correction|edit:|update:"
    r"|(?:based on|given|among|from) (?:this|these|the above)"
    r"|th(?:is|at) (?:gives|means|indicates|suggests|makes it))(?!\w)"
)
# What stands before the answer itself. The group is for the words that cannot be a mere label.
_STATED_ANSWER = lazy(
    r"\b(?:(final (?:answer|result|figure)|^final(?=:))|bottom line|tl;dr"
    r"|answer)\"?(?: to (?:the|this|your) question)?"
    r"(?: \([^()]{1,40}\))?(?: (?:is|would be|should be)\b(?! (?:found|in|on|based) ):?| ?[:=]| -+(?= )) ?"
)
SUPPOSING = lazy(
    r"\b(?:for (?:example|instance)|hypothetical\w{0,2}|let's (?:say|assume)|suppose)\b"
    r"|^\(?(?:note: )?(?:if|had) "
)
_RETRACTS = (
    r"(?:scratch|strike|disregard|ignore|forget) (?:that|this|the above)|i take (?:that|it) back"
    r"|correction(?=[:,.])"
    r"|i (?:mis(?:read|spoke|stated|calculated)|meant?\b|was wrong|made an? (?:error|mistake))|oops|or rather"
    r"|my (?:mistake|error|bad)|make that|on (?:second thoughts?|reflection)|let me correct|no,? wait"
    r"|(?:wait|actually),? no\b|i (?:retract|stand corrected)|sorry, (?:that|wrong)|never ?mind"
    r"|that should (?:read|be|say)"
    r"|(?:that|this)(?: figure| number)?(?:'s| is| was) (?:wrong|incorrect|a mistake|not (?:right|correct))"
)
_RETRACTION = lazy(rf"\b(?:{_RETRACTS})")
_OPENING = 50
_SECOND_THOUGHT = lazy(
    r"\(?(?:wait|actually|hold on|sorry|apologies|hmm|no, that|(?:up)?on (?:closer|review|re-?checking)"
    r"|(?:check|look)ing again|let me (?:re|double)-?check|(?:edit|update|revised)(?=:))\b"
    r"|.{0,60}?(?:correct(?:ed)?|right) (?:figure|number|value|amount) is"
)
_BEFORE_CORRECTION = lazy(rf"[-,;.(](?:(?<=\()|(?<![^.]\.) )(?={_RETRACTS}|sorry,|actually,|wait,)")

# A line that is only a lead-in, or only the next step of a sum, makes one sentence with its neighbour.
# The lead-in to a list of labelled values does not, since it belongs to all of them alike.
_CONTINUED = lazy(
    rf"\n(?:(?<=nswer:\n)|(?<=:\n)(?!{TITLE}|[^\n:]{{1,120}}: .{{1,40}}\n[^\n:]{{1,120}}: )|(?==))"
)
_WRAPPED = lazy(r"\n(?<=[^\n:]{38}[a-z,]\n)(?=[a-z]{2}[^\n:=]*+$)", re.MULTILINE)
_SENTENCE_END = lazy(
    r"""[ ](?:(?<=[.!?][ ])|(?<=[.!?][")][ ]))(?=[A-Z"(\[$]|\d++[A-Z])
    (?<!\b[A-Z]\.[ ])(?<!\b(?:vs|Mr|Ms|Dr|Co)\.[ ])(?<!\b(?:Inc|Ltd|Adj|Mrs)\.[ ])(?<!pprox\.[ ])""",
    re.VERBOSE,
)
_BULLET = lazy(r"\n(?:[*•#>]++ ?|- |-(?=[A-Za-z])(?![A-Z]{2,3}\$? ?\d)|\d{1,2}[.)] (?=\S))")


def sentences_of(text: str) -> list[str]:
    return split_sentences(plain_text(text))


def split_sentences(plain: str) -> list[str]:
    """Of a text that has been through `plain_text`. A correction in mid-sentence starts a new one."""
    lines = "\n".join(
        [" ".join(words) for line in with_plain_separators(plain).splitlines() if (words := line.split())]
    )
    if lines.count("\n-") > 1:  # Then a leading hyphen is a bullet even before a digit.
        lines = lines.replace("\n-", "\n- ").replace("\n-  ", "\n- ")
    joined = _CONTINUED.sub(" ", _BULLET.sub("\n", "\n" + _WRAPPED.sub(" ", lines)))
    lowered = _BEFORE_CORRECTION.sub("\n", _SENTENCE_END.sub("\n", joined).lower())
    sentences = list(filter(None, lowered.split("\n")))
    if not may_have_fractions(lowered):
        return sentences
    return [with_plain_fractions(each) if may_have_fractions(each) else each for each in sentences]


def retracts(sentence: str) -> bool:
    """It takes back what was said just before."""
    return _RETRACTION.search(sentence, 0, _OPENING) is not None


def last_correction(sentences: list[str]) -> int:
    """Where the answer last corrects itself, or may be doing so; 0 if it never does."""
    for index in range(len(sentences) - 1, 0, -1):
        if retracts(sentences[index]) or _SECOND_THOUGHT.match(sentences[index]):
            return index
    return 0


def stated_answer(sentences: list[str]) -> str | None:
    """What follows the last "final answer" or "the answer is"."""
    return next((each[mark.end() :] for each in reversed(sentences) if (mark := answer_mark(each))), None)


def answer_mark(sentence: str) -> re.Match[str] | None:
    may_have_one = "answer" in sentence or "final" in sentence or "bottom" in sentence or ";dr" in sentence
    return _STATED_ANSWER.search(sentence) if may_have_one and not SUPPOSING.search(sentence) else None
