"""Checking the answer to "which" or "who": it has to pick the key's name, not only mention it."""

import re

from fineval_repro.graders.rules.prose import CONCLUSION
from fineval_repro.graders.rules.question import Question
from fineval_repro.graders.rules.reading import Finding, quoted
from fineval_repro.graders.rules.vocabulary import (
    denies,
    directions_in,
    share,
    subject_of,
    term_of,
    terms_of,
    words_of,
)

_MORE = (
    "higher|highest|larger|largest|greater|greatest|bigger|biggest|more|most|best|better|faster|fastest|top"
)
_LESS = "lower|lowest|smaller|smallest|less|least|fewer|fewest|worst|worse|slower|slowest|weaker|weakest"
_RANK = re.compile(
    rf"\b(?:({_MORE}|stronger|strongest|led|leads|exceed(?:s|ed)?|outperformed)|{_LESS}|trailed)\b"
)
_ASKS_FOR_NAME = re.compile(r"\b(?:which|who|whom|whose)\b")
_FIELD = re.compile(r"(?:^|, )(?:among|between|of|out of|comparing)\b(?:.{0,120}?\band\b)?[^,]{1,60},")
_RIVAL = re.compile(
    r"\b(?:than|compared (?:to|with)|versus|vs|against|followed by|ahead of|exceed(?:s|ed|ing)?|outperformed"
    r"|trailed|beating|not)\b"
)
_TURN = re.compile(r";| (?:while|whereas|but|although) | and (?=(?:\S++ ){1,3}?(?:had|has|reported|is the) )")
_DENIED = re.compile(r"\b(?:did|does|do|was|is|were|are|has|had)(?: not|n't)")
_OPTIONS = re.compile(
    r"(?:among|between|of) ([^?:]{1,120}? and [^,?:]{1,40})[,:?]"
    r"|(?:^|[,:(]| -+) ?([^?:]{1,120}? or [^,?:)]{1,40})"
)
_SUCCEEDED = r"(?:replac|succeed)(?:e?s|ed|ing)"
_PREDECESSOR = re.compile(
    rf"^[^;]{{0,200}}?\b{_SUCCEEDED} (?:as [\w ]{{1,30}} )?by\b"
    rf"|\b(?:{_SUCCEEDED}|t(?:ook|aking) over from|successor to|formerly|previously)\b"
    r"[^,;)]{0,100}?(?=[,;)]| is | was |$)"
)
_THE_PAST = re.compile(r"\b(?:replac|succe|former|previous|prior|preced|predecessor|before|until|outgoing)")
_ROLE = re.compile(r"\b(?:c[efot]o|chief \w++ officer|chair|president|treasurer|auditor)")
_RUNNER_UP = re.compile(r"\b(?:second|third|next)[ -](?:\w{2,8}est|most|least|worst)\b")
_ITEM_BREAK = re.compile(r",? and |, ")
_PIECE = re.compile(r"[,;:] |[()]")


def asks_for_name(question: Question) -> bool:
    return not question.asks_for_explanation and bool(
        _ASKS_FOR_NAME.search(question.core)
        or ranks(question.core)
        or (question.is_polar and _options(question))
    )


def ranks(text: str) -> bool:
    return _rank(text) != 0


def name_in(key_sentence: str, question: Question) -> list[str]:
    """The first run of the key's words that is news to the question, or the option that it picks."""
    picked = _picked(key_sentence, question)
    known = question.terms - _options(question)
    for piece in _PIECE.split(picked):
        run: list[str] = []
        for word in words_of(piece):
            if len(word) > 1 and subject_of(word) - known and not _RANK.match(word):
                run.append(word)
            elif run and len(word) > 1 and word not in ("of", "the", "and"):
                break
        if run:
            return run
    return [word for word in words_of(picked) if term_of(word)] if len(words_of(picked)) <= 3 else []


def check_name(name: list[str], sentences: list[str], question: Question) -> Finding:
    wanted, shown = terms_of(" ".join(name)), quoted(" ".join(name))
    sentence = _deciding(sentences, question, wanted | _options(question))
    if sentence is None:
        return Finding(False, False, f"The answer picks nothing; the key is {shown}.")
    picked = _picked(sentence, question)
    found = terms_of(picked)
    is_short_form = (len(name) > 1 and "".join(word[0] for word in name) in words_of(picked)) or (
        "who" in words_of(question.core) and term_of(name[-1]) in found
    )
    where = f"{shown}, in {quoted(sentence)}"
    if share(wanted, found) < 0.6 and not is_short_form:
        mentioned = any(share(wanted, terms_of(each)) >= 0.5 for each in sentences)
        return Finding(
            False, not mentioned, f"The answer does not pick {where}.", ranks(picked) and not denies(sentence)
        )
    if _names_more(name, picked, question):
        return Finding(False, False, f"The answer picks more than {where}.", True)
    if _has_other_place(picked, question):
        # One person can hold two roles, but nothing holds two ranks.
        right = not _RUNNER_UP.search(picked)
        return Finding(right, False, f"The answer gives another role or rank to {where}.", True)
    items = _bare_items(picked)
    if len(items) > 2 and ranks(question.core):
        return Finding(False, False, f"The answer only lists {where}.", True)
    is_alone = len(items) < 2 or all(terms_of(item) <= wanted for item in items)
    return Finding(True, wanted <= found and is_alone, f"The answer picks {where}.", True)


