"""Regular expressions that cost nothing until they are needed, and little on a text that cannot match.

The rules hold about two hundred patterns. One answer needs few of them, and most searches find nothing.
Every repeat in them is bounded or possessive, so no answer can make a search slow.
"""

import re
from collections.abc import Callable
from functools import lru_cache
from string import ascii_lowercase
from typing import Any, cast

_ONLY_LETTERS = bytes(code if chr(code) in ascii_lowercase else ord(" ") for code in range(256))


@lru_cache(maxsize=256)  # Many patterns are tried on the same sentence.
def _letter_runs(text: str) -> frozenset[bytes]:
    return frozenset(text.encode("ascii", "replace").translate(_ONLY_LETTERS).split())


class Cues:
    """Words and fragments of which every match of a pattern holds at least one.

    A word is a whole run of the letters a to z, so "10-k" holds the word "k". A fragment may stand anywhere.
    Looking for cues is several times quicker than a search that tries each position of a sentence.
    """

    def __init__(self, words: str = "", *, fragments: tuple[str, ...] = ()) -> None:
        self._words = frozenset(words.encode().split())
        self._fragments = fragments

    def occur_in(self, text: str) -> bool:
        if self._words and not self._words.isdisjoint(_letter_runs(text)):
            return True
        for fragment in self._fragments:  # noqa: SIM110  # `any` takes twice as long.
            if fragment in text:
                return True
        return False


class _LazyPattern:
    def __init__(self, pattern: str, flags: int) -> None:
        self.pattern, self._flags = pattern, flags

    def __getattr__(self, name: str) -> Any:
        """Keeps the compiled pattern's method, so that later calls go straight to it."""
        setattr(self, name, method := getattr(re.compile(self.pattern, self._flags), name))
        return method


class _CuedPattern(_LazyPattern):
    def __init__(self, pattern: str, flags: int, cues: Cues) -> None:
        super().__init__(pattern, flags)
        self.may_match, self._plain = cues.occur_in, lazy(pattern, flags)

    def search(self, text: str, *span: int) -> re.Match[str] | None:
        return self._plain.search(text, *span) if self.may_match(text) else None

    def findall(self, text: str) -> list[Any]:
        return self._plain.findall(text) if self.may_match(text) else []

    def sub(self, replacement: str | Callable[[re.Match[str]], str], text: str) -> str:
        return self._plain.sub(replacement, text) if self.may_match(text) else text


def lazy(pattern: str, flags: int = 0, *, cues: Cues | None = None) -> re.Pattern[str]:
    """Like `re.compile`, but compiled on first use. A text that has none of the `cues` is not searched."""
    return cast(
        "re.Pattern[str]", _CuedPattern(pattern, flags, cues) if cues else _LazyPattern(pattern, flags)
    )


def any_of(phrases: str) -> re.Pattern[str]:
    """Finds one of these lower-case words or phrases, which are parted by "|", as whole words."""
    first_words = " ".join(phrase.split()[0] for phrase in phrases.split("|"))
    return lazy(rf"\b(?:{phrases})\b", cues=Cues(first_words))
