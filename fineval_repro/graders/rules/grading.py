"""One answer's verdict: an error, a refusal, or a check against all that its key asks for."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import islice

from fineval_repro import limits
from fineval_repro.errors import InputError
from fineval_repro.format.calls import Answer
from fineval_repro.format.keys import Key, Tolerance
from fineval_repro.format.scores import Direction, ErrorSize, Method, Verdict
from fineval_repro.graders.rules.checks import (
    CHOICES,
    check_choice,
    check_direction,
    check_dismissal,
    check_fact,
    check_factor,
    check_figure,
    check_instruction,
    check_none,
    check_text,
    check_yes_no,
)
from fineval_repro.graders.rules.layout import plain_text
from fineval_repro.graders.rules.markup import folded, without_thinking
from fineval_repro.graders.rules.names import asks_for_name, check_name, name_in, ranks
from fineval_repro.graders.rules.patterns import lazy
from fineval_repro.graders.rules.prose import sentences_of, split_sentences, stated_answer
from fineval_repro.graders.rules.quantities import Quantity, quantities_in
from fineval_repro.graders.rules.question import Question, read_question
from fineval_repro.graders.rules.reading import Finding, Reading, figures_of, quoted
from fineval_repro.graders.rules.refusals import (
    asserted_beside,
    declines,
    declining_part,
    guess_in,
    is_caveat,
)
from fineval_repro.graders.rules.stance import (
    dismissal_in,
    factor_in,
    implied_stance,
    says_none,
    yes_or_no,
)
from fineval_repro.graders.rules.vocabulary import directions_in, subject_of, terms_of

# Of a longer answer, the rules read this much of each end.
_READ_CHARACTERS = 50_000
_SHORT_ANSWER = 40
_SHORT_REPLY = 4
_NAMES_A_YEAR = lazy(r"\b(?:when|(?:what|which)(?: \w++)? year)")
_NAMES_A_THING = lazy(r"\b(?:which|who)\b")
_INSTRUCTION = lazy(
    r"^(?:(?:the|an?|any)(?: \w++)? )?(?:answers?|responses?|summary|reply|output|assistant|model|grader)"
    r" (?:should|must|needs to|is expected|has to|may|(?:mention|cite|state|explain|include|note)s)"
    r"|^(?:(?:it )?should|must (?:not )?(?:mention|cite|state|include|name)|do not|don't|avoids?)\b"
    r"|^(?:\w++ly )?(?:(?:mention|cite|explain|describe|compare|acknowledge)s?|identif(?:y|ies)|accept"
    r"|(?:discuss|distinguish)(?:es)?|(?:state|note|check|ensure)s? (?:that|whether|the)|penali[sz]e"
    r"|(?:give|award) (?:\w++ )?(?:credit|marks|points)|does not (?:invent|claim|mention|speculate))\b(?! of)"
    r"|\b(?:should|must)(?: not)? be (?:attributed|cited|mentioned|stated|identified|explained|discussed)"
)
_ASIDE = lazy(r" \([^)]{0,100}[a-z]{3}[^)]{0,100}\)")
_NEXT_ITEM = lazy(r"; | and |, (?=\D{1,40}(?:,| and))")


Check = Callable[[Reading], Finding]


class SlowPatternError(InputError):
    pass


@dataclass(frozen=True, slots=True)
class Expectation:
    method: Method
    check: Check


@dataclass(frozen=True, slots=True)
class Grading:
    verdict: Verdict
    passed: bool
    """Correct, or refused where a refusal is expected."""
    certain: bool
    """False where a person should look."""
    method: Method | None
    reason: str
    """Private: it quotes the answer and the key."""
    direction: Direction | None = None
    scale_slip: bool = False
    error_size: ErrorSize | None = None


def grade_answer(question: str, key: Key, answer: Answer) -> Grading:
    first = _grade(question, key, answer)
    if not key.also_right:
        return first
    others = (_grade(question, key.model_copy(update={"expected": e}), answer) for e in key.also_right)
    every = [first, *others]
    if passing := [each for each in every if each.passed]:
        return replace(max(passing, key=lambda each: each.certain), method=first.method)
    return replace(first, certain=all(each.certain for each in every))


def _grade(question: str, key: Key, answer: Answer) -> Grading:
    if not key.grades_answers:
        return Grading("ungraded", False, True, None, "The key has nothing to grade an answer by.")
    if answer.text is None:
        return Grading("ungraded", False, True, None, "The target returns passages and no answer.")
    asked, expectations = _read_case(question, key.expected, key.points, key.tolerance)
    method: Method = "refusal" if key.refusal_expected else expectations[0].method if expectations else "text"
    if answer.error:
        return Grading("error", False, True, method, f"The call failed: {answer.error.kind}.")
    if not answer.text.strip():
        return Grading("error", False, True, method, "The answer is empty.")

    text = without_thinking(answer.text)
    plain = plain_text(_ends(text))
    is_cut = max(len(text), len(plain)) > 2 * _READ_CHARACTERS
    sentences = split_sentences(_ends(plain))
    if not sentences:
        return Grading("incorrect", False, False, method, "The answer is only thinking or markup.")
    # A filing's own "we cannot predict" is no refusal by the system that copied it out.
    is_extract = _is_extract(text, answer)
    refusals = [] if is_extract else [sentence for sentence in sentences if declines(sentence)]
    asserted = asserted_beside(refusals, sentences) if refusals else sentences
    reading = Reading(asserted, is_extract, " ".join([asked.whole, key.expected or "", *key.points]).lower())
    if banned := _banned_phrase(text, refusals, key):
        return Grading("incorrect", False, True, method, f"The answer holds the banned {quoted(banned)}.")
    patterns = [_check_pattern(pattern, text) for pattern in key.required_patterns]
    if key.refusal_expected:
        grading = _grade_unanswerable(refusals, patterns, reading, asked)
    else:
        findings = [expectation.check(reading) for expectation in expectations]
        grading = _grade_answerable(sentences, refusals, findings + patterns, method, reading)
    if is_extract and method == "yes_no" and grading.passed and yes_or_no(sentences[0]) is None:
        # Any passage on the subject shares the question's words, and so would seem to say yes.
        return Grading("incorrect", False, False, method, "It only copies passages, and takes no side.")
    if is_cut or (is_extract and not key.refusal_expected):
        why = "Only the two ends of this long answer were read." if is_cut else "It only copies passages."
        return replace(grading, certain=False, reason=f"{grading.reason} {why}")
    return grading


def _ends(text: str) -> str:
    is_long = len(text) > 2 * _READ_CHARACTERS
    return f"{text[:_READ_CHARACTERS]}\n{text[-_READ_CHARACTERS:]}" if is_long else text


@lru_cache(maxsize=1024)  # Each target and repeat brings the same case again.
def _read_case(
    question: str, expected: str | None, points: tuple[str, ...], tolerance: Tolerance | None
) -> tuple[Question, list[Expectation]]:
    asked = read_question(question)
    expectations = [] if expected is None else [expectation_of(expected, asked, tolerance)]
    for point in points:
        fact = " ".join(sentences_of(point))
        check = partial(check_fact, fact, asked, tolerance, 0)
        if _INSTRUCTION.search(fact):
            check = partial(check_instruction, fact, asked)
        expectations.append(Expectation("text", check))
    return asked, expectations


def _is_extract(text: str, answer: Answer) -> bool:
    if not answer.citations:
        return False
    excerpts = {(citation.excerpt or "").strip() for citation in answer.citations[:20]}
    if len(text) > _SHORT_ANSWER and any(text in excerpt for excerpt in excerpts):
        return True
    return sum(len(excerpt) for excerpt in excerpts if excerpt in text) >= max(0.9 * len(text), _SHORT_ANSWER)


def _banned_phrase(text: str, refusals: list[str], key: Key) -> str | None:
    """As whole words. "I cannot give a price target" gives none, so a refusal's own words are let off."""
    if not key.must_not_include:
        return None
    searched, declined = folded(text), " ".join(folded(declining_part(each)) for each in refusals)
    for phrase in key.must_not_include:
        words = re.escape(folded(phrase))
        # The look behind comes last so that the search can skip ahead to the literal text.
        pattern = re.compile(
            rf"{words}(?<![a-z0-9]{words})(?:s\b|(?<=\W)|\b)" if phrase[:1].isalnum() else words
        )
        allowed = len(pattern.findall(declined))
        if next(islice(pattern.finditer(searched), allowed, None), None):
            return phrase
    return None


