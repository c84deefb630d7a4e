"""The `bm25` baseline: passages are cut at ingest; a question is read, ranked against them, and answered.

Scores are whole numbers, and every statistic is taken from the documents in scope.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Context
from enum import StrEnum
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from fineval_repro.baselines.index import NOTHING_FOUND, AnyOf, Passage, PassageIndex, Scope
from fineval_repro.baselines.vocabulary import CONCEPTS, INSTRUCTIONS, STATEMENTS, Concept, stems
from fineval_repro.corpus.library import PAGE_BREAK
from fineval_repro.format.calls import Answer, Citation, Query
from fineval_repro.format.documents import Document

PASSAGE_CHARACTERS = 1800
STATEMENT_CHARACTERS = 4000  # So that a statement's rows stay with its column heads.
# A word that occurs this often also gets the term `word/count`, which is how repeats earn more.
REPEATS = (2, 3, 5, 9)

_COVER_CHARACTERS = 2000
_ISSUER = re.compile(
    r"^(?!.*\d\d).{2,60}\b"
    r"(?:inc|incorporated|corp|corporation|company|co|plc|ltd|limited|bancorp|group)\.? *$",
    re.IGNORECASE | re.MULTILINE,
)
_SECTION = re.compile(r"^ *(?:item|note) +\d+[a-c]?\b\W+(?-i:[A-Z]).{3,110}$", re.IGNORECASE | re.MULTILINE)
# No heading is carried further, or the last note of a filing would head all its exhibits.
_LONGEST_SECTION = 20_000
_TITLE = re.compile(
    r"""^[ ]* (?: (?:unaudited|condensed|interim|consolidated|combined|group|u\.s\.[ ]gaap) \s+ )*
    (?: statements? \s+ of \s+ (?:consolidated \s+)? )?
    (?: (?P<income> (?:income|operations|earnings|profit[ ]or[ ]loss) (?:\s+ statements?)? )
      | (?P<balance> balance \s+ sheets? | financial \s+ (?:position|condition) )
      | (?P<cash> cash \s+ flow[ ]?s? (?:\s+ statements?)? ) )
    \b (?! [ ]* [,.;\d] | [ ]+ (?-i:[a-z]) | [ ]+ data )  # Not in a sentence or a table of contents.
    """,
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_NAMES_A_STATEMENT = re.compile("statement|sheet", re.IGNORECASE)
_FIGURE = re.compile(r"\d[,.]\d")
_FEWEST_FIGURES = 8
_TOP_OF_PAGE = 400


class Field(StrEnum):
    """What a passage is found by, besides its own words."""

    HEADING = "heading"
    ISSUER = "issuer"
    STATEMENT = "statement"

    def of(self, *words: str) -> AnyOf:
        return tuple(f"{self}/{word}" for word in words)


def passages(document: Document, text: str) -> Iterator[tuple[Passage, list[str]]]:
    on_cover = _ISSUER.findall(text[:_COVER_CHARACTERS].replace(PAGE_BREAK, "\n"))[:1]
    issuer = Field.ISSUER.of(*stems(" ".join([*document.companies, *on_cover])))
    offset, section, section_ends = 0, "", 0
    for number, page in enumerate(text.split(PAGE_BREAK), 1):
        title, statement = _statement(page)
        for start, end in _spans(page, STATEMENT_CHARACTERS if statement else PASSAGE_CHARACTERS):
            body = page[start:end]
            opened = [heading.strip() for heading in _SECTION.findall(body)]
            carried = section if offset + start < section_ends and not _SECTION.match(body) else ""
            headings = [heading for heading in (title or carried, *opened) if heading]
            if opened:
                section, section_ends = opened[-1], offset + end + _LONGEST_SECTION
            heading_terms = Field.HEADING.of(*stems(" ".join(headings)))
            passage = Passage(document.document_id, offset + start, number, number, body, *headings[:1])
            yield passage, [*_text_terms(body), *heading_terms, *issuer, *statement]
        offset += len(page) + 1


def _text_terms(text: str) -> list[str]:
    words = stems(text)
    repeated = [(word, count) for word, count in Counter(words).items() if count > 1]
    return words + [f"{word}/{step}" for word, count in repeated for step in REPEATS if count >= step]


def _statement(page: str) -> tuple[str, AnyOf]:
    """If the page is a financial statement: its title, and the term for its kind."""
    titles = _TITLE.finditer(page[:_TOP_OF_PAGE])
    title = next((title for title in titles if _NAMES_A_STATEMENT.search(title[0])), None)
    if not title or len(_FIGURE.findall(page)) < _FEWEST_FIGURES:
        return "", ()
    return " ".join(title[0].split()), Field.STATEMENT.of(str(title.lastgroup))


def _spans(page: str, longest: int) -> Iterator[tuple[int, int]]:
    """Parts of about equal length, cut at a line end or else at a space."""
    start, last = len(page) - len(page.lstrip()), len(page.rstrip())
    while start < last:
        parts = -(-(last - start) // longest)
        end = last
        if parts > 1:
            size = (last - start) // parts
            window = (start + size // 2, start + size)
            cuts = (page.rfind(mark, *window) for mark in ("\n\n", ".\n", "\n", " "))
            end = next((cut + 1 for cut in cuts if cut > 0), window[1])
        yield start, end
        start = end


# Far beyond any question, and it keeps the sum of weights within what the index adds exactly.
_MOST_WORDS = 300
_LONGEST_NAME = 4
_YEAR = re.compile(r"(?:(?<![\d$.,])|(?<=Q[1-4]))((?:19|20)\d\d)(?!\d)|\bFY ?'?(\d\d)(?!\d)", re.IGNORECASE)
_PERIOD = re.compile(r"\b(?:FY|Q[1-4]|H[12])[\dQ']*\b", re.IGNORECASE)
_QUARTER = re.compile(
    r"(?<![a-z])(?:Q[1-4]|H[12])|\b[1-4]Q|\bquarter|\b(?:three|six|nine) months", re.IGNORECASE
)
_CAPITALIZED = re.compile(r"\b\d*[A-Z]\w*")
# Kinds of document, as a question or a `document_type` names them.
_KINDS = {
    "annual": re.compile(r"\b(?:10[- ]?k|20-?f|annual.report)", re.IGNORECASE),
    "quarterly": re.compile(r"\b(?:10[- ]?q|quarterly.report|interim.report)", re.IGNORECASE),
    "current": re.compile(r"\b[68][- ]?k\b", re.IGNORECASE),
    "earnings": re.compile(
        r"\b(?:earnings.(?:call|release|transcript)|transcript|press.release)", re.IGNORECASE
    ),
}
_ASKS_FOR_FIGURE = re.compile(
    r"\bhow (?:much|many|big|large)|\bwhat (?:was|were)\b|calculate|\bUSD\b", re.IGNORECASE
)
_ASKS_FOR_EXPLANATION = re.compile(r"(?:why|how (?:do|does|is)|what drove|explain|describe)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Question:
    concepts: tuple[Concept, ...]
    pairs: tuple[tuple[str, str], ...]
    """Of words that stand next to each other."""
    capitalized: frozenset[str]
    statements: frozenset[str]
    """Those that it names."""
    years: frozenset[int]
    is_quarterly: bool
    kinds: frozenset[str]
    wants_figure: bool
    wants_explanation: bool

    @property
    def year(self) -> int | None:
        """The latest that it names, since a filing also reports the years before its own."""
        return max(self.years, default=None)

    def fit(self, document: Document, latest_year: int | None) -> int:
        """How well the document's period and type suit the question, where 100 is fully."""
        # In tenths. The next year's filing repeats a figure; the previous year's may forecast it.
        if document.year is None:
            period = 8
        elif self.year is None:
            period = 10 if document.year == latest_year else 9
        else:
            period = {0: 10, 1: 7, -1: 7}.get(document.year - self.year, 5)
        kinds = _kinds(document.document_type or "")
        if self.kinds:
            return period * (10 if kinds & self.kinds else 6)
        return period * (8 if ("annual" if self.is_quarterly else "quarterly") in kinds else 10)


