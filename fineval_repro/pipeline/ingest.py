"""Stage `ingest`: load the whole corpus into each target."""

from fineval_repro.corpus.library import Corpus
from fineval_repro.format.calls import DOCUMENT_MAPS, TARGETS
from fineval_repro.messages import counted, say
from fineval_repro.pipeline.project import Project
from fineval_repro.store.results import StageResult
from fineval_repro.targets.base import Workbench, make_target, sole_use
from fineval_repro.targets.systems import checkouts, describe_target
from fineval_repro.versions import BUILT_IN_TARGETS


def main(project: Project) -> None:
    chosen, normalized = project.settings.targets, project.result("normalize")
    with sole_use(project.root, project.store), project.writing("ingest") as out:
        bench = workbench(project, normalized)
        # A fault in the last target's settings is found before the first is loaded.
        targets = [make_target(settings, bench) for settings in chosen]
        project.drop_receipt("ingest")
        for settings, target in zip(chosen, targets, strict=True):
            out.add(TARGETS, describe_target(settings, project.root))
            out.add_private(DOCUMENT_MAPS, ("documents", settings.name), target.ingest())
        result = out.commit(
            [normalized],
            versions={t.kind: BUILT_IN_TARGETS[t.kind] for t in chosen if t.kind in BUILT_IN_TARGETS},
            checkouts=checkouts(chosen, project.root),
        )
        project.write_receipt(result)
    documents = counted(len(bench.corpus.documents), "document")
    say(f"ingest: {counted(len(chosen), 'target')} ready for {documents}")


def workbench(project: Project, normalized: StageResult) -> Workbench:
    return Workbench(project.root, project.store, Corpus.of(normalized))
