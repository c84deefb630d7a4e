"""Numbers in other spellings than plain English digits: other separators, words and fractions."""

import re
import unicodedata

from fineval_repro.graders.rules.patterns import lazy
from fineval_repro.graders.rules.units import SCALE, SCALES

_UNIT_FOLLOWS = rf"(?=\s?(?:%|€|(?:{SCALE}|per ?cent|euros?|eur|usd|chf|bn|mn|m|x)\b))"
_THREE = r"\d{3}(?!\d)"
_FRACTION = r"(?:[.,]\d{1,2}(?!\d))?"
# A plain space or a lone comma may only part the numbers of a list, so those need a sign that this is one.
_OTHER_SEPARATORS = lazy(
    rf"""(?=\d)(?<![\w.,])(?:
        \d{{1,3}}(?:['\u00a0\u2009\u202f]{_THREE}){{1,6}}{_FRACTION}
      | \d{{1,3}}(?:\.{_THREE}){{1,6}},\d{{1,2}}(?!\d)
      | \d{{1,3}}(?:\.{_THREE}){{2,6}}
      | (?<!\d[ ])\d{{1,3}}(?:[ ]{_THREE}){{1,6}}{_FRACTION}{_UNIT_FOLLOWS}
      | \d{{1,6}},\d{{1,2}}{_UNIT_FOLLOWS}
      | (?:^|(?<=[€$£])|(?<=was[ ])|(?<=is[ ]))\d{{1,3}},\d{{1,2}}(?=\.?$|\.[ ])
    )""",
    re.VERBOSE,
)
_MAY_HAVE_THEM = lazy(r"\d(?:['\s]\d|,\d\d?(?!\d)|\.\d{3}\.)")

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_VALUES = (
    {word: number for number, word in enumerate(_SMALL.split())}
    | {word: 10 * number for number, word in enumerate(_TENS.split(), 2)}
    | {"nil": 0}
)

NUMBER_WORD = "|".join(_VALUES)
ONE_TO_NINE = "|".join(_SMALL.split()[1:10])
_BELOW_100 = rf"(?:(?:{_TENS.replace(' ', '|')})[ -](?:{ONE_TO_NINE})|{NUMBER_WORD})\b"
_BELOW_1000 = rf"{_BELOW_100}(?: hundred(?: (?:and )?{_BELOW_100})?)?"
IN_WORDS = (
    rf"{_BELOW_1000}(?: (?:{SCALE}) {_BELOW_1000}){{0,3}}"
    rf"(?: point(?: (?:zero|{ONE_TO_NINE})\b){{1,6}})?"
)


def with_plain_separators(text: str) -> str:
    """Rewrites 4 210, 4'210, 4.210,0 and 12,5 % in the English way."""
    return _OTHER_SEPARATORS.sub(_rewritten, text) if _MAY_HAVE_THEM.search(text) else text


def _rewritten(found: re.Match[str]) -> str:
    whole, *fraction = re.split(r"[.,](?=\d{1,2}$)", found[0])
    return ".".join([re.sub(r"\D", ",", whole), *fraction])


def digits_of(words: str, scale: float | None) -> str:
    """Of a match of IN_WORDS. Before the scale "million", "four billion two hundred" is 4200."""
    whole, _, decimals = words.partition(" point ")
    fraction = "".join(str(_VALUES[word]) for word in decimals.split())
    total = group = 0
    for word in re.split("[ -]", whole):
        if word in SCALES:
            size = SCALES[word] / scale if scale and SCALES[word] > scale else SCALES[word]
            total, group = total + group * int(size), 0
        else:
            group = group * 100 if word == "hundred" else group + _VALUES.get(word, 0)
    return f"{total + group}.{fraction}".rstrip(".")


