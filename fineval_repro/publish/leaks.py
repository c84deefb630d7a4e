"""The leak scan: a second line of defence, behind the allow-list of files and the closed records."""

import html
import json
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from fineval_repro.cores import spread
from fineval_repro.corpus.library import Corpus
from fineval_repro.errors import CheckFailedError
from fineval_repro.format.base import PrivateFile
from fineval_repro.format.calls import ANSWERS, QUESTIONS
from fineval_repro.format.keys import KEYS
from fineval_repro.format.layout import PRIVATE_FILES
from fineval_repro.store.runs import StoredRun

# Shorter values, such as the "none" that local model servers accept as a key, turn up by chance.
_SHORTEST_SECRET = 8
_BATCH_BYTES = 1 << 20
_LINES_PER_TEXT, _TEXTS_PER_BATCH = 200, 4
_PROSE: dict[str, PrivateFile[Any]] = {
    "an answer": ANSWERS,
    "a withheld question": QUESTIONS,
    "a withheld answer key": KEYS,
}

_JSON_ESCAPE = r'\\(?:u[0-9a-fA-F]{4}|["\\/bfnrt])'
_JSON_ESCAPES = re.compile(f"{_JSON_ESCAPE}(?:{_JSON_ESCAPE})*")  # A search skips ahead to a literal start.
_MARKDOWN_ESCAPE = re.compile(r"\\([!-~])")
_HASH = re.compile(r"[0-9a-f]{64}")
_SALT = re.compile(r"\b[0-9a-f]{32}\b")
_PATTERNS = {
    "an e-mail address": re.compile(r"(?<=[\w.+-])@(?:[\w-]+\.)+[A-Za-z]{2,}\b"),
    "a path on someone's machine": re.compile(
        r"(?<![\w./-])/(?:home|Users|root|tmp|var|mnt|media|opt|srv|Volumes)/[^\s<]+"
        r"|\b[A-Za-z]:\\\w[^\s<]*|file://"
    ),
}


def refuse_leaks(folder: Path, run: StoredRun, withheld: Collection[str], secrets: Mapping[str, str]) -> None:
    paths = {
        path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*")) if path.is_file()
    }
    texts = {name: _readable_text(path, secrets.values()) for name, path in paths.items()}
    problems = list(_secrets(texts, secrets))
    # What the policy publishes may hold anything but a secret, and the report may repeat it.
    published = "\n".join(texts.pop(name) for name in PRIVATE_FILES if name in texts)
    problems += [*_patterns(texts, published), *_salts(texts, run, withheld)]
    problems += _prose(texts, published, run, withheld)
    if problems:
        raise CheckFailedError(
            "The archive would have given something away, so it was not written.",
            problems=dict.fromkeys(problems),
            hint="Names, IDs, labels and attributions are public. Change the one that holds this.",
        )


def _readable_text(path: Path, secrets: Collection[str]) -> str:
    """The file's distinct strings, one a line, with escapes decoded and hashes left out."""
    if path.suffix == ".md":
        return html.unescape(_MARKDOWN_ESCAPE.sub(r"\1", path.read_text(encoding="utf-8")))
    strings: set[str] = set()
    for batch in _batches(path):
        # Rows repeat their keys and most values, so little is left to search.
        strings.update(batch.replace("\\\\", "\\u005c").replace('\\"', "\\u0022").split('"'))
    text = "\n".join(s for s in strings if s in secrets or not (len(s) == 64 and _HASH.fullmatch(s)))
    return html.unescape(_decode_json_escapes(text))


def _batches(path: Path) -> Iterator[str]:
    with path.open(encoding="utf-8", newline="\n") as file:
        while lines := file.readlines(_BATCH_BYTES):
            yield "".join(lines)


def _decode_json_escapes(text: str) -> str:
    # A line break inside a string must not end a run of words.
    return _JSON_ESCAPES.sub(lambda match: json.loads(f'"{match[0]}"').replace("\n", " "), text)


def _secrets(texts: Mapping[str, str], secrets: Mapping[str, str]) -> Iterator[str]:
    for label, secret in secrets.items():
        if len(secret) >= _SHORTEST_SECRET:
            yield from (f"{name} holds {label}" for name, text in texts.items() if secret in text)


