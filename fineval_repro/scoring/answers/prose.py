"""Text as the rules read it: plain, lower-case sentences.

Every repeat in this package's patterns is bounded or possessive, so no answer can make a search slow.
"""

import re

_TYPOGRAPHY = {"‘": "'", "’": "'", "“": '"', "”": '"', "−": "-", "‑": "-", "–": "-", "—": " -- ", "≈": "="}
_MARKUP = {"\\approx": "=", "\\times": "*", "\\cdot": "*", "\\div": "/", "\\%": "%", "\\$": "$", "{,}": ","}
_PLAIN = _TYPOGRAPHY | _MARKUP | {"}{": " / ", "％": "%", "×": " x "}
_NOT_PLAIN = re.compile(
    "|".join(map(re.escape, _PLAIN)) + r"|\*\*|`|[{}\u200b\ufeff]|\\(?:[a-z]++|[\[\](),])"
)
# A line that is only a lead-in, or only the next step of a sum, makes one sentence with its neighbour.
_CONTINUED = re.compile(r"\n(?:(?<=:\n)|(?==))")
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
    plain = _NOT_PLAIN.sub(lambda found: _PLAIN.get(found[0], ""), text)
    lines = "\n".join(" ".join(words) for line in plain.splitlines() if (words := line.split()))
    if lines.count("\n-") > 1:  # Then a leading hyphen is a bullet even before a digit.
        lines = lines.replace("\n-", "\n- ").replace("\n-  ", "\n- ")
    joined = _CONTINUED.sub(" ", _BULLET.sub("", lines))
    return [sentence.lower() for sentence in _SENTENCE_END.split(joined) if sentence]


def folded(text: str) -> str:
    """For finding a phrase whatever its case, spacing and style of quotation marks."""
    for typographic, plain in _TYPOGRAPHY.items():
        text = text.replace(typographic, plain)
    return " ".join(text.casefold().split())
