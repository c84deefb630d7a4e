"""Stage `normalize`: make each document's reading text, and check the pins on its text."""

from fineval_repro import versions
from fineval_repro.corpus.extraction import (
    Extraction,
    Task,
    extract_all,
    has_pymupdf,
)
from fineval_repro.corpus.extractors.job import Job, Measures
from fineval_repro.corpus.sources import Source
from fineval_repro.errors import CheckFailedError, InputError
from fineval_repro.format.documents import DOCUMENTS, FETCHED, Document, FetchedDocument
from fineval_repro.messages import counted, say, some
from fineval_repro.pipeline.fetch import project_sources
from fineval_repro.pipeline.project import RUN_AGAIN, Project

_MOST_PAGES_NAMED = 20


def main(project: Project) -> None:
    fetched = project.result("fetch")
    documents = list(fetched.rows(FETCHED))
    name, sources = project_sources(project)
    if [(s.document_id, s.sha256) for s in sources] != [(d.document_id, d.sha256) for d in documents]:
        raise InputError(f"{name} has changed since its documents were fetched.", hint=RUN_AGAIN)
    tasks = [_task(document, source) for document, source in zip(documents, sources, strict=True)]
    with project.writing("normalize") as out:
        out.declare(DOCUMENTS)
        done, failed, from_cache = extract_all(tasks, project.store)
        unread, broken, rows = [], [], []
        for document, source, task in zip(documents, sources, tasks, strict=True):
            if task in failed:
                unread.append(f"{source.document_id}: {failed[task]}")
                continue
            rows.append(row := _row(document, source, done[task]))
            out.add(DOCUMENTS, row)
            if row.pins_checked:
                reasons = _broken_pins(source, task.job, done[task].measures)
                broken += [f"{source.document_id}: {reason}" for reason in reasons]
        _refuse(unread, broken, name)
        result = out.commit([fetched], versions=versions.extraction())
    project.set_result(result)
    _say_notes(rows)
    if not rows:
        return
    checked = sum(row.pins_checked for row in rows)
    project.tell(
        f"normalize: {counted(len(rows), 'document')}, {counted(sum(row.pages for row in rows), 'page')}"
        f" ({sum(task in from_cache for task in tasks):,} of the documents from the cache)"
        + (f"; {counted(checked, 'text pin')} checked" if checked else "")
    )


def _can_check_pins(document: FetchedDocument) -> bool:
    return document.media != "pdf" or has_pymupdf()


def _task(document: FetchedDocument, source: Source) -> Task:
    job = Job(document.media)
    if _count_pins(source) and _can_check_pins(document):
        job = Job(document.media, _context_starts(source), pins_by_pymupdf=document.media == "pdf")
    return Task(document.size, document.sha256, job)


def _row(document: FetchedDocument, source: Source, extraction: Extraction) -> Document:
    pins = _count_pins(source)
    checked = pins if _can_check_pins(document) else 0
    return Document(
        **document.model_dump(exclude={"size", "received_sha256"}),
        pages=extraction.measures.pages,
        characters=extraction.measures.characters,
        text_sha256=extraction.text_sha256,
        pin_text_sha256=extraction.measures.pin_text_sha256,
        pages_without_text=tuple(extraction.measures.pages_without_text),
        pins_checked=checked,
        pins_not_checked=pins - checked,
    )


def _refuse(unread: list[str], broken: list[str], name: str) -> None:
    if unread:
        raise InputError(
            f"Cannot read {counted(len(unread), 'document')}.",
            problems=unread + broken,
            hint=f"Replace each or take it out of {name}. The others are kept and will not be read again.",
        )
    if broken:
        raise CheckFailedError(
            f"The extracted text does not match the pins in {name}.",
            problems=broken,
            hint="The bytes are the pinned ones, so a pin was edited or made with another extractor.",
        )


def _say_notes(rows: list[Document]) -> None:
    for row in rows:
        if numbers := [str(number) for number in row.pages_without_text]:
            named = f"{'page' if len(numbers) == 1 else 'pages'} {some(numbers, _MOST_PAGES_NAMED)}"
            say(
                f"note: {row.document_id}: {len(numbers):,} of {row.pages:,} pages give no text, as in a scan"
                f" or a blank page: {named}."
            )
        if row.pins_not_checked:
            say(
                f"note: {row.document_id}: {counted(row.pins_not_checked, 'text pin')} not checked."
                " A PDF's text pins need PyMuPDF 1.26.7: install fineval-repro[pymupdf]."
            )


def _context_starts(source: Source) -> tuple[int, ...]:
    starts = {pin.context_start_character for pin in source.evidence}
    return tuple(sorted(start for start in starts if start is not None))


def _count_pins(source: Source) -> int:
    """One for the whole text, however many entries repeat it, and one for each context."""
    return len(_text_pins(source)) + sum(pin.context_sha256 is not None for pin in source.evidence)


def _broken_pins(source: Source, job: Job, measures: Measures) -> list[str]:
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