def read_question(text: str) -> Question:
    topic = text
    for pattern in (_PERIOD, _YEAR, *_KINDS.values()):
        topic = pattern.sub(" ", topic)
    words = stems(topic)[:_MOST_WORDS]
    concepts, statements, position = [], set(), 0
    while position < len(words):
        names = (" ".join(words[position : position + size]) for size in range(_LONGEST_NAME, 1, -1))
        name = next((name for name in names if name in CONCEPTS or name in STATEMENTS), words[position])
        position += name.count(" ") + 1
        if name in STATEMENTS:
            statements.add(STATEMENTS[name])
        elif name not in INSTRUCTIONS:
            concepts.append(CONCEPTS.get(name) or Concept((name,)))
    pairs = (pair for pair in pairwise(words) if INSTRUCTIONS.isdisjoint(pair))
    return Question(
        concepts=tuple(dict.fromkeys(concepts)),
        pairs=tuple(dict.fromkeys(pairs)),
        capitalized=frozenset(stems(" ".join(_CAPITALIZED.findall(text)))),
        statements=frozenset(statements),
        years=frozenset(int(whole or f"20{short}") for whole, short in _YEAR.findall(text)),
        is_quarterly=bool(_QUARTER.search(text)),
        kinds=_kinds(text),
        wants_figure=bool(_ASKS_FOR_FIGURE.search(text)),
        wants_explanation=bool(_ASKS_FOR_EXPLANATION.match(text)),
    )


