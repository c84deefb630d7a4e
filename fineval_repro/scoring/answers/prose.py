"""Text as the rules read it: plain, lower-case sentences.

Every repeat in this package's patterns is bounded or possessive, so no answer can make a search slow.
"""

import re

from fineval_repro.scoring.answers.numerals import with_plain_separators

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
