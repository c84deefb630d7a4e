"""Numbers that are not written as 4,210.5: with other separators, or in words."""

import re

SCALES = {"thousand": 1e3, "million": 1e6, "billion": 1e9, "trillion": 1e12, "lakh": 1e5, "crore": 1e7}
_SCALE = "|".join(SCALES)

_UNIT_FOLLOWS = rf"(?=\s?(?:%|€|(?:{_SCALE}|per ?cent|euros?|eur|usd|chf|bn|mn|m|x)\b))"
_THREE = r"\d{3}(?!\d)"
_FRACTION = r"(?:[.,]\d{1,2}(?!\d))?"
# A plain space or a lone comma may only part the numbers of a list, so those need a sign that this is one.
_OTHER_SEPARATORS = re.compile(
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
_MAY_HAVE_THEM = re.compile(r"\d(?:['\s]\d|,\d\d?(?!\d)|\.\d{3}\.)")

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
_PARTS = {"a half": "5", "a quarter": "25", "three quarters": "75"}

NUMBER_WORD = "|".join(_VALUES)
ONE_TO_NINE = "|".join(_SMALL.split()[1:10])
_BELOW_100 = rf"(?:(?:{_TENS.replace(' ', '|')})[ -](?:{ONE_TO_NINE})|{NUMBER_WORD})\b"
_BELOW_1000 = rf"{_BELOW_100}(?: hundred(?: (?:and )?{_BELOW_100})?)?"
IN_WORDS = (
    rf"{_BELOW_1000}(?: (?:{_SCALE}) {_BELOW_1000}){{0,3}}"
    rf"(?: point(?: (?:zero|{ONE_TO_NINE})\b){{1,6}}| and (?:{'|'.join(_PARTS)}))?"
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
    if (part := whole.rpartition(" and "))[2] in _PARTS:
        whole, fraction = part[0], _PARTS[part[2]]
    total = group = 0
    for word in re.split("[ -]", whole):
        if word in SCALES:
            size = SCALES[word] / scale if scale and SCALES[word] > scale else SCALES[word]
            total, group = total + group * int(size), 0
        else:
            group = group * 100 if word == "hundred" else group + _VALUES.get(word, 0)
    return f"{total + group}.{fraction}".rstrip(".")
