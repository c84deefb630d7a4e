"""What one way of checking found."""

from dataclasses import dataclass

from fineval_repro.records.scores import Direction, ErrorSize

_LONGEST_QUOTE = 160


@dataclass(frozen=True, slots=True)
class Finding:
    right: bool
    certain: bool
    reason: str
    committed: bool = False
    """The answer takes a position of its own, so a disclaimer beside it does not make it a refusal."""
    sentence: str | None = None
    """The answer's sentence that decided."""
    direction: Direction | None = None
    scale_slip: bool = False
    error_size: ErrorSize | None = None


def quoted(text: str) -> str:
    half = _LONGEST_QUOTE // 2
    return f'"{text}"' if len(text) <= _LONGEST_QUOTE else f'"{text[:half]} ... {text[-half:]}"'