def _patterns(texts: Mapping[str, str], published: str) -> Iterator[str]:
    for label, pattern in _PATTERNS.items():
        exempt = set(pattern.findall(published))
        for name, text in texts.items():
            yield from (
                f"{name} holds {label}: {hit!r}" for hit in pattern.findall(text) if hit not in exempt
            )


def _salts(texts: Mapping[str, str], run: StoredRun, withheld: Collection[str]) -> Iterator[str]:
    suspects = {salt: name for name, text in texts.items() for salt in _SALT.findall(text)}
    for file in (PRIVATE_FILES[path] for path in withheld if suspects and path in PRIVATE_FILES):
        for batch in _batches(run.results[file.stage].checked_path(file.name)):
            for salt in suspects.keys() & re.findall(r'"salt":"(\w+)"', batch):
                yield f"{suspects[salt]} holds a salt from {file.path}"


def _prose(texts: Mapping[str, str], published: str, run: StoredRun, withheld: Collection[str]) -> list[str]:
    places: dict[Words, str] = {}
    # Stage files come first, since the summary and the pages only repeat them.
    for name in sorted(texts, key=lambda name: "/" not in name):
        for line in texts[name].split("\n"):
            for words in runs_in(line):
                places.setdefault(words, name)
    for words in RunFinder(places).found_in(published.encode(errors="replace")):
        del places[words]
    finder = RunFinder(places)
    first_hits: dict[tuple[str, str], str] = {}

    def hits(some: list[tuple[str, Callable[[], str]]]) -> list[tuple[str, Words]]:
        found = ((origin, finder.found_in(read().encode(errors="replace"))) for origin, read in some)
        return [(origin, words) for origin, runs in found for words in sorted(runs)]

    for batch in spread(hits, list(_private_prose(run, withheld)), _TEXTS_PER_BATCH):
        for origin, words in batch:
            first_hits.setdefault((places[words], origin), b" ".join(words).decode())
    return [f"{name} holds {RUN} words from {origin}: {hit!r}" for (name, origin), hit in first_hits.items()]


def _private_prose(run: StoredRun, withheld: Collection[str]) -> Iterator[tuple[str, Callable[[], str]]]:
    """Where each text is from, and how to read it."""
    corpus = Corpus.of(run.results["normalize"])
    for document_id in corpus.documents:
        yield f"the document {document_id}", partial(corpus.text, document_id)
    for origin, file in _PROSE.items():
        lines = run.lines(file) if file.path in withheld else ()
        for start in range(0, len(lines), _LINES_PER_TEXT):
            yield origin, partial(_text_of, lines, start)


def _text_of(lines: Sequence[bytes], start: int) -> str:
    return _decode_json_escapes(b"\n".join(lines[start : start + _LINES_PER_TEXT]).decode())


RUN = 8
# Tables share rows of small numbers by chance, so most of a run must be words.
_FEWEST_ALPHABETIC = 5
# Cut a text into blocks this long, and every run of RUN words holds a whole one.
_BLOCK = RUN // 2
# Bytes from 128 are parts of UTF-8 letters.
_LOWER_CASE_WORDS = bytes(b if b >= 128 or chr(b).isalnum() else 32 for b in range(256)).lower()

Words = tuple[bytes, ...]


def runs_in(text: str) -> Iterator[Words]:
    words = text.encode(errors="replace").translate(_LOWER_CASE_WORDS).split()
    for start in range(len(words) - RUN + 1):
        run = tuple(words[start : start + RUN])
        if sum(not word.isdigit() for word in run) >= _FEWEST_ALPHABETIC:
            yield run


class RunFinder:
    def __init__(self, runs: Iterable[Words]) -> None:
        self._by_block: dict[Words, list[Words]] = defaultdict(list)
        for run in runs:
            for start in range(_BLOCK):
                self._by_block[run[start : start + _BLOCK]].append(run)

    def found_in(self, text: bytes) -> set[Words]:
        words = text.translate(_LOWER_CASE_WORDS).split()
        blocks = self._by_block.keys() & zip(*[iter(words)] * _BLOCK, strict=False)
        if not blocks:
            return set()
        spaced = b" %s " % b" ".join(words)
        return {
            run for block in blocks for run in self._by_block[block] if b" %s " % b" ".join(run) in spaced
        }
