"""Which folders of the store a project has used. `push` copies these, and `gc` spares the current ones."""

from collections.abc import Iterable
from pathlib import Path

from fineval_repro.format.base import Record
from fineval_repro.store import Store
from fineval_repro.store.log import Log


class Use(Record):
    purpose: str
    """A later use for the same purpose takes this one's place."""
    folder: str
    """From the top of the store."""
    owed: str | None = None
    """For a log of calls, which projects may share: the blob that lists the addresses of this project's."""


class Uses:
    def __init__(self, store: Store, project: str) -> None:
        self._store, self._log = store, Log(store.root / "projects" / project / "uses")
        self.all = self._log.read(Use)

    def note(self, purpose: str, folder: Path, addresses: Iterable[str] | None = None) -> None:
        owed = None if addresses is None else put_addresses(self._store, addresses)
        use = Use(purpose=purpose, folder=folder.relative_to(self._store.root).as_posix(), owed=owed)
        if use != self.current().get(purpose):
            self._log.append(use)
            self.all.append(use)

    def current(self) -> dict[str, Use]:
        return {use.purpose: use for use in self.all}

    def folders(self, purpose: str) -> list[Path]:
        """Newest first."""
        used = (use.folder for use in reversed(self.all) if use.purpose == purpose)
        return [self._store.root / folder for folder in dict.fromkeys(used)]


def put_addresses(store: Store, addresses: Iterable[str]) -> str:
    return store.put("\n".join(sorted(addresses)).encode())


def get_addresses(store: Store, blob: str) -> set[str]:
    return set(store.get(blob).decode().split())
