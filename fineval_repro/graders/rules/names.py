"""Checking the answer to "which" or "who": it has to pick the key's name, not only mention it."""

import re

from fineval_repro.graders.rules.caveats import disowns, other_measures
from fineval_repro.graders.rules.layout import TITLE
from fineval_repro.graders.rules.patterns import lazy
from fineval_repro.graders.rules.prose import CONCLUSION
from fineval_repro.graders.rules.question import Question
from fineval_repro.graders.rules.reading import Finding, Reading, figures_of, quoted
from fineval_repro.graders.rules.statements import MOST, preferring
from fineval_repro.graders.rules.vocabulary import (
    adds_words,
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
_RANK = lazy(
    rf"\b(?:({_MORE}|stronger|strongest|led|leads|exceed(?:s|ed)?|outperformed|came first)|{_LESS}|trailed"
    rf"|came last)\b"
)
_ASKS_FOR_NAME = lazy(r"\b(?:which|who|whom|whose)\b")
_FIELD = lazy(r"(?:^|, )(?:among|between|of|out of|comparing)\b(?:.{0,120}?\band\b)?[^,]{1,60},")
_RIVAL = lazy(
    r"\b(?:than|compared (?:to|with)|versus|vs|against|followed by|ahead of|exceed(?:s|ed|ing)?|outperformed"
    r"|trailed|beating|not)\b"
)
_TURN = lazy(
    r";|, (?:as|after|because|since) | (?:while|whereas|but|although) "
    r"| and (?=(?:\S++ ){1,3}?(?:had|has|reported|is the|\w++s the) )"
)
_DENIED = lazy(r"\b(?:did|does|do|was|is|were|are|has|had)(?: not|n't)")
_OPTIONS = lazy(
    r"(?:among|between|of) ([^?:]{1,120}? and [^,?:]{1,40})[,:?]"
    r"|(?:^|[,:(]| -+) ?([^?:]{1,120}? or [^,?:)]{1,40})"
)
_SUCCEEDED = r"(?:replac|succeed)(?:e?s|ed|ing)"
_PREDECESSOR = lazy(
    rf"^[^;]{{0,200}}?\b{_SUCCEEDED} (?:as [\w ]{{1,30}} )?by\b"
    rf"|\b(?:{_SUCCEEDED}|t(?:ook|aking) over from|successor to|formerly|previously)\b"
    r"[^,;)]{0,100}?(?=[,;)]| is | was |$)"
)
_THE_PAST = lazy(r"\b(?:replac|succe|former|previous|prior|preced|predecessor|before|until|outgoing)")
_ROLE = lazy(r"\b(?:c[efot]o|chief \w++ officer|chair|president|treasurer|auditor)")
_RUNNER_UP = lazy(r"\b(?:second|third|next)[ -](?:\w{2,8}est|most|least|worst)\b")
_ITEM_BREAK = lazy(r",? and |, ")
_LEAD_IN = lazy(
    r"^(?:to|if) |[?:]$|\b(?:you (?:asked|want)|let(?: me|'s)|question|assumes?"
    r"|(?:i|we) (?:compared|looked|checked|need|will)"
    r"|here (?:is|are)|(?:is|are)(?: \w++){1,2} below)\b(?![^:]{0,200}+: )"
)
_BARE_NAME = 4
_RELATES = lazy(r"\?|\b(?:to|but|not?|before|after|from)\b")
_DIGIT = lazy(r"\d")
_PIECE = lazy(r"[,;:] |[()]")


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


def check_name(name: list[str], key: str, question: Question, reading: Reading) -> Finding:
    wanted, shown = terms_of(" ".join(name)), quoted(" ".join(name))
    options = _options(question)
    sentence = _pick_in(reading, question, wanted | options)
    if sentence is None:
        return Finding(False, False, f"The answer picks nothing; the key is {shown}.")
    picked = _picked(sentence, question)
    found = terms_of(picked)
    is_short_form = (len(name) > 1 and "".join(word[0] for word in name) in words_of(picked)) or (
        "who" in words_of(question.core) and term_of(name[-1]) in found
    )
    where = f"{shown}, in {quoted(sentence)}"
    figures = figures_of(key, question)
    is_supported = any(reading.supports(each, question) for each in figures)
    if share(wanted, found) < 0.6 and not is_short_form:
        committed = ranks(picked) and not denies(sentence)
        # Other words may be another name for the key, unless they are another option or bring a figure.
        if wanted & options:
            certain = bool(found & options - wanted) and len(reading.sentences) == 1
        else:
            is_absent = not (is_supported or wanted & reading.terms - question.terms)
            certain = (
                committed and is_absent and bool(reading.figures) and question.share_in(sentence) >= MOST
            )
        named = sentence if 0 < len(found) <= _BARE_NAME else None
        return Finding(False, certain, f"The answer does not pick {where}.", committed, named)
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
    has_other_figures = bool(figures and reading.every_figure) and not is_supported
    is_doubtful = has_other_figures or not is_alone or not wanted <= found or disowns(sentence, question)
    certain = not is_doubtful and _is_evident(wanted, picked, question, reading)
    return Finding(True, certain, f"The answer picks {where}.", True)


def _is_evident(wanted: frozenset[str], picked: str, question: Question, reading: Reading) -> bool:
    """The name stands alone, or in the very clause that ranks as asked, with no words that qualify it."""
    whole = " ".join(reading.claims[0])
    pieces = [each for each in _PIECE.split(picked) if _rank(each) == _rank(question.core) != 0]
    return any(
        wanted <= terms_of(each)
        and not (adds_words(_RANK.sub("", each), reading.case) or question.is_of_other_years(each))
        for each in (pieces if ranks(whole) else [whole] if not _RELATES.search(whole) else [])
    )


def _news(text: str, question: Question) -> frozenset[str]:
    return subject_of(_RANK.sub("", text)) - question.terms


def _pick_in(reading: Reading, question: Question, candidates: frozenset[str]) -> str | None:
    """The sentence that names the pick. A lone heading does, if it is just a name and nothing ranks."""
    places = (reading.about(question, 0.5, each) for each in reading.claims)
    sentence = next(filter(None, (_deciding(each, question, candidates) for each in places)), None)
    titles = [each for each in reading.standing if each.startswith(TITLE)]
    is_name = len(titles) == 1 and frozenset() < _news(titles[0], question) <= candidates
    return titles[0] if is_name and not ranks(sentence or "") else sentence


def _deciding(sentences: list[str], question: Question, candidates: frozenset[str]) -> str | None:
    """A bare name at the start; or else the last conclusion or the first claim that ranks as asked."""
    naming = (each for each in sentences if terms_of(each) & candidates or _news(each, question))
    claims = [each for each in naming if not _LEAD_IN.search(each)]
    if len(claims := preferring(claims, lambda each: not question.is_of_other_years(each))) < 2:
        return claims[0] if claims else None
    first, last, asked = claims[0], claims[-1], _rank(question.core)
    if _is_bare_name(first) and terms_of(first) & candidates:
        return first
    if asked and not any(map(ranks, claims)):
        # After a list of figures, a closing name is the pick.
        closing = last if _is_bare_name(last) and _DIGIT.search(first) else " ".join(claims[:2])
        return next(filter(CONCLUSION.match, claims[::-1]), closing)
    claims = preferring(
        claims,
        lambda each: asked and ranks(each),
        lambda each: asked and _rank(each) == asked,
        lambda each: other_measures(_picked(each, question), question) <= candidates,
    )
    relevant = [each for each in claims if share(question.subject, terms_of(each)) >= 0.4]
    concluding = [each for each in (claims if asked else relevant) if CONCLUSION.match(each)]
    return concluding[-1] if concluding else (relevant or claims)[0]


def _is_bare_name(sentence: str) -> bool:
    return len(terms_of(sentence)) <= _BARE_NAME and not (ranks(sentence) or _DIGIT.search(sentence))


def _rank(text: str) -> int:
    found = _RANK.search(text)
    if found is None:
        return 0
    # The largest fall is the worst result.
    of_a_fall = directions_in(text[found.end() : found.end() + 30])[:1] == (-1,)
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