_PARTS = {
    "half": 2, "third": 3, "quarter": 4, "fourth": 4, "fifth": 5, "sixth": 6, "eighth": 8, "tenth": 10,
    "sixteenth": 16, "twentieth": 20,
}  # fmt: skip
_FRACTION_HINTS = (
    *_PARTS,
    "/",
    " out of ",
    "one in ",
    "two in ",
    "three in ",
    "nine in ",
    "a mil",
    "a bil",
    "a tri",
)
_MEASURE = rf"(?:{SCALE}|per ?cent\w{{0,3}}|points?|dollars?|years?|times)\b"
_FRACTION_IN_WORDS = lazy(
    rf"\b(?:(?P<whole>\d{{1,3}}|{_BELOW_100})[ -]and[ -])?(?:(?P<count>an?|{ONE_TO_NINE})[ -]|(?=half))"
    rf"(?P<part>{'|'.join(_PARTS)})s?\b(?:(?: of)?(?:[ -]an?| one)?[ -](?=(?P<measure>{_MEASURE})))?"
)
_FRACTION_IN_DIGITS = lazy(
    r"(?<![\w./^])(?:(?P<whole>\d{1,3})[ -]{1,2})?(?P<top>\d{1,3})/(?P<bottom>[1-9]\d{0,2})(?![\d/]|[.,]\d)"
    r"(?: of (?:an?(?= )|1(?=%)))?"
)
_ONE_IN_MANY = lazy(
    rf"\b(?<![.,])(\d\d?|{_BELOW_100}) (?:out of|(?<=[a-z] )in) (?:every )?([1-9]\d?"
    rf"|{_BELOW_100})\b(?![.,]?\d|[ -](?:year|month|quarter))"
)
_AND_A_HALF = lazy(rf"\b(?:a|one) ({_MEASURE}) and a (half|quarter)")
_USUAL_PARTS = (*_PARTS.values(), 7, 9, 25, 32, 64, 100)
_A_PERIOD = lazy(r"(?:\b(?:first|second|last|past|next|latter|back|in|for|over|after|the|and)|\d|illion) $")
_OF_SOMETHING = lazy(r" of (?!\d{4}|fy|fiscal)| (?:is|are|was|were|the|its)\b| ?[.,;)]|$")


def may_have_fractions(text: str) -> bool:
    return not text.isascii() or any(map(text.__contains__, _FRACTION_HINTS))


def with_plain_fractions(sentence: str) -> str:
    """Rewrites 5 3/8, ⅜, "half a billion" and "two thirds of" as 5.375, 0.375, 0.5 billion and 66.667%."""
    sentence = re.sub(" ?([¼-¾⅐-⅞])", lambda found: f" {unicodedata.normalize('NFKD', found[1])}", sentence)
    sentence = _AND_A_HALF.sub(r"one and a \2 \1", sentence.replace("⁄", "/").strip())
    sentence = _ONE_IN_MANY.sub(_with_share, _FRACTION_IN_WORDS.sub(_from_words, sentence))
    sentence = re.sub(rf"\ba(?= (?:{SCALE})\b)", "one", sentence)
    # In a sum, a stroke is a division.
    head, equals, result = sentence.rpartition("=")
    return head + equals + _FRACTION_IN_DIGITS.sub(_from_digits, result)


def _with_share(found: re.Match[str]) -> str:
    """The count stays, since "3 out of 5" can answer "how many" as well as "what share"."""
    return f"{found[1]} ({100 * _whole_number(found[1]) / max(_whole_number(found[2]), 1):.5g}%)"


def _whole_number(written: str) -> int:
    return int(written if written.isdigit() else digits_of(written, None))


def _from_words(found: re.Match[str]) -> str:
    value = _VALUES.get(found["count"], 1) / _PARTS[found["part"]]
    if whole := found["whole"]:
        value += _whole_number(whole)
    elif _A_PERIOD.search(found.string[max(0, found.start() - 10) : found.start()]):
        return found[0]
    if whole or found["measure"]:
        return f"{value:.5g}{' ' if found['measure'] else ''}"
    if not _OF_SOMETHING.match(found.string, found.end()):
        return found[0]
    # "Three quarters" can be a count as well.
    return (
        f"{_VALUES.get(found['count'], 1)} ({value:.0%})"
        if found[0].endswith(" quarters")
        else f"{100 * value:.5g}%"
    )


def _from_digits(found: re.Match[str]) -> str:
    """Dates and sayings such as 12/31 and 24/7 are left alone."""
    top, bottom = int(found["top"]), int(found["bottom"])
    is_alone = len(found[0]) + 2 >= len(found.string)
    if not is_alone and (top >= bottom or bottom not in _USUAL_PARTS):
        return found[0]
    return f"{int(found['whole'] or 0) + top / bottom:.6g}"
