"""Freeing what can be made again. Calls, grades, documents and stages' results are never touched."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from fineval_repro.files import is_abandoned, scratch_path
from fineval_repro.store import Store
from fineval_repro.store.uses import Uses

_KINDS = {"indexes": "old indexes", "servers": "old states of servers"}
# Its entries are a line each, and spare reading every document again.
_KEPT = "extraction"


def free(store: Store, other_folders: Iterable[Path] = ()) -> Counter[str]:
    """The bytes freed, by kind. Partial files are also looked for in the other folders."""
    freed = Counter({"partial files": sum(map(_remove, _partials([store.root, *other_folders])))})
    in_use = {
        store.root / use.folder
        for project in store.root.glob("projects/*")
        for use in Uses(store, project.name).current().values()
    }
    for cache in sorted(store.root.glob("cache/*")):
        for path in sorted(cache.glob("[!.]*")) if cache.is_dir() else [cache]:
            if cache.name != _KEPT and path not in in_use:
                freed[_KINDS.get(cache.name, "caches")] += _remove(path)
    return +freed


def _partials(folders: Iterable[Path]) -> Iterator[Path]:
    for top in folders:
        for parent, inner, files in os.walk(top):
            yield from filter(
                is_abandoned, (Path(parent, n) for n in (*inner, *files) if n.startswith(".partial-"))
            )


def _remove(path: Path) -> int:
    inside = (Path(parent, name) for parent, _, names in os.walk(path) for name in names)
    size = sum(each.lstat().st_size for each in (inside if path.is_dir() else [path]))
    # Renamed first, so that nobody takes half an index for a whole one.
    with scratch_path(path.parent) as doomed:
        path.rename(doomed)
    return size