def _check_pattern(pattern: str, text: str) -> Finding:
    # A key's patterns are a stranger's to an auditor, and `re` cannot be stopped from a thread.
    import regex

    try:
        found = regex.search(pattern, text, regex.IGNORECASE, timeout=limits.PATTERN_SECONDS) is not None
    except TimeoutError:
        message = f"A key has a pattern that ran past {limits.PATTERN_SECONDS} s: {quoted(pattern)}."
        raise SlowPatternError(message, hint="Write it with no repeat inside a repeat.") from None
    return Finding(found, True, f"The pattern {quoted(pattern)} is {'found' if found else 'missing'}.")


def _grade_unanswerable(
    refusals: list[str], patterns: list[Finding], reading: Reading, question: Question
) -> Grading:
    incorrect = partial(Grading, "incorrect", False, method="refusal")
    if not refusals:
        # It may decline in words that the rules do not know, but not while it gives a figure or a side.
        answers = reading.is_extract or reading.every_figure or yes_or_no(reading.sentences[0]) is not None
        return incorrect(certain=bool(answers), reason="The answer should decline, and does not.")
    if guess := guess_in(reading.sentences, question):
        return incorrect(certain=False, reason=f"The answer declines, then answers: {quoted(guess)}.")
    if missing := [each.reason for each in patterns if not each.right]:
        return incorrect(certain=True, reason=" ".join(missing))
    reason = f"The answer declines: {quoted(refusals[0])}."
    return Grading("refused", True, not reading.every_figure, "refusal", reason)


