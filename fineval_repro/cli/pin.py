"""`pin`: add documents to the sources file, and fill in missing hashes."""

from typing import TYPE_CHECKING, Annotated

import typer

from fineval_repro.errors import CheckFailedError, InputError
from fineval_repro.messages import counted, say, some

if TYPE_CHECKING:
    from fineval_repro.corpus.pinning import Pins
    from fineval_repro.corpus.sources import Source


def pin(
    places: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[PATH_OR_URL]...", help="Files, folders or URLs. None: fill in missing hashes."
        ),
    ] = None,
    update: Annotated[bool, typer.Option("--update", help="Accept new bytes for a pinned document.")] = False,
) -> None:
    """Add documents to the sources file, each with its SHA-256."""
    from fineval_repro.corpus.fetching import Fetcher
    from fineval_repro.corpus.pinning import COPIES, Pinning, Places
    from fineval_repro.corpus.sources import documents_folder, read_sources
    from fineval_repro.corpus.sources_editing import edited
    from fineval_repro.files import PARAMS, project_root, write_file
    from fineval_repro.format.settings import parse_settings
    from fineval_repro.parsing import decode_text, read_user_file
    from fineval_repro.store import Store

    root, store = project_root(), Store.from_environment()
    location = parse_settings(read_user_file(root / PARAMS)).sources
    if location.path is None or location.sha256:
        raise InputError(
            "params.yaml pins the sources file itself by its hash, so it cannot be changed.",
            hint="Save it in the project, and set `sources:` to its path.",
        )
    name, file, folder = location.path, root / location.path, documents_folder(location, root)
    data = read_user_file(file) if file.exists() else b"documents: []\n"
    sources = read_sources(data, name)
    with Fetcher(store, folder) as fetcher:
        pins = Pinning(sources, Places(root, folder, store), fetcher, update).pin(places or [])
    if pins.changes or pins.additions:
        changed = edited(decode_text(data, name), pins.changes, pins.additions).encode()
        # Read back before it is written, so that no edit can leave a file that does not load.
        sources = read_sources(changed, f"{name}, as `pin` would write it,")
        write_file(file.resolve(), changed)
    if copies := sum(f"{COPIES}/" in entry.get("path", "") for entry in pins.additions):
        say(f"note: copied {counted(copies, 'file')} into the project, to {COPIES}/, which git ignores.")
    _report(pins, sources, name)


def _report(pins: "Pins", sources: list["Source"], name: str) -> None:
    for entry in pins.additions:
        facts = [entry.get(fact) for fact in ("company", "document_type", "period_end")]
        told = ", ".join(" + ".join(f) if isinstance(f, list) else str(f) for f in facts if f)
        print(f"added {entry['document_id']}" + (f" ({told})" if told else ""))
    print(
        f"{name}: {len(pins.additions):,} added, {len(pins.changes):,} updated, {pins.unchanged:,} unchanged"
    )
    for note in pins.notes:
        say(f"note: {note}")
    _name_those([s for s in sources if not s.companies], "company", "cases that name a company")
    _name_those([s for s in sources if not s.published_on], "published_on", "cases with an as_of date")
    if pins.failures:
        has_drift = any(isinstance(failure, CheckFailedError) for failure in pins.failures)
        raise (CheckFailedError if has_drift else InputError)(
            f"Could not pin {counted(len(pins.failures), 'document')}.",
            problems=map(str, pins.failures),
            hint="If a change is meant, run the same command with --update." if has_drift else None,
        )


def _name_those(lacking: list["Source"], field: str, cases: str) -> None:
    if lacking:
        names = some([source.document_id for source in lacking])
        say(f"note: no `{field}` for {names}. Add it, or {cases} will not see them.")
