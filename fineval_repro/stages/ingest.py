"""Stage `ingest`: load the whole corpus into each target."""

from fineval_repro.archive.stage_result import StageResult
from fineval_repro.corpus.library import Corpus
from fineval_repro.progress import counted, say
from fineval_repro.records.captures import DOCUMENT_MAPS, TARGETS
from fineval_repro.stages.project import Project
from fineval_repro.targets.identity import built_in_version, checkouts, describe_target
from fineval_repro.targets.kinds import make_target
from fineval_repro.targets.protocol import Workbench, sole_use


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
            versions={target.name: version for target in chosen if (version := built_in_version(target))},
            checkouts=checkouts(chosen, project.root),
        )
        project.write_receipt(result)
    say(f"{counted(len(chosen), 'target')} ready for {counted(len(bench.corpus.documents), 'document')}.")


def workbench(project: Project, normalized: StageResult) -> Workbench:
    return Workbench(project.root, project.store, Corpus.of(normalized), normalized.digest)