def _deciding(sentences: list[str], question: Question, candidates: frozenset[str]) -> str | None:
    """A bare name at the start; or else the last conclusion or the first claim that ranks as asked."""
    claims = [each for each in sentences if not each.startswith(("to ", "if "))]
    if not claims:
        return None
    opening = terms_of(claims[0])
    if len(opening) <= 4 and opening & candidates and not re.search(r"\d", claims[0]):
        return claims[0]
    if asked := _rank(question.core):
        ranking = [each for each in claims if _rank(each) == asked] or list(filter(ranks, claims))
        if not ranking:
            return " ".join(claims[:2])
        claims = ranking
    relevant = [each for each in claims if share(question.subject, terms_of(each)) >= 0.4]
    concluding = [each for each in (claims if asked else relevant) if CONCLUSION.match(each)]
    return concluding[-1] if concluding else (relevant or claims)[0]


def _rank(text: str) -> int:
    found = _RANK.search(text)
    if found is None:
        return 0
    # The largest fall is the worst result.
    of_a_fall = directions_in(text[found.end() : found.end() + 30])[:1] == [-1]
    return 1 if bool(found[1]) != of_a_fall else -1


def _picked(sentence: str, question: Question) -> str:
    """The part of a sentence that names the winner: not the field, and not what it is compared with."""
    asked = _rank(question.core)
    current = sentence if _THE_PAST.search(question.core) else _PREDECESSOR.sub("", sentence)
    clause = max(
        _TURN.split(_FIELD.sub("", current)),
        key=lambda each: (
            not denies(each),
            not _has_other_place(each, question),
            _rank(each) == asked != 0,
            _rank(each) != 0,
        ),
    )
    if _DENIED.search(clause):
        return ""
    subject, *rivals = _RIVAL.split(clause, maxsplit=1)
    if asked and _rank(clause) == -asked:
        return "".join(rivals)
    return subject


def _has_other_place(clause: str, question: Question) -> bool:
    """The CFO or the former CEO where the CEO is asked for, and the second largest for the largest."""
    if _RUNNER_UP.search(clause) and not _RUNNER_UP.search(question.core):
        return True
    asked, held = ({terms_of(role) for role in _ROLE.findall(text)} for text in (question.core, clause))
    former = {
        terms_of(role[0]) for role in _ROLE.finditer(clause) if clause.endswith("former ", 0, role.start())
    }
    current = held if _THE_PAST.search(question.core) else held - former
    return bool(asked and held) and not asked & current


def _bare_items(text: str) -> list[str]:
    """The names of a text that is nothing but names, as "Alder, Birch and Cedar" is."""
    items = _ITEM_BREAK.split(text)
    is_bare = all(len(words := words_of(item)) <= 3 and all(map(term_of, words)) for item in items)
    return items if is_bare and not ranks(text) else []


def _options(question: Question) -> frozenset[str]:
    """The terms of the choices that the question offers, as in "..., Alpha or Beta?"."""
    found = _OPTIONS.search(re.sub(r"\(or [^)]{0,60}\)", "", question.core))
    if found is None:
        return frozenset()
    choices = re.split(r",? (?:or|and) |, ", found[1] or found[2])
    longest = max(len(words_of(choices[-1])), 2)
    return frozenset().union(*(subject_of(each) for each in choices if len(words_of(each)) <= longest + 1))


def _names_more(name: list[str], picked: str, question: Question) -> bool:
    """Another option as well, or a longer name that only begins or ends with the key's."""
    first, last = re.escape(name[0]), re.escape(name[-1])
    if re.search(rf"\b{last}(?: &| or|/) ?[a-z]|[a-z] (?:&|or) {first}\b", picked):
        return True
    others = _options(question) - terms_of(" ".join(name))
    named = [index for index, word in enumerate(words_of(picked)) if term_of(word) in others]
    return bool(named) and (
        not _RANK.search(picked) or bool(re.search(rf"{last} and|and {first}|\bboth\b", picked))
    )
