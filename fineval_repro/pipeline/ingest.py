"""Stage `ingest`: load the whole corpus into each target."""

from fineval_repro.format.base import GivenSettings
from fineval_repro.format.calls import DOCUMENT_MAPS, TARGET_SETTINGS, TARGETS, TargetFacts
from fineval_repro.messages import counted
from fineval_repro.pipeline import upgrade
from fineval_repro.pipeline.project import Project
from fineval_repro.targets.checkouts import target_checkouts
from fineval_repro.targets.kinds import Target, make_target
from fineval_repro.targets.systems import code_behind, describe_target
from fineval_repro.versions import BUILT_IN_TARGETS


def main(project: Project) -> None:
    chosen, normalized = project.settings.targets, project.result("normalize")
    with project.sole_use(), project.writing("ingest") as out:
        # A fault in the last target's settings is found before the first is loaded.
        targets = make_targets(project)
        project.forget_result("ingest")
        for facts in target_facts(project):
            out.add(TARGETS, facts)
            out.add_private(DOCUMENT_MAPS, ("documents", facts.name), targets[facts.name].ingest())
        for each in chosen:
            given = GivenSettings(settings=each.model_dump(mode="json", exclude_defaults=True))
            out.add_private(TARGET_SETTINGS, ("settings", each.name), given)
        result = out.commit(
            [normalized],
            versions={t.kind: BUILT_IN_TARGETS[t.kind] for t in chosen if t.kind in BUILT_IN_TARGETS},
            checkouts=target_checkouts(chosen, project.root),
        )
        project.set_result(result)
    documents = counted(len(project.context.corpus.documents), "document")
    project.tell(f"ingest: {counted(len(chosen), 'target')} ready for {documents}")


def make_targets(project: Project) -> dict[str, Target]:
    targets = {settings.name: make_target(settings, project.context) for settings in project.settings.targets}
    for settings in project.settings.targets:
        upgrade.take_over_uploads(settings, project.context)
    return targets


def target_facts(project: Project) -> list[TargetFacts]:
    return [
        describe_target(target, code_behind(target, project.context), project.context.secret)
        for target in project.settings.targets
    ]
