"""Working out what `pin` changes in a sources file. A document's facts come from it, and none is guessed."""

import html
import itertools
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from fineval_repro.corpus.fetching import Fetcher, each_outcome, files_under
from fineval_repro.corpus.media import SUFFIXES, document_media
from fineval_repro.corpus.sources import Source, file_name, public_url
from fineval_repro.dates import parse_date
from fineval_repro.errors import CheckFailedError, FinevalError, InputError
from fineval_repro.files import COPIES, write_file
from fineval_repro.format.documents import Media
from fineval_repro.format.hashing import keyed_hash, sha256, sha256_file
from fineval_repro.messages import counted, say, track
from fineval_repro.parsing import decode_text
from fineval_repro.store import Store

# Searching for the few cover facts is many times as fast as parsing the filing.
_COVER_FACT = re.compile(
    r"""dei:(DocumentType|DocumentPeriodEndDate|DocumentFiscalYearFocus|EntityRegistrantName|TradingSymbol)"""
    r"""["'][^<>]*(?<!/)>"""
)
_FACT_EDGE = re.compile(r"<(/?)ix:nonNumeric\b[^<>]*(?<!/)>", re.IGNORECASE)
_LONGEST_FACT = 5000
_HEADER_LINE = re.compile(r"^\s*([A-Z][A-Z -]+):[ \t]*(.*?)\s*$", re.MULTILINE)
_WRAPPER_TYPE = re.compile(r"\s*<DOCUMENT>\s*<TYPE>([^\r\n<]+)")
_NO_SYMBOL = ("none", "n/a", "na", "not applicable", "true", "false")


def filing_facts(data: bytes, media: Media) -> dict[str, Any]:
    """Fields of an entry in the sources file."""
    if media not in ("html", "edgar"):
        return {}
    text = decode_text(data, "it")
    cover = _cover(text)
    header = _header(text.partition("<DOCUMENT>")[0] if media == "edgar" else "")
    names = cover["EntityRegistrantName"] or header["COMPANY CONFORMED NAME"]
    # The first symbol is that of the first registrant's shares; any others are of its notes and warrants.
    ticker = [symbol for symbol in cover["TradingSymbol"][:1] if symbol.lower() not in _NO_SYMBOL]
    companies = [*ticker, *names[1:]] if ticker else names
    wrapper = [found[1].strip()] if (found := _WRAPPER_TYPE.match(text)) else []
    years = [int(year) for year in cover["DocumentFiscalYearFocus"] if re.fullmatch(r"[12]\d{3}", year)]
    candidates: dict[str, list[Any]] = {
        "company": [companies] if len(companies) > 1 else companies,
        "document_type": header["CONFORMED SUBMISSION TYPE"] + cover["DocumentType"] + wrapper,
        "period_end": _dates(header["CONFORMED PERIOD OF REPORT"] + cover["DocumentPeriodEndDate"]),
        "fiscal_year": years,
        "published_on": _dates(header["FILED AS OF DATE"]),
        "attribution": ["; ".join(names)[:200]] if names else [],
    }
    return {field: values[0] for field, values in candidates.items() if values}


def _cover(text: str) -> defaultdict[str, list[str]]:
    facts: defaultdict[str, list[str]] = defaultdict(list)
    for fact in _COVER_FACT.finditer(text):
        value = _fact_value(text[fact.end() : fact.end() + _LONGEST_FACT])
        if 0 < len(value) <= 200 and value.casefold() not in map(str.casefold, facts[fact[1]]):
            facts[fact[1]].append(value)
    return facts


def _fact_value(after: str) -> str:
    """Facts nest: a period's end often holds the fiscal year as a fact of its own."""
    depth = 1
    for edge in _FACT_EDGE.finditer(after):
        depth += -1 if edge[1] else 1
        if not depth:
            shown = html.unescape(re.sub(r"<[^<>]*>", "", re.sub(r"(?i)<br\b", " <", after[: edge.start()])))
            return " ".join(shown.split())
    return ""


def _header(header: str) -> defaultdict[str, list[str]]:
    fields: defaultdict[str, list[str]] = defaultdict(list)
    for name, value in _HEADER_LINE.findall(header):
        if value and value not in fields[name]:
            fields[name].append(value)
    return fields


def _dates(texts: list[str]) -> list[Any]:
    dates = []
    for text in texts:
        with suppress(ValueError):
            dates.append(parse_date(text))
    return dates


_OF_THE_PROJECT = ("runs", "work", "README.md")


