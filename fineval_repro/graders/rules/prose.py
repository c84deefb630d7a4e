"""Text as the rules read it: plain, lower-case sentences, with numbers in one spelling, and their periods.

Every repeat in this package's patterns is bounded or possessive, so no answer can make a search slow.
"""

import re
from contextlib import suppress

from fineval_repro.dates import parse_date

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


_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
_DAY = r"\d{1,2}(?:st|nd|rd|th)?\b"
_YEAR = r"(?:19|20)\d\d"
DATE = re.compile(
    rf"\b(?:(?:{_MONTH} {_DAY}(?![.,]?\d{{1,3}}\b|%)|{_DAY}[ -](?:of )?{_MONTH})(?:,?[ -]?{_YEAR})?"
    rf"|{_YEAR}-\d\d-\d\d|\d{{1,2}}/\d{{1,2}}/{_YEAR})\b"
)
_NAMED_YEAR = re.compile(rf"(?<![\d.$]){_YEAR}(?![\d%]|[.,]\d)|fy ?'?\d\d(?!\d)")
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


_TYPOGRAPHY = {"‘": "'", "’": "'", "“": '"', "”": '"', "−": "-", "‑": "-", "–": "-", "—": " -- ", "≈": "="}
_MARKUP = {"\\approx": "=", "\\times": "*", "\\cdot": "*", "\\div": "/", "\\%": "%", "\\$": "$", "{,}": ","}
_FULL_WIDTH = {0xFEE0 + code: code for code in range(ord("!"), ord("~") + 1)}
_PLAIN = _TYPOGRAPHY | _MARKUP | {"}{": " / ", "×": " x ", "&nbsp;": " ", "<br>": " "}
_THINKING = re.compile(r"\A\s*+<think(?:ing)?>.*?</think(?:ing)?>(?=\s*+\S)", re.DOTALL)
_ITALICS = re.compile(r"\*(?<![\w)%*]\*)([^\s*][^*\n]{0,80}+)(?<! )\*(?![\w(])")
_NOT_PLAIN = re.compile(
    "|".join(map(re.escape, _PLAIN)) + r"|\*\*|`|[{}\u200b\ufeff]|\\(?:[a-z]++|[\[\](),])|</?[a-z]{1,12}>"
    r"|\x1b\[[\d;]{0,20}m"
)
# A line that is only a lead-in, or only the next step of a sum, makes one sentence with its neighbour.
# The lead-in to a list of labelled values does not, since it belongs to all of them alike.
_CONTINUED = re.compile(r"\n(?:(?<=:\n)(?![^\n:]{1,40}: .{1,40}\n[^\n:]{1,40}: )|(?==))")
_SENTENCE_END = re.compile(
    r"""\n|[ ](?:(?<=[.!?][ ])|(?<=[.!?][")][ ]))(?=[A-Z"(\[$]|\d++[A-Z])
    (?<!\b[A-Z]\.[ ])(?<!\b(?:vs|Mr|Ms|Dr|Co)\.[ ])(?<!\b(?:Inc|Ltd|Adj|Mrs)\.[ ])(?<!pprox\.[ ])""",
    re.VERBOSE,
)
_BULLET = re.compile(r"^(?:[*•#>]++ ?|- |-(?=[A-Za-z])|\d{1,2}[.)] (?=\S))", re.MULTILINE)

# What opens the sentence in which an answer sums up.
CONCLUSION = re.compile(
    r"(?:therefore|thus|hence|so|overall|in (?:summary|conclusion|short)|to (?:summarize|conclude)"
    r"|consequently|finally|rounded|rounding|(?:the |final |correct )*+answer|correction|actually"
    r"|(?:based on|given|among|from) (?:this|these|the above)"
    r"|this (?:gives|means|indicates|suggests))\b"
)


def sentences_of(text: str) -> list[str]:
    """A model's thinking aloud before its answer is left out."""
    plain = _THINKING.sub("", text if text.isascii() else text.translate(_FULL_WIDTH))
    plain = _NOT_PLAIN.sub(lambda found: _PLAIN.get(found[0], ""), plain)
    plain = with_plain_separators(_ITALICS.sub(r"\1", plain) if "*" in plain else plain)
    lines = "\n".join([" ".join(words) for line in plain.splitlines() if (words := line.split())])
    if lines.count("\n-") > 1:  # Then a leading hyphen is a bullet even before a digit.
        lines = lines.replace("\n-", "\n- ").replace("\n-  ", "\n- ")
    joined = _CONTINUED.sub(" ", _BULLET.sub("", lines))
    return [sentence.lower() for sentence in _SENTENCE_END.split(joined) if sentence]


def folded(text: str) -> str:
    """For finding a phrase whatever its case, spacing and style of quotation marks."""
    for typographic, plain in _TYPOGRAPHY.items():
        text = text.replace(typographic, plain)
    return " ".join(text.casefold().split())
