"""Reading archived runs: one case, reports, comparisons and history. Each archive is audited first."""

from contextlib import suppress
from itertools import chain
from pathlib import Path

from fineval_repro.analysis.cases import CaseDetails, GivenGrade, call_details, calls_of, case_details
from fineval_repro.analysis.comparison import compare_runs, flips
from fineval_repro.analysis.history import History, Unreadable, calls_id, timelines
from fineval_repro.analysis.measures import unknown_measure
from fineval_repro.api.results import Comparison, Result
from fineval_repro.archives import LATEST, PREVIOUS, Archives, find_archive
from fineval_repro.audit.verify import reopen_archive
from fineval_repro.cores import spread
from fineval_repro.errors import FinevalError, InputError
from fineval_repro.files import project_root, write_file
from fineval_repro.format.calls import ANSWERS, QUESTIONS
from fineval_repro.format.keys import KEYS
from fineval_repro.format.run import Archive, Run
from fineval_repro.publish.known import audit_note, open_known, open_with_text
from fineval_repro.store import Store
from fineval_repro.store.grades import Grades, Item, Subjects
from fineval_repro.store.runs import owner_of, with_originals

_ARCHIVES_PER_BATCH = 4


def show(run: str | Path, case_id: str) -> CaseDetails:
    """One case in full, from the store or as published, with the grades that its answers have by now."""
    store = Store.from_environment()
    archive: Run = open_with_text(find_archive(run), store)
    if not (archive.has(QUESTIONS) and archive.has(KEYS) and archive.has(ANSWERS)):
        archive = _opened(run, store, private=True)
    calls = calls_of(archive, case_id)
    if (owner := owner_of(store, archive.manifests["run"].digest)) is None:
        return case_details(archive, case_id)
    grades, subjects = Grades.read(owner), Subjects(archive)
    given = {
        call: [
            GivenGrade(name=entry.name, choice=entry.choice, note=entry.note, by=entry.by)
            for mode in ("grade", "review")
            for subject in [subjects.of(mode, Item(case_id, (call.target,), call.repeat))]
            for name in grades.people(subject.address)
            if (entry := grades.standing(subject, name)) and entry.choice
        ]
        for call in calls
    }
    for call in calls:  # A model's grades are those of the run itself.
        given[call] += [
            each
            for each in call_details(archive, call).grades
            if each.by == "model" and each not in given[call]
        ]
    return case_details(archive, case_id, given=given)


def _opened(run: Result | str | Path, store: Store, *, private: bool) -> Run:
    if isinstance(run, Result) and run.path is None:
        return run.run
    archive = open_known(find_archive(str(run.path) if isinstance(run, Result) else run), store)
    return with_originals(archive, store) if private else archive


def report(run: str | Path, out: str | Path, *, private: bool = False) -> list[Path]:
    """Draw the archive's pages into `out`. A private report adds the withheld text, from the store."""
    from fineval_repro.publish.pages import redraw

    return redraw(find_archive(run), Path(out), Store.from_environment() if private else None)


class NotComparableError(InputError):
    def __init__(self, comparison: Comparison) -> None:
        super().__init__(
            "These runs do not measure the same thing, so they were not compared. They differ in:",
            problems=[str(cause) for cause in comparison.differences],
            hint=f"Add --common to compare the cases that both have ({comparison.common_cases:,}).",
        )
        self.comparison = comparison


def compare(
    base: Result | str | Path = PREVIOUS,
    other: Result | str | Path = LATEST,
    *,
    common: bool = False,
    targets: tuple[str, str] | None = None,
    answers: bool = False,
    out: str | Path | None = None,
) -> Comparison:
    """With `answers`, the store adds the answers that flipped and the files and settings that changed.

    With `out`, it also writes compare.html into that folder.
    """
    old, new = (_opened(run, Store.from_environment(), private=answers) for run in (base, other))
    found = compare_runs(old, new, common=common, targets=targets)
    comparison = Comparison(**dict(found) | {"answers": tuple(flips(old, new, found)) if answers else None})
    if not comparison.targets:
        raise NotComparableError(comparison)
    if out:
        from fineval_repro.publish.pages import draw_comparison

        draw_comparison(old, new, comparison, Path(out))
    return comparison


def history(folder: str | Path | None = None, measure: str | None = None) -> History:
    """Of every archive in the folder, or in the project's. One that does not verify is named and left out."""
    runs = Archives(Path(folder)) if folder else Archives.of(project_root())
    paths = [p for p in sorted(runs.folder.glob("[!.]*")) if p.is_dir() or p.suffix == ".zip"]
    if not paths:
        raise InputError(
            f"There is no archive in {runs.folder}.", hint="Each `dvc repro` writes one into runs/."
        )
    audits = list(
        chain.from_iterable(spread(lambda some: list(map(_audited, some)), paths, _ARCHIVES_PER_BATCH))
    )
    archives: list[tuple[Archive, str]] = [
        (reopen_archive(path, audit[0]), audit[1])
        for path, audit in zip(paths, audits, strict=True)
        if isinstance(audit, tuple)
    ]
    own = {each.name for archive, _ in archives for each in archive.summary.own_measures}
    if measure and (problem := unknown_measure(measure, own)):
        raise InputError(f"--measure: {problem}.", hint="docs/results.md lists the measures.")
    return History(
        timelines=timelines(archives, [entry.name for entry in runs.listed()], runs.notes(), measure),
        unreadable=tuple(audit for audit in audits if isinstance(audit, Unreadable)),
    )


def _audited(path: Path) -> tuple[str, str] | Unreadable:
    """Its digest and the name of its calls, which is kept in the note of its audit."""
    store = Store.from_environment()
    try:
        archive = open_known(path, store)
    except FinevalError as error:
        return Unreadable(path=ascii(path.name)[1:-1], reason=next(iter(error.problems), error.message))
    note = audit_note(store, archive.digest)
    if not (calls := note.read_text() if note.exists() else ""):
        calls = calls_id(archive)
        with suppress(OSError):
            write_file(note, calls.encode())
    return archive.digest, calls
