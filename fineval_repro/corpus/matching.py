"""Comparing text across extractors, which disagree on spaces, hyphens, ligatures and punctuation."""

import re
import unicodedata

_NOT_LETTER_OR_DIGIT = re.compile(r"[\W_]+")


def skeleton(text: str) -> str:
    """Only the letters and digits, in one case."""
    return _NOT_LETTER_OR_DIGIT.sub("", unicodedata.normalize("NFKC", text).casefold())