class Place(NamedTuple):
    origin: Path | str
    """The file or the whole URL to read. It is never written down."""
    path: str | None = None
    url: str | None = None
    copy: Path | None = None
    """Where in the project a file from outside it belongs."""

    @property
    def shown(self) -> str:
        return self.url or str(self.origin)


class Places(NamedTuple):
    root: Path
    folder: Path
    """That of the sources file."""
    store: Store
    suite: Path | None = None
    """A workbook of answer keys must not pass for a document of its folder."""

    def named_by(self, argument: str) -> Iterator[Place]:
        if re.match(r"[A-Za-z][A-Za-z0-9+]+://", argument):
            yield _url_place(argument)
        elif (path := Path(os.path.normpath(Path(argument).expanduser().absolute()))).is_dir():
            yield from map(self._file_place, self._documents_in(path))
        else:
            yield self._file_place(path)

    def make_copy(self, copy: Path, data: bytes) -> None:
        # The user kept these outside the project, so `git add .` must not publish them.
        ignore = self.root / COPIES / ".gitignore"
        if not ignore.exists():
            write_file(ignore, b"# Copies that `fineval-repro pin` made of files outside the project.\n*\n")
        write_file(copy, data)

    def _documents_in(self, folder: Path) -> list[Path]:
        own = [self.root / name for name in _OF_THE_PROJECT] if folder == self.root else []
        own += [self.suite] if self.suite else []
        files = [path for path in files_under(folder) if not any(map(path.is_relative_to, own))]
        # Office keeps a lock file, named ~$ and so on, beside each document that is open.
        documents = [path for path in files if path.suffix.lower() in SUFFIXES and path.name[:2] != "~$"]
        if not documents:
            raise InputError(f"{folder}: it holds no file that ends in {', '.join(SUFFIXES)}")
        if others := sorted({path.suffix or path.name for path in set(files) - set(documents)}):
            left_out = counted(len(files) - len(documents), "file")
            say(f"note: left out {left_out} of other kinds in {folder}: {', '.join(others[:10])}")
        return documents

    def _file_place(self, path: Path) -> Place:
        for spelling in (path, Path(os.path.realpath(path))):
            if spelling.is_relative_to(self.root):
                return Place(path, self._relative(spelling))
        # The same folder always gets the same name, which tells nothing of where it is.
        alias = keyed_hash(self.store.secret(), os.fsencode(os.path.realpath(path.parent)))[:8]
        copy = self.root / COPIES / alias / path.name
        return Place(path, self._relative(copy), copy=copy)

    def _relative(self, path: Path) -> str:
        return Path(os.path.relpath(path, self.folder)).as_posix()


def _url_place(url: str) -> Place:
    if not re.match(r"(?i)https?://[^/\s]", url):
        raise InputError(f"{url.partition(':')[0]}://: only http and https URLs can be pinned")
    # The address bar shows EDGAR's viewer, which is a script with no filing in it.
    url = re.sub(r"^(https://www\.sec\.gov)/(?:ix|ixviewer/ix\.html)\?doc=(?=/)", r"\1", url)
    try:
        return Place(url, url=public_url(url))
    except ValueError as error:
        raise InputError("one of the URLs is not well formed") from error


class _Request(NamedTuple):
    place: Place
    entry: int | None
    """Its place in the list, if the sources file has it already."""


class _Seen(NamedTuple):
    sha256: str
    facts: dict[str, Any]


@dataclass
class Pins:
    changes: dict[int, dict[str, Any]] = field(default_factory=dict)
    additions: list[dict[str, Any]] = field(default_factory=list)
    unchanged: int = 0
    notes: list[str] = field(default_factory=list)
    failures: list[FinevalError] = field(default_factory=list)