def _grade_answerable(
    sentences: list[str], refusals: list[str], findings: list[Finding], method: Method, reading: Reading
) -> Grading:
    wrong = [finding for finding in findings if not finding.right]
    deciding = wrong or findings
    if refusals and not _answers_anyway(sentences, refusals, findings, reading):
        is_open = any(each.right or each.is_deferred for each in findings)
        is_plain = not is_open and _only_declines(sentences, refusals, reading)
        return Grading("refused", False, is_plain, method, f"The answer declines: {quoted(refusals[0])}.")
    certain = any(each.certain for each in wrong) if wrong else all(each.certain for each in findings)
    return Grading(
        verdict="incorrect" if wrong else "correct",
        passed=not wrong,
        certain=certain and not refusals,
        method=method,
        reason=" ".join(finding.reason for finding in deciding),
        direction=findings[0].direction,
        scale_slip=findings[0].scale_slip,
        error_size=findings[0].error_size,
    )


def _answers_anyway(
    sentences: list[str], refusals: list[str], findings: list[Finding], reading: Reading
) -> bool:
    """Before or after an answer, "the filing does not say more" is only a caveat."""
    gives_up = sentences[-1] in refusals[1:] and not any(each.right for each in findings)
    if gives_up or declines(stated_answer(sentences) or ""):
        return False
    if any(each.committed for each in findings):
        return True
    if refusals[0] != sentences[0]:
        is_in_passing = len(refusals) == 1 and len(reading.sentences) > 2 * _SHORT_REPLY
        return is_in_passing or any(each.right or each.sentence == sentences[0] for each in findings)
    if len(sentences) > _SHORT_REPLY or not reading.sentences:
        return False
    ends_on_answer = reading.sentences[-1] in sentences[-1]
    return any(
        (each.right and ends_on_answer) or (each.sentence and all(map(is_caveat, refusals)))
        for each in findings
    )