def _kinds(text: str) -> frozenset[str]:
    return frozenset(kind for kind, pattern in _KINDS.items() if pattern.search(text))


LONGEST_EXTRACT = 500
_SHORT_LINE = 70
_PAIR_WORTH = 10
_CELL = re.compile(r"[$€£]?\(?-?[$€£]?\d(?:[\d,.]*\d)?%?\)?%?|[$€£]?[-–—]")
_BETWEEN_CELLS = re.compile(r"\||\.{3,}")
_LOOSE_SIGN = re.compile(r"(?<=[$€£(]) +| +(?=[%)])")
_STATED_YEAR = re.compile(r"\b(?:19|20)\d\d\b")
_SCALE = re.compile(r"(?:\bin |\()(thousand|million|billion)s\b", re.IGNORECASE)
_UNSCALED = re.compile(r"%|per (?:\w+ )?share|^(?:basic|diluted)", re.IGNORECASE)
_STATED_FIGURE = re.compile(r"[$€£]\d|\d%|\d[,.]\d|(?<!\d)\d{1,3} [a-z]")
_SENTENCE_END = re.compile(r"(?<=[.?!])(?<!Inc\.)(?<!U\.S\.)\s+(?=[A-Z“\"•])|\n\n")


class Extract(NamedTuple):
    text: str
    subject: str
    """What is matched with the question: a row's label, or all of a sentence."""
    has_figure: bool


def best_extract(passages: Sequence[Passage], question: Question, rarities: Mapping[Concept, int]) -> str:
    sought = {tuple(f" {name} " for name in concept.names): rarity for concept, rarity in rarities.items()}
    pairs = set(question.pairs)

    def worth(ranked: tuple[int, tuple[Extract, list[str], str]]) -> int:
        rank, (extract, words, line) = ranked
        match = sum([rarity for names, rarity in sought.items() if any(map(line.__contains__, names))])
        match += _PAIR_WORTH * len(pairs.intersection(pairwise(words)))
        # Shorter extracts and better passages win, and a figure wins where one is asked for.
        fitting = 2 if extract.has_figure and question.wants_figure else 1
        return 10_000 * match * fitting // ((30 + len(words)) * (4 + rank))

    extracts = (
        (rank, extract)
        for rank, passage in enumerate(passages)
        for extract in _stemmed_extracts(passage.text, question.wants_explanation, question.year)
    )
    best = max(extracts, key=worth, default=None)
    return (best[1][0].text if best else passages[0].text)[:LONGEST_EXTRACT]


@lru_cache(maxsize=2048)  # Many questions lead to the same statement.
def _stemmed_extracts(
    text: str, wants_explanation: bool, year: int | None
) -> list[tuple[Extract, list[str], str]]:
    stemmed = ((extract, stems(extract.subject)) for extract in _extracts(text, wants_explanation, year))
    return [(extract, words, f" {' '.join(words)} ") for extract, words in stemmed]


def _extracts(text: str, wants_explanation: bool, year: int | None) -> Iterator[Extract]:
    prose: list[str] = []
    years: list[int] = []
    scale = ""
    for line in text.splitlines():
        label, cells = _split_row(line)
        if cells:
            if not wants_explanation:
                yield _row(label, cells, years, scale, year)
            prose.append("")
            continue
        if "$" not in line and not line.rstrip().endswith("."):  # Perhaps the head of a table.
            years += map(int, _STATED_YEAR.findall(line))
        if stated := _SCALE.search(line):
            scale = stated[1].lower()
        prose.append(line)
    for part in _SENTENCE_END.split("\n".join(prose)):
        sentence = " ".join(part.split())
        if "." in sentence:  # Neither a heading nor someone's question.
            yield Extract(sentence, sentence, bool(_STATED_FIGURE.search(sentence)))


def _split_row(line: str) -> tuple[str, list[str]]:
    """A table row's label and figures. Prose and column heads have no figures."""
    words = _LOOSE_SIGN.sub("", _BETWEEN_CELLS.sub(" ", line)).split()
    start = len(words)
    while start and _CELL.fullmatch(words[start - 1]):
        start -= 1
    cells = words[start:]
    is_row = start and (len(cells) > 1 or len(line) < _SHORT_LINE) and not _STATED_YEAR.search(words[-1])
    return " ".join(words[:start]), cells if is_row else []