class Pinning:
    def __init__(self, sources: list[Source], places: Places, fetcher: Fetcher, update: bool) -> None:
        self._sources, self._places, self._fetcher, self._update = sources, places, fetcher, update
        self._pins = Pins()
        self._id_of_hash = {source.sha256: source.document_id for source in sources}
        self._taken_ids = {source.document_id.casefold() for source in sources}

    def pin(self, arguments: list[str]) -> Pins:
        """With no arguments, the entries that the file has."""
        requests = list(self._named(arguments) if arguments else self._listed())
        outcomes = track(each_outcome(self._look, requests), "Pinning", len(requests))
        for outcome, (place, entry) in zip(outcomes, requests, strict=True):
            if isinstance(outcome, FinevalError):
                self._pins.failures.append(outcome)
            elif entry is None:
                self._add(place, outcome)
            else:
                self._change(entry, outcome)
        return self._pins

    def _named(self, arguments: list[str]) -> Iterable[_Request]:
        entries: dict[str | None, list[int | None]] = {}
        for number, source in enumerate(self._sources):
            for key in (source.path and self._key(source.path), source.url and public_url(source.url)):
                entries.setdefault(key, []).append(number)
        places: dict[str, Place] = {}
        for argument in arguments:
            try:
                for place in self._places.named_by(argument):
                    # An entry that the user wrote may point outside the project.
                    if place.copy and self._key(str(place.origin)) in entries:
                        place = Place(place.origin, str(place.origin))
                    places.setdefault(place.url or self._key(place.path or ""), place)
            except InputError as error:
                self._pins.failures.append(error)
        return (_Request(place, at) for key, place in places.items() for at in entries.get(key) or [None])

    def _key(self, path: str) -> str:
        return os.path.normpath(self._places.folder / path)

    def _listed(self) -> Iterable[_Request]:
        for number, source in enumerate(self._sources):
            file = self._places.folder / (source.path or "")
            if source.path and (file.exists() or not (source.sha256 or source.url)):
                yield _Request(Place(file, source.path), number)
            elif source.url and (self._update or not source.sha256):
                yield _Request(Place(source.url, url=public_url(source.url)), number)
            else:
                self._pins.unchanged += 1

    def _look(self, request: _Request) -> _Seen:
        place, entry = request
        pinned = None if entry is None else self._sources[entry].sha256
        if isinstance(place.origin, Path):
            found = self._fetcher.read(place.origin)
        else:
            found = self._fetcher.download(place.origin, pinned)
        digest = sha256(found.data)
        try:
            name = file_name(place.path, place.url)
            if not name.isprintable():
                raise InputError("its name holds characters that cannot be printed; rename it")
            media = document_media(found.data, name)
            facts = {} if digest == pinned else filing_facts(found.data, media)
        except InputError as error:
            raise InputError(f"{place.shown}: {error.message}") from error
        if pinned not in (None, digest) and not self._update:
            raise CheckFailedError(f"{place.shown} is pinned as {pinned}, and is now {digest}")
        is_duplicate = entry is None and digest in self._id_of_hash
        # A duplicate may be the only copy on this machine of a document that is listed elsewhere.
        if place.url or is_duplicate:
            self._fetcher.keep(found)
        if (
            place.copy
            and not is_duplicate
            and not (place.copy.is_file() and sha256_file(place.copy) == digest)
        ):
            self._places.make_copy(place.copy, found.data)
        return _Seen(digest, facts)

    def _add(self, place: Place, seen: _Seen) -> None:
        if same := self._id_of_hash.get(seen.sha256):
            self._pins.unchanged += 1
            self._pins.notes.append(f"{place.shown} has the same bytes as {same}, so it was not added.")
            return
        document_id = self._id_of_hash[seen.sha256] = self._new_id(place)
        where = {"url": place.url} if place.url else {"path": place.path}
        self._pins.additions.append(
            {"document_id": document_id, **where, "sha256": seen.sha256, **seen.facts}
        )
        if place.url and urlsplit(str(place.origin))._replace(fragment="") != urlsplit(place.url):
            self._pins.notes.append(
                f"{document_id}: its URL is written without the credentials in it."
                " On other machines, supply the file through FINEVAL_MIRROR."
            )

    def _change(self, entry: int, seen: _Seen) -> None:
        source = self._sources[entry]
        if seen.sha256 == source.sha256:
            self._pins.unchanged += 1
            return
        stated = source.model_dump() | {"company": source.companies}
        self._pins.changes[entry] = {"sha256": seen.sha256} | {
            name: value for name, value in seen.facts.items() if not stated[name]
        }
        if source.sha256:
            self._pins.notes.append(f"{source.document_id} was {source.sha256}, and is now {seen.sha256}.")
        for name in ("period_end", "fiscal_year", "published_on"):
            if stated[name] and seen.facts.get(name, stated[name]) != stated[name]:
                self._pins.notes.append(
                    f"{source.document_id}: {name} stays {stated[name]}; the filing says {seen.facts[name]}."
                )

    def _new_id(self, place: Place) -> str:
        """The file's name without its suffix. If that is taken, with its folder's name or a number."""
        path = PurePosixPath(place.path or unquote(urlsplit(place.url or "").path))
        stem = (path.stem if path.suffix.lower() in SUFFIXES else path.name).strip()[:120] or "document"
        in_folder = [f"{path.parent.name[:60]}-{stem}"] if path.parent.name and not place.copy else []
        names = itertools.chain([stem], in_folder, (f"{stem}-{number}" for number in itertools.count(2)))
        chosen = next(name for name in names if name.casefold() not in self._taken_ids)
        self._taken_ids.add(chosen.casefold())
        return chosen
