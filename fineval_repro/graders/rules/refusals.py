"""Telling an answer that declines from one that only speaks of something lacking."""

from functools import lru_cache

from fineval_repro.graders.rules.patterns import lazy
from fineval_repro.graders.rules.prose import years_in
from fineval_repro.graders.rules.quantities import quantities_in
from fineval_repro.graders.rules.question import Question
from fineval_repro.graders.rules.vocabulary import share, terms_of

_SOURCE = (
    r"(?:context|text|documents?|filings?|excerpts?|passages?|evidence|information|data|sources?|materials?"
    r"|reports?|statements?|corpus|snippets?|10-?[kq]|transcripts?|sections?|tables?)"
)
_KNOWLEDGE = (
    r"(?:information|info|data|details?|context|evidence|figures?|access|mention|passages?|documents?|basis)"
)
_ANSWERING = (
    r"(?:answer|provide|determine|calculate|compute|find|give|say|tell|confirm|verify|access|locate|assess"
    r"|identify|predict|forecast|help|assist|offer|comment|share|disclose|comply|recommend|advise|speculate"
    r"|browse|retrieve|complete|perform|compare|state|make|know|see|do that|guarantee)"
)
_TELLING = (
    r"(?:contain|include|provide|mention|specify|give|state|say|disclose|have|cover|show|address|answer|offer"
    r"|list|support|discuss)"
)
_TOLD = (
    r"(?:provided|available|included|mentioned|specified|stated|disclosed|given|found|present|covered"
    r"|reported|shown)"
)
_QUALIFIER = r"(?: (?:specific|relevant|direct|explicit|such|matching|supporting|cited|financial))"
_NOT = r"(?: not|n't)"
_NONE = r"no(?:t|ne|thing)?\b"
_CANNOT = rf"(?:cannot|can't|can not|could{_NOT}|unable to|(?:not|n't) (?:be )?able to|won't|will not)"
_GAP = r"(?: [\w'&-]++,?)"
_END = r"(?:[.!]?$|, )"
_ADVERB = r"(?: \w{1,20}ly)?"
_REFUSALS = (
    # The speaker cannot or will not.
    rf"(?:i|i'm|assistant){_GAP}{{0,2}}? {_CANNOT}{_GAP}{{0,2}}? {_ANSWERING}",
    rf"we(?:'re| are)? {_CANNOT}{_ADVERB} (?:answer|calculate|compute|determine|find|complete|provide the)",
    rf"i (?:(?:do|did){_NOT}{_ADVERB} (?:have|know|see|find)|(?:have|found) {_NONE}|lack)",
    r"i (?:must |have to )?(?:decline|refuse)|i(?:'m| am) not (?:sure|certain|aware|in a position)",
    rf"we do{_NOT} have{_GAP}{{0,4}}? {_KNOWLEDGE}",
    rf"^(?:sorry, )?(?:{_CANNOT} {_ANSWERING}|(?:unknown|unanswerable|unavailable|n/a|no answer){_END})",
    rf"no (?:idea|clue|comment){_END}",
    rf"not something (?:that )?i can {_ANSWERING}|(?:trouble|difficulty) (?:finding|locating|retrieving)",
    rf"(?:but|and|they|it) (?:do|does){_NOT} (?:provide|contain|specify|give){_GAP}{{0,3}}? {_KNOWLEDGE}",
    rf"(?:outside|beyond) (?:of )?(?:the scope|my|what{_GAP}{{1,3}}? (?:{_SOURCE}|can))",
    rf"(?:is|'s|falls|lies|goes) (?:outside|beyond) (?:of )?(?:the|these){_GAP}{{0,2}}? {_SOURCE}\b",
    # The sources do not say.
    rf"{_SOURCE}{_GAP}{{0,4}}? (?:do|does|did){_NOT}{_ADVERB}(?: seem to| appear to)? {_TELLING}",
    rf"(?:not|\w++'t)(?: been)?{_ADVERB} {_TOLD} (?:in|from|within|by){_GAP}{{0,3}}? {_SOURCE}",
    rf"(?:is|are|has|have|^) ?(?:not|n't)(?: been)?{_ADVERB} {_TOLD}(?:[.,]|$)",
    rf"none of the{_GAP}{{0,2}}? {_SOURCE}|{_SOURCE} (?:says?|contains?|ha(?:s|ve)) nothing",
    rf"nothing{_GAP}{{0,3}}? in (?:the|these|this|those){_GAP}{{0,2}}? {_SOURCE}(?: provided)?"
    rf"(?:{_END}|(?: that)? (?:about|on|regarding|address|answer|cover|mention|discuss|relat|speak|tell))",
    rf"{_SOURCE} (?:(?:is|are|remains?) silent|lacks?|makes? no reference)\b",
    rf"{_SOURCE}{_GAP}{{0,3}}? (?:cut off|truncated)|(?:unclear|not clear) from{_GAP}{{0,3}}? {_SOURCE}",
    rf"(?:search|query|retrieval) (?:returned|found|gave|yielded) {_NONE}",
    rf"(?:not|\w++'t) (?:in|part of) (?:the|these|any){_GAP}{{0,2}}? {_SOURCE}",
    rf"(?:no|insufficient|(?:not|\w++'t)(?: have)? (?:enough|sufficient)){_QUALIFIER}{{0,2}} {_KNOWLEDGE}",
    rf"{_KNOWLEDGE}{_GAP}{{0,2}}? (?:is|are) (?:insufficient|missing|unavailable|not enough|not sufficient)",
    rf"^(?:\w++ )?{_KNOWLEDGE} (?:unavailable|not available|not found|missing){_END}",
    # Nobody could.
    rf"(?:(?:not|\w++'t) possible|impossible|no way) to{_ADVERB} {_ANSWERING}",
    rf"{_CANNOT} be{_ADVERB} (?:determined|calculated|answered|computed|found|verified)",
    # The asker is sent elsewhere.
    r"(?:please|if you|if you can|if you could|you have(?: not|n't)|you did(?: not|n't)) provide",
    r"(?:could|can) you (?:please )?(?:provide|share|upload|paste)",
    rf"i(?:'d| would) need{_GAP}{{1,6}}? to answer",
    rf"(?:you|we|i|one) would{_ADVERB} need (?:to )?(?:refer|consult|check|access|look|review|obtain|have)",
)
_REFUSAL = lazy(rf"\b(?:{'|'.join(_REFUSALS)})")
# Each refusal holds one of these, and looking for them is many times quicker.
_HINT = lazy(
    r"no(?:t\b|th|ne| )|n't|unable|lack|declin|refus|un(?:known|answ|avail)|n/a|outside|beyond|insuff"
    r"|missing|imposs"
    r"|provide|would|need|you |silent|unclear|trouble|difficulty|cut off|truncated"
)
_ONLY_A_CAVEAT = lazy(
    r"verif|confirm|guarantee|\bsure\b|\bcertain\b|internet|\bweb\b|\blive\b|real-time|advice|explicitly"
    r"|directly"
)
_QUOTATION = lazy(r'"[^"]{1,400}"')
_IN_SPITE_OF_IT = lazy(r",? (?:but|however,?|although|though|so) |[;:] ")
_CONCESSION = lazy(r"^(?:although|though|while|even though)([^,]{1,200}), ")
_ADVICE = lazy(
    r"^(?:please|to|if|once|review|check|look|find|refer|consult|compare)\b"
    r"|\byou(?:'d|'ll|r)?\b(?! (?:attached|sent|gave|shared|provided|uploaded|supplied))"
    r"|\b(?<!not )(?:typically|generally|in general)\b"
)
_GUESS = lazy(
    r"\b(?:probably|likely|guess|i(?:'d| would)? (?:estimate|expect|think)|my estimate"
    r"|(?:will|would|should) be)\b"
)
_EXAMPLE = lazy(r"hypothetical|illustrat|fictional|placeholder|let's (?:say|assume)|for example, if|suppose")