def _row(label: str, cells: list[str], years: list[int], scale: str, asked_year: int | None) -> Extract:
    """Only the asked year's figure, or else the latest, where the columns are plainly years."""
    if _UNSCALED.search(f"{label} {cells[0]}"):
        scale = ""
    columns = dict(zip(years[-len(cells) :], cells, strict=False))
    year = asked_year or max(columns, default=0)
    if len(columns) == len(cells) and year in columns:
        text = f"{label}, {year}: {columns[year]} {scale}".rstrip()
    else:
        text = f"{label}: {' | '.join(cells)}" + (f" (in {scale}s)" if scale else "")
    return Extract(text, label, has_figure=True)


# What a match earns, as a multiple of its rarity.
IN_TEXT = 10
FOR_REPEATS = (4, 2, 2, 2)  # These steps follow BM25's curve for k1 = 1.2.
IN_HEADING = 10
AS_PAIR = 3
AS_ISSUER = 20
IN_ITS_STATEMENT = 15


class Bm25:
    def __init__(self, index: PassageIndex) -> None:
        self._index = index

    def search(self, query: Query, top_k: int) -> tuple[Citation, ...]:
        passages, _, _ = self._find(query, top_k)
        return tuple(passage.cite() for passage in passages)

    def answer(self, query: Query, top_k: int) -> Answer:
        passages, question, topics = self._find(query, top_k)
        if not passages:
            return NOTHING_FOUND
        return Answer(
            text=best_extract(passages, question, topics),
            citations=tuple(passage.cite() for passage in passages),
        )

    def _find(self, query: Query, top_k: int) -> tuple[list[Passage], Question, dict[Concept, int]]:
        scope, question = self._index.scope(query), read_question(query.search_text)
        if query.history and (years := read_question(query.question).years):  # As in "And in 2022?".
            question = replace(question, years=years)
        # An issuer's name says whose documents to read. As a mere word it would lead to cover pages.
        issuers = {word for word in question.capitalized if self._index.count(scope, Field.ISSUER.of(word))}
        asked = [concept for concept in question.concepts if issuers.isdisjoint(concept.names)]
        present = [concept for concept in asked if concept.parts or self._index.count(scope, concept.names)]
        if 3 * len(present) <= len(asked):  # The documents lack most of what it is about.
            return [], question, {}
        topics = {c: self._rarity(scope, c.names) for concept in present for c in (concept, *concept.parts)}
        weights = self._weights(scope, question, topics, issuers)
        return self._best(scope, question, weights, top_k), question, topics

    def _weights(
        self, scope: Scope, question: Question, topics: dict[Concept, int], issuers: set[str]
    ) -> Counter[AnyOf]:
        weights: Counter[AnyOf] = Counter()

        def reward(terms: AnyOf, times: int) -> None:
            weights[terms] += times * self._rarity(scope, terms)

        for concept, rarity in topics.items():
            weights[concept.names] += IN_TEXT * rarity
            weights[Field.HEADING.of(*concept.words)] += IN_HEADING * rarity
            for count, step in zip(REPEATS, FOR_REPEATS, strict=True):
                weights[tuple(f"{word}/{count}" for word in concept.words)] += step * rarity
            if concept.statement and not question.statements:
                reward(Field.STATEMENT.of(concept.statement), IN_ITS_STATEMENT)
        for statement in question.statements:  # To name one counts as much as all the other words.
            weights[Field.STATEMENT.of(statement)] += IN_TEXT * sum(topics.values())
        for pair in question.pairs:
            if issuers.isdisjoint(pair):
                reward((" ".join(pair),), AS_PAIR)
        for year in question.years:
            reward((str(year),), IN_TEXT)
        for word in issuers:
            reward(Field.ISSUER.of(word), AS_ISSUER)
        return weights

    def _best(self, scope: Scope, question: Question, weights: Counter[AnyOf], top_k: int) -> list[Passage]:
        latest_year = max((document.year for document in scope.documents if document.year), default=None)
        by_fit: defaultdict[int, list[Document]] = defaultdict(list)
        for document in scope.documents:
            by_fit[question.fit(document, latest_year)].append(document)
        ranked = sorted(
            (-fit * score, passage)
            for fit, documents in by_fit.items()
            for score, passage in self._index.best(self._index.scope_of(documents), weights, top_k)
        )
        return [passage for _, passage in ranked[:top_k]]

    def _rarity(self, scope: Scope, terms: AnyOf) -> int:
        return _inverse_frequency(self._index.count(scope), self._index.count(scope, terms))


@lru_cache(maxsize=16384)
def _inverse_frequency(passages: int, matching: int) -> int:
    """BM25's, in tenths. `decimal` rounds a logarithm the same way on every machine; `math` need not."""
    exact = Context(prec=12, rounding="ROUND_HALF_EVEN")
    return 1 + int(exact.scaleb(exact.ln(exact.divide(2 * passages + 2, 2 * matching + 1)), 1))
