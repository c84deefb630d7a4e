"""The answer: the one sentence or table row of the passages that best matches the question."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from fineval_repro.targets.retrieval.bm25.question import Question
from fineval_repro.targets.retrieval.bm25.vocabulary import Concept
from fineval_repro.targets.retrieval.bm25.words import stems
from fineval_repro.targets.retrieval.index import Passage

LONGEST_EXTRACT = 500
_SHORT_LINE = 70
_PAIR_WORTH = 10
_CELL = re.compile(r"[$€£]?\(?-?[$€£]?\d(?:[\d,.]*\d)?%?\)?%?|[$€£]?[-–—]")
_BETWEEN_CELLS = re.compile(r"\||\.{3,}")
_LOOSE_SIGN = re.compile(r"(?<=[$€£(]) +| +(?=[%)])")
_YEAR = re.compile(r"\b(?:19|20)\d\d\b")
_SCALE = re.compile(r"(?:\bin |\()(thousand|million|billion)s\b", re.IGNORECASE)
_UNSCALED = re.compile(r"%|per (?:\w+ )?share|^(?:basic|diluted)", re.IGNORECASE)
_FIGURE = re.compile(r"[$€£]\d|\d%|\d[,.]\d|(?<!\d)\d{1,3} [a-z]")
_SENTENCE_END = re.compile(r"(?<=[.?!])(?<!Inc\.)(?<!U\.S\.)\s+(?=[A-Z“\"•])|\n\n")


class Extract(NamedTuple):
    text: str
    subject: str
    """What is matched with the question: a row's label, or all of a sentence."""
    has_figure: bool


def best_extract(passages: Sequence[Passage], question: Question, rarities: Mapping[Concept, int]) -> str:
    sought = {tuple(f" {name} " for name in concept.names): rarity for concept, rarity in rarities.items()}
    pairs = set(question.pairs)

    def worth(ranked: tuple[int, Extract]) -> int:
        rank, extract = ranked
        words = stems(extract.subject)
        line = f" {' '.join(words)} "
        match = sum(rarity for names, rarity in sought.items() if any(name in line for name in names))
        match += _PAIR_WORTH * len(pairs.intersection(pairwise(words)))
        # Shorter extracts and better passages win, and a figure wins where one is asked for.
        fitting = 2 if extract.has_figure and question.wants_figure else 1
        return 10_000 * match * fitting // ((30 + len(words)) * (4 + rank))

    extracts = (
        (rank, extract)
        for rank, passage in enumerate(passages)
        for extract in _extracts(passage.text, question)
    )
    whole = Extract(passages[0].text, "", has_figure=False)
    return max(extracts, key=worth, default=(0, whole))[1].text[:LONGEST_EXTRACT]


def _extracts(text: str, question: Question) -> Iterator[Extract]:
    prose: list[str] = []
    years: list[int] = []
    scale = ""
    for line in text.splitlines():
        label, cells = _split_row(line)
        if cells:
            if not question.wants_explanation:
                yield _row(label, cells, years, scale, question.year)
            prose.append("")
            continue
        if "$" not in line and not line.rstrip().endswith("."):  # Perhaps the head of a table.
            years += map(int, _YEAR.findall(line))
        if stated := _SCALE.search(line):
            scale = stated[1].lower()
        prose.append(line)
    for part in _SENTENCE_END.split("\n".join(prose)):
        sentence = " ".join(part.split())
        if "." in sentence:  # Neither a heading nor someone's question.
            yield Extract(sentence, sentence, bool(_FIGURE.search(sentence)))


def _split_row(line: str) -> tuple[str, list[str]]:
    """A table row's label and figures. Prose and column heads have no figures."""
    words = _LOOSE_SIGN.sub("", _BETWEEN_CELLS.sub(" ", line)).split()
    start = len(words)
    while start and _CELL.fullmatch(words[start - 1]):
        start -= 1
    cells = words[start:]
    is_row = start and (len(cells) > 1 or len(line) < _SHORT_LINE) and not _YEAR.search(words[-1])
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