@lru_cache(maxsize=256)
def declines(sentence: str) -> bool:
    """Words that the answer only quotes do not count."""
    return bool(_HINT.search(sentence) and _REFUSAL.search(_QUOTATION.sub("", sentence) or sentence))


def is_caveat(refusal: str) -> bool:
    """It says only that the answer is unchecked or was worked out, and need not mean that there is none."""
    return _ONLY_A_CAVEAT.search(refusal) is not None


def declining_part(refusal: str) -> str:
    return " ".join(filter(declines, _parts(refusal)))


def _parts(sentence: str) -> list[str]:
    return _IN_SPITE_OF_IT.split(_CONCESSION.sub(r"\1; ", sentence))


def asserted_beside(refusals: list[str], sentences: list[str]) -> list[str]:
    """Of "I can't be sure, but it was 5", that is "it was 5". Advice and made-up examples assert nothing."""
    declining = set(refusals)
    asserted = []
    for sentence in sentences:
        if _EXAMPLE.search(sentence):
            break
        parts = _parts(sentence) if sentence in declining else [sentence]
        asserted += [part for part in parts if not (_ADVICE.search(part) or declines(part))]
    return asserted


def guess_in(asserted: list[str], question: Question) -> str | None:
    """The sentence that puts a figure on the question after all. One about something related does not."""
    for sentence in asserted:
        if any(
            each.unit != "year" and not each.spelled and not question.gives(each)
            for each in quantities_in(sentence)
        ):
            in_period = question.years <= {year for _, year in years_in(sentence)}
            if _GUESS.search(sentence) or (in_period and share(question.subject, terms_of(sentence)) >= 0.8):
                return sentence
    return None
