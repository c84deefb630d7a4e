"""What a function used, recorded with its calls as a compiler records the headers of a source file.

A dependency is named `kind:subject` and has a state. Stored calls serve while every state is as it was.
"""

import os
import re
import sys
from collections.abc import Collection, Iterable
from functools import cache, cached_property
from importlib import metadata
from importlib.machinery import PathFinder
from pathlib import Path
from urllib.parse import quote, unquote_to_bytes

from fineval_repro.cleaning import is_secret
from fineval_repro.format.base import Record
from fineval_repro.format.hashing import keyed_hash, sha256, sha256_file
from fineval_repro.store.calls import Generation
from fineval_repro.store.log import Log
from fineval_repro.targets.base import Context
from fineval_repro.targets.worker import LIBRARIES, signature

MISSING = "missing"
# They describe the terminal or the CI job, and libraries read them in passing.
_OF_THE_SESSION = re.compile(
    r"_|PATH|HOME|USER|LOGNAME|SHELL|SHLVL|(OLD)?PWD|LANG(UAGE)?|TMPDIR|TE?MP|COLUMNS|LINES|DISPLAY|HOSTNAME|CI"
    r"|(TERM|COLORTERM|TMUX|PYTHON|VIRTUAL_ENV).*|(LC|SSH|XDG|CONDA|VSCODE|GITHUB|RUNNER|DVC|FINEVAL|PYTEST)_.*"
)
_IN_WORDS = {
    "variable": "the variable {}",
    "library": "the library {}",
    "mentioned": "a variable that {} names",
    "corpus": "the corpus",
    "folder": "what {}/ holds",
}
_OF_A_PATH = ("file", "named", "entry", "folder", "mentioned")


def counts_as_system(variable: str, secrets: Collection[str], *, is_read_by_user: bool) -> bool:
    return variable not in secrets and (is_read_by_user or not _OF_THE_SESSION.fullmatch(variable))


def libraries_behind(module: str) -> list[str]:
    return _libraries().get(module, [])


@cache
def _libraries() -> dict[str, list[str]]:
    """By top-level module. From RECORD files, since the standard function for it takes a second."""
    found: dict[str, list[str]] = {}
    for library in metadata.distributions():
        listed = library.read_text("RECORD") or library.read_text("top_level.txt") or ""
        for module in set(re.findall(r"^\w+", listed, re.MULTILINE)) - {"__pycache__"}:
            found.setdefault(module, []).append(library.name)
    return found


class _OwnWrite(Record):
    """A function changed a file that it also reads. It goes on counting as others had left it."""

    subject: str
    before: str
    after: str | None
    """Null while the function is at work."""


