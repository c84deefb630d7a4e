import pytest

from fineval_repro.errors import InputError
from fineval_repro.format.calls import ROSTER
from fineval_repro.format.scores import SCORES, TREC_QRELS, TREC_RUN
from tests.support.projects import CASES, DOCUMENTS, small_project

REVENUE, *OTHERS = CASES
WITH_SNIPPET = [REVENUE | {"gold_snippet": "helped by strong demand for cordless drills"}, *OTHERS]


def test_every_call_is_scored_against_its_own_key_and_again_to_the_same_digest(project):
    project.set_cases(WITH_SNIPPET)
    targets = [{"name": name, "kind": "lexical"} for name in ("one", "two")]
    project.set_params(targets=targets, run={"repeats": 2}, score={"k": 5})
    result = project.run_until("score").api.result("score")
    scores = list(result.rows(SCORES))
    assert [s.call_id for s in scores] == list(next(project.api.result("run").rows(ROSTER)).calls())
    assert [s.passed for s in scores] == [True] * 8 + [False] * 4 + [True] * 4
    assert [s.retrieval and s.retrieval.precision for s in scores] == [0.2] * 4 + [None] * 12
    assert (result.manifest.settings, "scorer" in result.manifest.versions) == ({"k": 5}, True)
    assert project.stages("score").api.result("score").digest == result.digest


def test_a_corrected_key_is_scored_without_a_new_run(project):
    project.run_until("score").set_cases([REVENUE | {"expected": "$999 million"}, *OTHERS])
    assert not next(project.stages("suite", "score").api.result("score").rows(SCORES)).passed


def test_answers_are_never_scored_against_other_questions_or_documents(project):
    project.run_until("run").set_cases(CASES[::-1])
    with pytest.raises(InputError, match="changed since the last run"):
        project.stages("suite", "score")
    project.set_cases(CASES)
    project.set_documents([*DOCUMENTS[:2], DOCUMENTS[2] | {"published_on": "2020-01-01"}])
    with pytest.raises(InputError, match="changed since the last run"):
        project.run_until("suite").stages("score")


def test_withheld_trec_files_cannot_be_guessed_from_the_public_scores(tmp_path):
    results = []
    for name in ("one", "two"):
        project = small_project(tmp_path / name)
        project.set_cases(WITH_SNIPPET)
        results.append(project.run_until("score").api.result("score"))
    one, two = (result.manifest.files for result in results)
    assert [one[name] == two[name] for name in (SCORES.name, TREC_QRELS, TREC_RUN)] == [True, False, False]
    assert next(results[0].lines(TREC_RUN)).startswith(b"lexical/revenue/1 Q0 passage-1 1 ")
