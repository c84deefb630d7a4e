"""The archives in a project's runs/: their order, their notes, whether they passed, and their short names.

Going back to an earlier result writes no archive, so only the tracked list can say which is the latest.
"""

import hashlib
import re
from pathlib import Path
from typing import NamedTuple

from fineval_repro.errors import InputError
from fineval_repro.files import project_root, write_file
from fineval_repro.messages import printable

LATEST, PREVIOUS = "latest", "previous"
PASSED, FAILED, UNCHECKED = "passed", "failed", "unchecked"
_LIST = ".fineval/archives"


class Entry(NamedTuple):
    """One line of the list. A project that comes back to an archive lists it again."""

    name: str
    gates: str = UNCHECKED
    note: str = ""


class Archives:
    def __init__(self, folder: Path) -> None:
        self.folder, self._list = folder, folder.resolve().parent / _LIST

    @classmethod
    def of(cls, root: Path) -> "Archives":
        return cls(root / "runs")

    def listed(self) -> list[Entry]:
        lines = self._list.read_text("utf-8-sig", "replace").splitlines() if self._list.is_file() else []
        return [Entry(*line.split(maxsplit=2)) for line in lines if line.strip()]

    def entries(self) -> list[Entry]:
        """Those that are there, oldest first. Ones that came from elsewhere are last, by their own dates."""
        present = {path.parent.name: path for path in self.folder.glob("[!.]*/PUBLIC_EXPORT.json")}
        listed = [entry for entry in self.listed() if entry.name in present]
        unlisted = present.keys() - {entry.name for entry in listed}
        return listed + [Entry(name) for name in sorted(unlisted, key=lambda name: _made_at(present[name]))]

    def arrive_at(self, name: str, gates: str) -> None:
        """Make this archive the latest. What is known of it stays, if it already is."""
        listed = self.listed()
        if not listed or listed[-1].name != name:
            known = {name, *(entry.name for entry in listed)}
            self._write([*listed, *(e for e in self.entries() if e.name not in known), Entry(name, gates)])

    def update(self, name: str, **facts: str) -> None:
        """Set `gates` or `note` on the archive's last line."""
        listed = self.listed()
        for place in [place for place, entry in enumerate(listed) if entry.name == name][-1:]:
            listed[place] = listed[place]._replace(**facts)
            self._write(listed)

    def notes(self) -> dict[str, list[str]]:
        notes: dict[str, list[str]] = {}
        for entry in self.listed():
            notes.setdefault(entry.name, []).extend(filter(None, [entry.note]))
        return notes

    def latest(self) -> Path | None:
        return next((self.folder / entry.name for entry in reversed(self.entries())), None)

    def before(self, name: str) -> Path | None:
        return next((self.folder / e.name for e in reversed(self.entries()) if e.name != name), None)

    def baseline_for(self, name: str) -> Path | None:
        """What `previous` means in a gate. It never failed, so running again cures no failure."""
        others = [entry for entry in reversed(self.entries()) if entry.name != name]
        # An archive's last line is the one that counts.
        state = {entry.name: entry.gates for entry in reversed(others)}
        chosen = (e.name for wanted in (PASSED, UNCHECKED) for e in others if state[e.name] == wanted)
        return next((self.folder / name for name in chosen), None)

    def matching(self, name: str) -> list[Path]:
        if name in (LATEST, PREVIOUS):
            found = self.latest()
            if found and name == PREVIOUS:
                found = self.before(found.name)
            return [found] if found else []
        paths = [self.folder / each for each in dict.fromkeys(entry.name for entry in self.entries())]
        return [path for path in paths if name in path.name] or [
            path for path in paths if len(name) >= _SHORTEST_DIGEST and _has_digest(path, name.lower())
        ]

    def find(self, name: str) -> Path:
        """The one archive that `latest`, `previous`, or a part of an ID or digest names."""
        found = self.matching(name)
        if len(found) == 1:
            return found[0]
        if name == PREVIOUS and self.latest():
            raise InputError(f"There is only one run in {self.folder}, so there is no `previous`.")
        notes = self.notes()
        names = [path.name for path in found] or dict.fromkeys(entry.name for entry in self.entries())
        raise InputError(
            f"{len(found)} runs in {self.folder} match {name!r}."
            if found
            else f"There is no folder or zip at {printable(name)}, and no such run in {self.folder}.",
            problems=[printable("  ".join([each, *notes.get(each, [])[-1:]])) for each in names][:-13:-1],
            hint="Name one by a part of its ID." if names else "Each `fineval-repro repro` writes one.",
        )

    def _write(self, entries: list[Entry]) -> None:
        write_file(
            self._list, "".join(" ".join(" ".join(entry).split()) + "\n" for entry in entries).encode()
        )


_SHORTEST_DIGEST = 4


def _made_at(export: Path) -> list[bytes]:
    return re.findall(rb'"finished_at": "([^"]*)"', export.read_bytes())


def _has_digest(archive: Path, start: str) -> bool:
    inventory = archive / "SHA256SUMS.json"
    return inventory.is_file() and hashlib.sha256(inventory.read_bytes()).hexdigest().startswith(start)


def find_archive(run: "str | Path", root: Path | None = None) -> Path:
    """The archive at a path, or else the one of that name in the project. Paths start from `root`."""
    if (path := (root or Path()) / run).exists() and str(run):
        return path
    try:
        archives = Archives.of(root or project_root())
    except InputError:
        hint = "Give an archive's path. In a project, `latest`, `previous` or a part of an ID will do."
        raise InputError(f"There is no folder or zip at {printable(str(run))}.", hint=hint) from None
    return archives.find(str(run))
