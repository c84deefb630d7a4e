"""Checks 12 and 13: what people read beside the rows, which is the pages and the dates.

Only `verify` and `sign` make them. Comparing runs needs neither, and must not rest on a clock.
"""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from fineval_repro.audit.findings import Audit, Check
from fineval_repro.format.base import StageName
from fineval_repro.format.calls import CAPTURES
from fineval_repro.format.hashing import sha256
from fineval_repro.format.names import MANIFEST, PUBLIC_EXPORT
from fineval_repro.format.run import Archive
from fineval_repro.report.archive import draw_pages, report_code

# Calls may be made on one machine and exported on another.
_CLOCKS_DIFFER_BY = timedelta(hours=1)
_BEFORE_THE_TOOL = datetime(2026, 1, 1, tzinfo=UTC)
# An input's manifest may be of a later making of the same content, but for these.
_MADE_AFTER: dict[StageName, tuple[StageName, ...]] = {
    "normalize": ("fetch",),
    "ingest": ("normalize",),
    "run": ("ingest", "queries"),
    "score": ("keys", "run"),
    "grades": ("run",),
    "judge": ("run",),
}


def check_pages(archive: Archive, audit: Audit) -> None:
    drawn = draw_pages(archive, archive.summary, archive.export)
    here = {
        name: archive.hashes[name].lower() == sha256(page)
        for name, page in drawn.items()
        if name in archive.hashes
    }
    other = [name for name, is_same in here.items() if not is_same]
    redraw = "`fineval-repro report ARCHIVE --out FOLDER` draws true ones"
    if other and archive.export.report_code != report_code():
        audit.not_checked.append(
            f"{' and '.join(other)}: other report code drew them, so their figures are unchecked; {redraw}"
        )
        return
    for name in other:
        audit.fail(Check.PAGES, name, f"is not what the rows give, so do not trust its figures; {redraw}")
    audit.ran[Check.PAGES] = ", ".join(here) or "it has none"


def check_times(archive: Archive, stamped_at: datetime | None, audit: Audit) -> None:
    """`stamped_at` is when an authority saw the seal."""
    limit, what = (stamped_at, "its time stamp") if stamped_at else (datetime.now(UTC), "the present")
    calls = [time for each in archive.systems.values() for time in (each.first_call_at, each.last_call_at)]
    times = {CAPTURES.path: calls or [capture.captured_at for capture in archive.captures]}
    for stage, manifest in (*archive.manifests.items(), ("", archive.export)):
        times[f"{stage}/{MANIFEST}" if stage else PUBLIC_EXPORT] = [manifest.started_at, manifest.finished_at]
    for where, seen in times.items():
        if min(seen) < _BEFORE_THE_TOOL:
            audit.fail(Check.TIMES, where, f"is dated {min(seen):%Y-%m-%d}, before this tool existed")
        if max(seen) - limit > _CLOCKS_DIFFER_BY:
            audit.fail(Check.TIMES, where, f"is dated {max(seen):%Y-%m-%d %H:%M}, which is after {what}")
    for where, earlier, later, message in _orders(archive, max(times[CAPTURES.path])):
        if earlier - later > _CLOCKS_DIFFER_BY:
            audit.fail(Check.TIMES, where, message)
    if not archive.name.startswith(day := f"{archive.called_at:%Y-%m-%d}"):
        audit.fail(
            Check.TIMES, PUBLIC_EXPORT, f"has an archive_id that does not start with {day}, the run's day"
        )
    audit.ran[Check.TIMES] = f"stamped {stamped_at:%Y-%m-%d %H:%M} UTC" if stamped_at else ""


def _orders(archive: Archive, last_call: datetime) -> Iterator[tuple[str, datetime, datetime, str]]:
    manifests, export = archive.manifests, archive.export
    yield f"run/{MANIFEST}", last_call, manifests["run"].finished_at, "ends before its last call"
    yield PUBLIC_EXPORT, export.started_at, export.finished_at, "ends before it starts"
    for stage, manifest in manifests.items():
        where, end = f"{stage}/{MANIFEST}", manifest.finished_at
        yield where, manifest.started_at, end, "ends before it starts"
        yield PUBLIC_EXPORT, end, export.finished_at, f"is dated before the {stage} stage"
        for name in _MADE_AFTER.get(stage, ()):
            # Format 1 did not record which making of an input was used, and a run has only one.
            if manifest.format_number > 1 or name == "run":
                yield where, manifests[name].finished_at, end, f"is dated before its input, {name}"
