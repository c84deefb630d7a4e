def judge() -> None:
    """Have a model compare the last run's targets, pair by pair and in both orders."""
    from fineval_repro.analysis.people import summarize_judge
    from fineval_repro.errors import InputError
    from fineval_repro.graders.judge import judge_run
    from fineval_repro.messages import say
    from fineval_repro.pipeline.project import Project
    from fineval_repro.report.sections import judge_section
    from fineval_repro.report.terminal import print_sections
    from fineval_repro.store.runs import StoredRun

    project = Project.here()
    if project.settings.judge is None:
        raise InputError(
            "params.yaml names no judge.",
            hint="Add one, such as: judge: {url: http://127.0.0.1:8080/v1, model: my-model}",
        )
    score, checkout = project.current_score(), project.plan.checkout
    judge_run(score.input("run"), project.settings.judge, checkout)
    print_sections([judge_section(summarize_judge(StoredRun.scored_by(score, checkout).results()))])
    say("\n`fineval-repro repro` puts these verdicts in a new archive, and calls no target.")
