"""Stage `fetch`: bring each pinned document into the store. Other bytes than the pin are an error."""

from collections import Counter

from fineval_repro.corpus.fetching import Fetcher, each_outcome, read_location
from fineval_repro.corpus.sources import Source, documents_folder, public_url, read_sources
from fineval_repro.errors import CheckFailedError, FinevalError, InputError
from fineval_repro.format.documents import FETCHED, SOURCE_URLS, SourceUrl
from fineval_repro.messages import counted, track
from fineval_repro.pipeline.project import Project
from fineval_repro.publish.private_files import keep_documents_from_git


def main(project: Project) -> None:
    location = project.settings.sources
    sources = project_sources(project)[1]
    folder = documents_folder(location, project.root) if location else project.root
    if not project.is_draft:
        keep_documents_from_git(project.root, [folder / source.path for source in sources if source.path])
    origins: Counter[str] = Counter()
    failures: dict[str, FinevalError] = {}
    with project.writing("fetch") as out, Fetcher(project.store, folder) as fetcher:
        outcomes = track(each_outcome(fetcher.fetch, sources), "Fetching", len(sources))
        out.declare(FETCHED, SOURCE_URLS)
        for outcome, source in zip(outcomes, sources, strict=True):
            if isinstance(outcome, FinevalError):
                failures[source.document_id] = outcome
                continue
            document, origin = outcome
            origins[origin] += 1
            out.add(FETCHED, document)
            url = SourceUrl(url=public_url(source.url) if source.url else None)
            out.add_private(SOURCE_URLS, ("source_url", source.document_id), url)
        if failures:
            raise _refusal(failures, len(sources))
        result = out.commit()
    project.set_result(result)
    where = ", ".join(f"{number:,} {origin}" for origin, number in origins.most_common())
    if sources:
        project.tell(f"fetch: {counted(len(sources), 'document')} as pinned ({where})")


def project_sources(project: Project) -> tuple[str, list[Source]]:
    """The name of the sources file, and what it lists."""
    if (location := project.settings.sources) is None:
        return "", []
    name, data = read_location(location, project.root, project.store)
    sources = read_sources(data, name)
    if not sources:
        raise InputError(
            f"{name} lists no document.",
            hint="Add some with `fineval-repro pin PATH_OR_URL`. "
            "If the system needs none, remove `sources:` from params.yaml.",
        )
    if location.url and (local := [source.document_id for source in sources if source.path]):
        raise InputError(
            f"{name} comes from a URL, so it cannot name files on this machine.",
            problems=local,
            hint="Save it in the project, and give its path in params.yaml.",
        )
    return name, sources


def _refusal(failures: dict[str, FinevalError], total: int) -> FinevalError:
    message = f"Cannot fetch {len(failures):,} of {counted(total, 'document')}."
    problems = [f"{document_id}: {error}" for document_id, error in failures.items()]
    if any(isinstance(error, CheckFailedError) for error in failures.values()):
        hint = "If a change is meant, accept it with `fineval-repro pin --update PATH_OR_URL`."
        return CheckFailedError(message, problems=problems, hint=hint)
    hint = "The others are kept. If you have copies of these, name their folder in FINEVAL_MIRROR."
    return InputError(message, problems=problems, hint=hint)
