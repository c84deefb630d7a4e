"""Grades in the headline, and the estimate from a random sample."""

import random
from itertools import product

import pytest

from fineval_repro.analysis.statistics import corrected_rate
from fineval_repro.audit.verify import open_archive
from fineval_repro.errors import CheckFailedError, InputError
from tests.review.runs import import_text, session_of
from tests.support.systems import cases


@pytest.fixture
def thirty(project, api):
    project.set_cases(cases(30))
    return project.set_params(targets=[api.target(revision=1)]).run_until()


def verdicts(ids, verdict):
    return "id,verdict\n" + "".join(f"{case_id},{verdict}\n" for case_id in ids)


def summary(project):
    return open_archive(project.run_until().archive).summary


def test_overturned_verdicts_move_the_headline_the_segments_and_a_gate(thirty, capsys):
    import_text(thirty, verdicts((f"c{n}" for n in range(10)), "incorrect"), grader="ada")
    found = summary(thirty)
    assert (found.headline, found.grading.overturned, found.grading.estimates) == (
        "best_passed",
        {"api": 10},
        {},
    )
    metrics = thirty.metrics["api"]
    assert (metrics["passed"], metrics["best_passed_by_segment"]) == (1, {"kind=extraction": 0.666667})
    assert "10 by people, 20 by the rules; the rules are overturned on 10" in " ".join(
        capsys.readouterr().out.split()
    )
    thirty.set_params(gates=[{"measure": "passed", "at_least": 0.9}, {"against": "previous"}]).run_until()
    with pytest.raises(CheckFailedError):
        thirty.set_params(gates=[{"at_least": 0.9}]).run_until()


def test_a_split_between_incorrect_and_declined_is_a_miss_and_one_on_passing_is_undecided(thirty):
    import_text(thirty, verdicts(["c0", "c1"], "incorrect"), grader="ada")
    import_text(thirty, "id,verdict\nc0,declined\nc1,correct\n", grader="bo")
    found = summary(thirty)
    assert (found.total.figures["api"]["best_passed"].total, found.people.disputed) == (29, 1)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("id,verdict\nc0,incorrect\n", ("--grader", "checker", "--by", "model")),
        ("id,verdict,grader,by\nc0,incorrect,checker,LLM\n", ()),
        ("id,verdict,judge_model\nc0,incorrect,checker\n", ()),
        ("id,verdict,grader\nc0,incorrect,gpt-4o\n", ()),
    ],
)
def test_a_models_imported_grades_are_never_published_as_peoples(thirty, tmp_path, text, options):
    (tmp_path / "grades.csv").write_text(text)
    assert (
        "Took 1 grade to be a model's"
        in thirty.command("review", "--import", tmp_path / "grades.csv", *options).stderr
    )
    found = summary(thirty)
    assert (found.people, found.grading.sources["api"]["model"]) == (None, 1)
    assert "by people" not in (thirty.archive / "summary.md").read_text()


def test_only_a_whole_sample_gives_an_estimate_and_picked_grades_never_enter_it(thirty):
    session = session_of(thirty, sample=10)
    assert session.sample == session_of(thirty, grader="bo", sample=20).sample[:10]
    picked = [case["id"] for case in cases(30) if case["id"] not in session_of(thirty, sample=20).sample]
    import_text(thirty, verdicts(picked, "incorrect"), grader="ada")
    for position in range(9):
        session.choose(position, "correct", "")
    assert summary(thirty).grading.estimates["api"].value is None
    session.choose(9, "incorrect", "")
    found = summary(thirty).grading.estimates["api"]
    assert (found.cases, found.ungraded, found.value) == (10, 10, 0.9)
    assert found.low < 0.7
    assert "by a random sample of 10" in (thirty.archive / "summary.md").read_text()
    with pytest.raises(InputError, match="neither --uncertain"):
        session_of(thirty, sample=5, only_uncertain=True)


@pytest.mark.parametrize("labels", [20, 50, 100])
def test_the_estimates_interval_covers_the_truth(labels):
    chance, covered = random.Random(labels), []
    for rate, (keeps_passes, keeps_misses) in product(
        (0.3, 0.7, 0.95), ((0.97, 0.97), (0.75, 0.95), (0.98, 0.6))
    ):
        hits = 0
        for _ in range(250):
            people = [chance.random() < rate for _ in range(150)]
            machine = [chance.random() < (keeps_passes if y else 1 - keeps_misses) for y in people]
            _, low, high = corrected_rate(
                list(zip(people, machine, strict=True))[:labels], sum(machine) / 150, 150
            )
            hits += low <= rate <= high
        covered.append(hits / 250)
    assert sum(covered) / len(covered) >= 0.94
    assert min(covered) >= 0.9  # 93%, less the noise of 250 trials.
