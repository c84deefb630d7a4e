"""The rules hold about two hundred regular expressions, and one answer needs few of them.

Every repeat in them is bounded or possessive, so no answer can make a search slow.
"""

import re
from typing import Any, cast


class _LazyPattern:
    def __init__(self, pattern: str, flags: int) -> None:
        self.pattern, self._flags = pattern, flags

    def __getattr__(self, name: str) -> Any:
        """Keeps the compiled pattern's method, so that later calls go straight to it."""
        setattr(self, name, method := getattr(re.compile(self.pattern, self._flags), name))
        return method


def lazy(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """Like `re.compile`, but compiled on first use."""
    return cast("re.Pattern[str]", _LazyPattern(pattern, flags))