class Dependencies:
    """Names dependencies and finds their states, for one system of one project."""

    def __init__(self, context: Context, system: str, secrets: Collection[str]) -> None:
        self._context, self._key, self._secrets = context, system.encode(), secrets
        self._states_now = cache(self.states)

    def subject(self, path: str) -> str:
        """Relative to the project, so that it holds in a clone.

        Outside the repository we cannot tell whether the code found it from the project or from the top of
        the disk, so both are kept.
        """
        relative = quote(os.fsencode(os.path.relpath(path, self._context.root)))
        return relative if Path(path).is_relative_to(self._top) else f"{relative}|{quote(os.fsencode(path))}"

    def states(self, name: str) -> list[str]:
        """The present state, at each place that the name can mean. The last is where it was first seen."""
        kind, _, subject = name.partition(":")
        if kind in _OF_A_PATH:
            states = [self._state_at(kind, path) for path in self._paths(subject)]
            return [self.before_own_writes(subject, each) for each in states] if kind == "file" else states
        if kind == "variable":
            value = os.environ.get(subject)  # Another key is not another system.
            return [self._hidden(None if is_secret(subject, value or "") else value)]
        if kind == "module":
            return ["installed" if PathFinder.find_spec(subject, list(LIBRARIES)) else MISSING]
        if kind == "library":
            return [_library_version(subject)]
        return [self._context.corpus.identity if kind == "corpus" else f"3.{sys.version_info.minor}"]

    def first_change(self, generation: Generation) -> str | None:
        """In words, the first of the generation's dependencies that is no longer as it was."""
        for name, state in generation.uses.items():
            kind, _, subject = name.partition(":")
            is_own = kind != "file" and subject in generation.wrote
            is_read = kind == "named" and f"file:{subject}" in generation.uses
            if not (is_own or is_read) and not self._holds(name, state, generation.wrote):
                return _in_words(name)
        return None

    def note_own_write(self, subject: str, before: str) -> None:
        self._add_write(_OwnWrite(subject=subject, before=before, after=None))

    def finish_own_writes(self) -> None:
        """From now on a change is someone else's. This also finishes those of a run that was killed."""
        writes = [
            _OwnWrite(subject=subject, before=before, after=state or MISSING)
            for (subject, after), before in self._own_writes.items()
            for path in self._paths(subject)[-1:]
            if after is None
            for state in (self._state_at("file", path), signature(str(path)))
        ]
        self._add_write(*writes)

    @cached_property
    def _write_log(self) -> Log:
        return Log(self._context.store.place("projects", self._context.project, "own-writes"))

    def _add_write(self, *writes: _OwnWrite) -> None:
        if writes:
            self._write_log.append(*writes)
            _index(writes, self._own_writes)

    @cached_property
    def _own_writes(self) -> dict[tuple[str, str | None], str]:
        return _index(self._write_log.read(_OwnWrite), {})

    def before_own_writes(self, subject: str, state: str) -> str:
        known = self._own_writes
        return state if state == MISSING else known.get((subject, None)) or known.get((subject, state), state)

    def read_by(self, generation: Generation) -> dict[str, str]:
        """The state of all that it read, by name in words. What it only looked for or listed is left out."""
        kinds = ("file:", "named:", "variable:", "mentioned:", "library:")
        return {
            _in_words(name): state
            for name, state in sorted(generation.uses.items(), reverse=True)
            if name.startswith(kinds) and name.partition(":")[2] not in generation.wrote
        }

    def agree(self, name: str, one: str, other: str, wrote: Collection[str]) -> bool:
        """Whether two states are the same, apart from what the function wrote itself."""
        kind, _, subject = name.partition(":")
        if one == other or kind != "folder" or MISSING in (one, other):
            return one == other
        folder = self._paths(subject)[-1]
        differing = set(one.split("/")) ^ set(other.split("/"))
        return all(self.subject(str(folder / _unquoted(entry))) in wrote for entry in differing - {""})

    def _holds(self, name: str, state: str, wrote: Collection[str]) -> bool:
        found = [each for each in self._states_now(name) if each != MISSING]
        if found or state == MISSING:
            return all(self.agree(name, state, each, wrote) for each in found)
        # It is gone, as is whatever lay in a temporary folder of the function's own.
        kind, _, subject = name.partition(":")
        parents = self._paths(subject)[-1].parents if kind in _OF_A_PATH else ()
        return any(self.subject(str(parent)) in wrote for parent in parents)

    @cached_property
    def _top(self) -> Path:
        root = self._context.root
        # `dvc exp run` works in a repository of its own, inside the real one.
        return next((folder for folder in (root, *root.parents) if (folder / ".git").exists()), root)

    def _paths(self, subject: str) -> list[Path]:
        return [Path(os.path.normpath(self._context.root / _unquoted(part))) for part in subject.split("|")]

    def _state_at(self, kind: str, path: Path) -> str:
        try:
            if kind == "folder":
                entries = (entry for entry in path.iterdir() if not self._context.is_no_part_of_system(entry))
                return "/".join(sorted(quote(os.fsencode(entry.name)) for entry in entries)) + "/"
            if not path.is_file():
                return "folder" if path.exists() else MISSING
            if kind == "mentioned":
                return self._variables_named_in(path)
            return "file" if kind == "entry" else _content(path)
        except OSError:
            return MISSING

    def _variables_named_in(self, source: Path) -> str:
        """For code that reads the whole environment at once: those that it names, or whose prefix it does."""
        words = set(re.findall(r"\w+", source.read_text(errors="replace").upper()))
        prefixes = tuple(word for word in words if word.endswith("_") and word.strip("_"))
        named = [
            (name, value)
            for name, value in sorted(os.environ.items())
            if (name.upper().partition("__")[0] in words or name.upper().startswith(prefixes))
            and counts_as_system(name, self._secrets, is_read_by_user=False)
            and not is_secret(name, value)
        ]
        return self._hidden(repr(named))

    def _hidden(self, value: str | None) -> str:
        return MISSING if value is None else keyed_hash(self._key, os.fsencode(value))


def _index(
    writes: Iterable[_OwnWrite], known: dict[tuple[str, str | None], str]
) -> dict[tuple[str, str | None], str]:
    for write in writes:
        known.pop((write.subject, None), None)
        known[write.subject, write.after] = write.before
    return known


def _content(path: Path) -> str:
    if ".env" in (path.suffix, path.name[:4]):
        lines = path.read_text(errors="replace").splitlines()
        pairs = [(name.strip(), value.strip()) for name, _, value in (line.partition("=") for line in lines)]
        return sha256(ascii([pair for pair in pairs if not is_secret(*pair)]).encode())
    # While an SQLite file is open, its newest changes lie beside it.
    changes = path.with_name(f"{path.name}-wal")
    return sha256_file(path) + (sha256_file(changes) if changes.exists() and changes.stat().st_size else "")


def _in_words(name: str) -> str:
    kind, _, subject = name.partition(":")
    words = _IN_WORDS.get(kind, "{}").format(_unquoted(subject.rpartition("|")[2]))
    return words.encode(errors="backslashreplace").decode()


def _unquoted(part: str) -> str:
    return os.fsdecode(unquote_to_bytes(part))


def _library_version(name: str) -> str:
    try:
        library = metadata.distribution(name)
    except metadata.PackageNotFoundError:
        return MISSING
    if library.read_text("direct_url.json") is None:
        return library.version
    # One that was installed from a folder or from git changes under the same version.
    modules = re.findall(r"^\w.*\.py,.*", library.read_text("RECORD") or "", re.MULTILINE)
    return f"{library.version} {sha256(''.join(sorted(modules)).encode())}"
