"""Which of our documents a target means. Many systems know one only by its file or its address."""

import re
from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache
from urllib.parse import parse_qsl, unquote

_LINKED_PAGE = re.compile(r"#(?:.*&)?page=([1-9]\d{0,8})\b")
_SUFFIXES = re.compile(r"(\.[A-Za-z]{2,5}){1,3}(:\d+)?$")


class DocumentNames:
    def __init__(self, ids: Mapping[str, str]) -> None:
        """`ids` leads from each name that a document is known by to our ID."""
        self._ids = ids
        self._alike: dict[str, set[str]] = defaultdict(set)
        for name, document_id in ids.items():
            self._alike[_loosely(name)].add(document_id)
        self.find = lru_cache(maxsize=4096)(self._find)

    def _find(self, name: str) -> tuple[str | None, int | None]:
        """Our ID, unless no document or more than one fits, and the page if the name links to one."""
        page = int(linked[1]) if (linked := _LINKED_PAGE.search(name)) else None
        paths = (
            name,
            unquote(re.split(r"[?#]", name)[0]),
            *(value for _, value in parse_qsl(name.partition("?")[2])),
        )
        files = [re.split(r"[/\\]", path.rstrip("/"))[-1] for path in paths]
        spellings = [name, *(each for f in files for each in (f, f.rpartition(".")[0], _SUFFIXES.sub("", f)))]
        exact = (self._ids.get(spelling) for spelling in spellings)
        alike = (self._alike.get(loose, ()) for loose in map(_loosely, spellings) if loose)
        return next(filter(None, exact), None) or next(
            (min(ids) for ids in alike if len(ids) == 1), None
        ), page


def _loosely(name: str) -> str:
    """Uploads and file systems change letter case, spaces and punctuation."""
    return " ".join(re.findall(r"[^\W_]+", name.casefold()))
