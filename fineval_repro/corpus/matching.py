"""Comparing text across extractors, which disagree on spaces, hyphens, ligatures and punctuation."""

import re
import unicodedata

_NOT_LETTER_OR_DIGIT = re.compile(r"[\W_]+")
_ASCII_SIGNS = bytes(code for code in range(128) if not chr(code).isalnum())


def skeleton(text: str) -> str:
    """Only the letters and digits, in one case."""
    folded = unicodedata.normalize("NFKC", text).casefold().encode(errors="ignore")
    # Deleting bytes is far quicker, and leaves the pattern little to do.
    return _NOT_LETTER_OR_DIGIT.sub("", folded.translate(None, _ASCII_SIGNS).decode())