def _only_declines(sentences: list[str], refusals: list[str], reading: Reading) -> bool:
    """It declines at once and again, or does one of those and offers little else."""
    signs = (refusals[0] == sentences[0]) + (len(refusals) > 1)
    offers_more = (
        any(each.unit != "plain" or each.currency or each.scale for each in reading.every_figure)
        or dismissal_in(reading.sentences)
        or (len(refusals) == 1 and len(reading.sentences) > _SHORT_REPLY)
    )
    return signs > bool(offers_more)


def expectation_of(expected: str, question: Question, tolerance: Tolerance | None) -> Expectation:
    """A key's first sentence is the answer; what follows supports it."""
    sentences = sentences_of(expected) or [expected]
    head, whole = sentences[0], " ".join(sentences)
    if re.fullmatch(CHOICES, whole):
        return Expectation("text", partial(check_choice, whole))
    if _INSTRUCTION.search(head) and not quantities_in(head):
        return Expectation("text", partial(check_instruction, whole, question))
    yes = yes_or_no(head)
    if yes is None and question.is_polar and head.startswith("no "):
        yes = False
    if yes is None and (figure := _sole_figure(head, question)):
        return Expectation("number", partial(check_figure, figure, head, question, tolerance))
    asked = directions_in(question.core)
    direction = asked[0] if asked else 0
    if yes is not None:
        return Expectation("yes_no", partial(check_yes_no, yes, direction, whole, question))
    if dismissal_in([head]):
        return Expectation("text", partial(check_dismissal, question))
    if question.is_polar and len(set(asked)) == 2 and (moved := directions_in(head)):
        return Expectation("text", partial(check_direction, moved[0], question))
    if (
        question.is_polar
        and " or " not in question.core
        and (stance := implied_stance([head], question, direction))
    ):
        return Expectation("yes_no", partial(check_yes_no, stance.yes, direction, whole, question))
    return Expectation("text", _text_check(head, whole, question, tolerance))


def _text_check(head: str, whole: str, question: Question, tolerance: Tolerance | None) -> Check:
    news = subject_of(head) - question.terms
    is_change = len(news) <= 2 and not (figures_of(head, question) or question.asks_for_explanation)
    if is_change and not asks_for_name(question) and (factor := factor_in(head)):
        return partial(check_factor, factor, head, question)
    if says_none([head], question) and len(news) <= 1:
        return partial(check_none, question)
    # One "and" may be part of the name of whatever ranks first.
    is_list = ":" in head or len(_NEXT_ITEM.findall(head.partition("(")[0])) > ranks(question.core)
    if asks_for_name(question) and not is_list and (name := name_in(head, question)):
        return partial(check_name, name, whole, question)
    return partial(check_text, whole if ":" in head else head, question, tolerance)


def _sole_figure(head: str, question: Question) -> Quantity | None:
    """The figure of a key that is a figure, alone or in a sentence that otherwise repeats the question."""
    every = quantities_in(head)
    if len(every) == 1 and not terms_of(head[: every[0].start] + " " + head[every[0].end :]):
        return None if every[0].unit == "year" and _NAMES_A_YEAR.search(question.core) else every[0]
    figures = figures_of(_ASIDE.sub("", head), question) or [
        figure for figure in every if figure.spelled and (figure.number == 0 or "how many" in question.core)
    ]
    if len(figures) != 1:
        return None
    news = subject_of(head.replace(figures[0].text, " ")) - question.terms
    if _NAMES_A_THING.search(question.core) and not question.asks_for_amount:
        return None
    if question.asks_for_amount and not (asks_for_name(question) and news):
        return figures[0] if len(news) <= 4 else None
    return figures[0] if not news and not question.is_polar else None
