"""Handing an auditor the withheld lines of some cases, from the publisher's store."""

from collections.abc import Collection, Iterator

from fineval_repro.audit.openings import case_lines
from fineval_repro.errors import InputError
from fineval_repro.format.run import Archive
from fineval_repro.store import Store
from fineval_repro.store.runs import StoredRun


def disclose_cases(archive: Archive, store: Store, chosen: Collection[str]) -> Iterator[bytes]:
    """The question, the key and the parsed answers of each chosen case, as stored."""
    cases = archive.roster.cases
    if unknown := sorted(set(chosen) - set(cases)):
        raise InputError(
            "The archive has no such case.", problems=map(repr, unknown), hint="See run/roster.json."
        )
    for case in case_lines(archive, StoredRun.of(archive, store)):
        if cases[case.place] in chosen:
            yield from filter(None, (case.question, case.key, *case.answers))
