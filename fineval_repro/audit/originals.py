"""The withheld files in the publisher's store: check 11, and the lines that `disclose` hands over."""

from collections.abc import Collection, Iterator

from fineval_repro.archive.hashing import sha256, sha256_file
from fineval_repro.archive.stage_result import StageResult
from fineval_repro.archive.store import Store
from fineval_repro.audit.contents import Archive
from fineval_repro.audit.findings import Audit, Check
from fineval_repro.audit.rescoring import CaseLines, Rescorer
from fineval_repro.audit.roster import describe
from fineval_repro.corpus.library import Corpus
from fineval_repro.errors import InputError
from fineval_repro.records.answers import ANSWERS, EXCHANGES
from fineval_repro.records.base import StageName
from fineval_repro.records.keys import KEYS
from fineval_repro.records.names import MANIFEST
from fineval_repro.records.queries import QUESTIONS


def check_originals(archive: Archive, store: Store, audit: Audit) -> None:
    """A store that lacks the run raises: it is the wrong store, which says nothing against the archive."""
    stages = {stage: _stored(archive, stage, store) for stage in archive.manifest_bytes}
    documents = archive.results.documents
    wanted = {
        f"{stage}/{name}": (result.folder / name, digest)
        for stage, result in stages.items()
        for name, digest in result.manifest.files.items()
    }
    for document in documents:
        for what, digest in (("document", document.sha256), ("text of", document.text_sha256)):
            wanted[f"{what} {document.document_id}"] = store.blob_path(digest), digest
    for where, (path, digest) in wanted.items():
        if not path.is_file():
            audit.fail(Check.ORIGINALS, where, "is missing from the store")
        elif sha256_file(path) != digest:
            audit.fail(Check.ORIGINALS, where, "was changed in the store")
    if audit.failures[Check.ORIGINALS]:
        return

    with audit.reading(Check.ORIGINALS, "the originals"):
        exchanges = stages["run"].lines(EXCHANGES.name)
        for capture in archive.results.captures:
            if sha256(next(exchanges, b"")) != capture.exchange_opening:
                where = f"the exchange of {describe(capture.slot)}"
                audit.fail(Check.ORIGINALS, where, "is not what the archive committed to")
        Rescorer(archive, Corpus(documents, store.get), Check.ORIGINALS, audit).check(_cases(archive, store))


def disclose_cases(archive: Archive, store: Store, chosen: Collection[str]) -> Iterator[bytes]:
    """The question, the key and the parsed answers of each chosen case, as stored."""
    cases = archive.results.roster.cases
    if unknown := sorted(set(chosen) - set(cases)):
        raise InputError(
            "The archive has no such case.", problems=map(repr, unknown), hint="See run/roster.json."
        )
    for case in _cases(archive, store):
        if cases[case.place] in chosen:
            yield from filter(None, (case.question, case.key, *case.answers))


def _stored(archive: Archive, stage: StageName, store: Store) -> StageResult:
    return StageResult.described_by(store, archive.manifest_bytes[stage], f"{stage}/{MANIFEST}")


def _cases(archive: Archive, store: Store) -> Iterator[CaseLines]:
    """A line that a file lacks comes as an empty one, which matches no commitment."""
    roster = archive.results.roster
    questions, keys, answers = (
        _stored(archive, file.stage, store).lines(file.name) for file in (QUESTIONS, KEYS, ANSWERS)
    )
    calls = range(len(roster.targets) * roster.repeats)
    for place in range(len(roster.cases)):
        yield CaseLines(place, next(questions, b""), next(keys, b""), [next(answers, b"") for _ in calls])
