"""What a question asks about, and which documents are likely to answer it."""

import re
from dataclasses import dataclass
from itertools import pairwise

from fineval_repro.records.documents import Document
from fineval_repro.targets.retrieval.bm25.vocabulary import CONCEPTS, INSTRUCTIONS, STATEMENTS, Concept
from fineval_repro.targets.retrieval.bm25.words import stems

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
