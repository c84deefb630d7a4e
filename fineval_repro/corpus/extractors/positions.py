"""The reading order of text that is placed by coordinates, as in reports converted from PDF."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from fineval_repro.corpus.extractors.layout import LINE, PAGE, PARAGRAPH, is_blank

_SAME_LINE_PIXELS = 4
_PROSE_LINES, _PROSE_WORDS = 2, 5


class Placed(str):
    """Text with a place. Where nothing arranges it, it reads as text between spaces."""

    left: float
    top: float

    @classmethod
    def at(cls, place: tuple[float, float], marked: str) -> "Placed":
        placed = cls(f" {marked} ")
        placed.left, placed.top = place
        return placed


def arranged(pieces: Iterable[str]) -> str:
    """The pieces of one frame, with the placed ones in lines. None moves past other text or a page break."""
    done: list[str] = []
    waiting: list[Placed] = []
    for piece in pieces:
        if isinstance(piece, Placed) and PAGE not in piece:
            waiting += [] if is_blank(piece) else [piece]
        elif not waiting or not is_blank(piece):
            done += _in_order(waiting), piece
            waiting = []
    return "".join([*done, _in_order(waiting)])


def _in_order(pieces: list[Placed]) -> str:
    # One alone may be a footnote's mark inside a line.
    return "".join(map(_lines, _columns(pieces)) if len(pieces) > 1 else pieces)


def _columns(pieces: list[Placed]) -> Iterator[list[Placed]]:
    """Splits where prose starts again higher up, since two columns of prose are not one table."""
    column: list[Placed] = []
    has_prose = False
    for _, same_edge in groupby(pieces, lambda piece: round(piece.left / _SAME_LINE_PIXELS)):
        run = list(same_edge)
        is_prose = len(run) >= _PROSE_LINES and sorted(map(_words, run))[len(run) // 2] >= _PROSE_WORDS
        if is_prose and has_prose and run[0].top < column[-1].top:
            yield column
            column = []
        column += run
        has_prose |= is_prose
    if column:
        yield column


def _words(text: str) -> int:
    return sum(word[0].isalpha() for word in text.split())


def _lines(pieces: list[Placed]) -> str:
    lines: list[list[Placed]] = []
    for piece in sorted(pieces, key=lambda piece: piece.top):
        if not lines or piece.top - lines[-1][0].top > _SAME_LINE_PIXELS:
            lines.append([])
        lines[-1].append(piece)
    in_order = (sorted(line, key=lambda piece: piece.left) for line in lines)
    return LINE + "".join("".join(map(_in_line, line)) + LINE for line in in_order)


def _in_line(piece: str) -> str:
    """A piece of several lines stays apart from its neighbours."""
    text = piece.strip(f" {LINE}{PARAGRAPH}\n\r\t")
    return f"{PARAGRAPH}{text}{PARAGRAPH}" if LINE in text or PARAGRAPH in text else f" {text}"
