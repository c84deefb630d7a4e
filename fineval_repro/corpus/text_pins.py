"""The hashes of text and of evidence contexts that a financial-eval-evidence/v1 manifest holds."""

from fineval_repro.corpus.extractors.job import Job, Measures
from fineval_repro.records.sources import Source


def context_starts(source: Source) -> tuple[int, ...]:
    starts = {pin.context_start_character for pin in source.evidence}
    return tuple(sorted(start for start in starts if start is not None))


def count_pins(source: Source) -> int:
    """One for the whole text, however many entries repeat it, and one for each context."""
    return len(_text_pins(source)) + sum(pin.context_sha256 is not None for pin in source.evidence)


def broken_pins(source: Source, job: Job, measures: Measures) -> list[str]:
    text = measures.checked_text_sha256
    broken = [f"its text is pinned as {pin}, and is {text}" for pin in _text_pins(source) if pin != text]
    contexts: dict[int | None, str] = dict(zip(job.context_starts, measures.context_sha256s, strict=True))
    for pin in source.evidence:
        if (found := contexts.get(pin.context_start_character)) != pin.context_sha256:
            broken.append(
                f"the context of {pin.evidence_id} is pinned as {pin.context_sha256}, and is {found}"
            )
    return broken


def _text_pins(source: Source) -> list[str]:
    return sorted({pin.normalized_text_sha256 for pin in source.evidence if pin.normalized_text_sha256})
