"""check, compare and history, on archives that the real stages made."""

import json
import shutil

import pytest

from fineval_repro import versions
from fineval_repro.analysis.comparison import compare_runs
from fineval_repro.api.runs import history
from fineval_repro.audit.verify import open_archive
from fineval_repro.errors import CheckFailedError, InputError
from tests.support.projects import CASES, DOCUMENTS, Workspace, read_rows, small_project

# Its answers come from a file that no manifest covers, as a hosted model's would.
TARGET = """
import json, pathlib, uuid

def ask(question, **_):
    state = json.loads(pathlib.Path({state!r}).read_text())
    cited = dict(document_id="acme-2023", page=state["page"], chunk_id=uuid.uuid4().hex)
    return dict(answer=state["answer"], model=state["model"], citations=[cited], id=uuid.uuid4().hex)
"""
API = {"name": "api", "kind": "python", "function": "drifting_target:ask"}
LEXICAL = {"name": "lexical", "kind": "lexical"}


@pytest.fixture(scope="module")
def state(tmp_path_factory):
    return tmp_path_factory.mktemp("target") / "state.json"


def make(folder, state, answer="$410 million", page=2, model="one"):
    project = small_project(folder)
    state.write_text(json.dumps({"answer": answer, "page": page, "model": model}))
    (project.root / "drifting_target.py").write_text(TARGET.format(state=str(state)))
    return project.set_params(targets=[API, LEXICAL])


@pytest.fixture(scope="module")
def published(tmp_path_factory, state):
    project = make(tmp_path_factory.mktemp("publisher"), state)
    return project.set_params(export={"publish": ["answer_hashes"]}).run_until()


@pytest.fixture
def reproducer(tmp_path, state, published):
    """Makes the same project with a store of its own, and so with other salts."""

    def made(**answers):
        project = make(tmp_path, state, **answers)
        shutil.copytree(published.archive, project.root / "runs" / published.archive.name)
        return project.set_params(reproduces={"archive": f"runs/{published.archive.name}", "margin": 0})

    return made


def printed(capsys):
    return " ".join(capsys.readouterr().out.split())


def differs(project, capsys):
    with pytest.raises(CheckFailedError, match="The result differs"):
        project.run_until()
    return printed(capsys)


def test_another_store_latency_and_invented_ids_still_reproduce(reproducer, published, capsys):
    project = reproducer().run_until()
    text = printed(capsys)
    assert f"{published.archive.name} is reproduced" in text
    assert "Identical answers, by their hashes: 8 of 8" in text
    assert "Noted" not in text
    assert text.endswith(f"runs/{project.archive.name}/report.html Digest: {project.api.digest('export')}")
    for name in ("metrics.json", "work/check/segments.csv"):
        assert (project.root / name).read_bytes() == (published.root / name).read_bytes()


def test_metrics_hold_totals_and_segments(published):
    metrics = json.loads((published.root / "metrics.json").read_text())["api"]
    assert (metrics["passed"], metrics["passed_by_segment"]["company=ACME"]) == (0.25, 0.5)


def test_different_answers_from_the_same_inputs_are_named_with_their_cases(reproducer, capsys):
    project = reproducer(answer="$999 million")
    text = differs(project, capsys)
    assert "Cause: same inputs, different answers: api." in text
    assert "revenue, api: correct to incorrect" in text
    assert "by their hashes: 4 of 8" in text
    assert read_rows(project.root / "work/check/differences.jsonl")[0]["case_id"] == "revenue"


def test_other_citations_are_a_different_result(reproducer, capsys):
    assert "staff, api: other citations" in differs(reproducer(page=1), capsys)


def test_other_source_bytes_are_named(reproducer, capsys):
    project = reproducer()
    project.set_documents([*DOCUMENTS[:2], DOCUMENTS[2] | {"text": "Bolt Freight employed 7 people in all."}])
    assert "Cause: source bytes: 1 document changed (bolt-2024)" in differs(project, capsys)


def test_a_dropped_case_is_no_reproduction_and_a_dropped_target_is_named(reproducer, capsys):
    project = reproducer().set_params(targets=[API])
    project.set_cases(CASES[:3])
    text = differs(project, capsys)
    assert "questions: 1 case removed (dividend)" in text
    assert "Not tried, as params.yaml lacks them: lexical" in text


def test_other_code_behind_a_target_is_named(reproducer, capsys):
    project = reproducer(answer="$1")
    with (project.root / "drifting_target.py").open("a") as file:
        file.write("# edited\n")
    assert "Cause: target commit: api" in differs(project, capsys)


def test_other_versions_and_an_added_target_with_the_same_result_are_only_noted(
    reproducer, capsys, monkeypatch
):
    monkeypatch.setattr(versions, "SCORER", "next")
    monkeypatch.setattr(versions, "EXTRACTOR", "next")
    reproducer().set_params(targets=[API, LEXICAL, LEXICAL | {"name": "mine"}]).run_until()
    text = printed(capsys)
    assert "is reproduced" in text
    assert all(note in text for note in ("Noted: scorer version", "other versions: extractor", "run: mine"))


def test_a_failed_gate_exits_1_after_the_archive_and_the_result(project):
    project.set_params(gates=[{"at_least": 0.99}]).run_until("export")
    done = project.command("stage", "check", expect=1)
    assert "FAILED lexical: passed at least 99%" in done.stdout
    assert project.archive.name in done.stdout
    assert (project.root / "metrics.json").is_file()


def test_check_refuses_a_summary_that_was_edited_after_export(project):
    summary = project.run_until("export").archive / "summary.json"
    summary.chmod(0o644)
    summary.write_bytes(summary.read_bytes().replace(b'"value": 0.0', b'"value": 0.9'))
    with pytest.raises(CheckFailedError, match="changed after it was exported"):
        project.stages("check")


def test_a_corrected_key_gives_a_new_score_beside_the_old_and_compare_names_the_key(tmp_path, state):
    project = make(tmp_path, state).run_until("export")
    before = project.archive
    project.set_cases([CASES[0] | {"expected": "$420 million"}, *CASES[1:]])
    after = project.stages("plan", "suite", "score", "export").archive

    refused = project.command("compare", before, after, "--json", expect=2)
    assert "answer keys: changed for revenue" in refused.stderr
    assert json.loads(refused.stdout)["targets"] == []
    asked = project.command("compare", before, after, "--common").stdout
    assert "Cause: answer keys: changed for revenue" in asked
    assert "Went down: revenue" in asked

    (timeline,) = history(project.root / "runs").timelines
    assert [(run.archive_id, run.exports) for run in timeline.runs] == [(after.name, 2)]


def test_a_changed_key_is_named_across_stores_too(reproducer, capsys):
    project = reproducer()
    project.set_cases([CASES[0] | {"expected": "$420 million"}, *CASES[1:]])
    assert "Cause: answer keys" in differs(project, capsys)


def test_compare_pairs_chosen_targets_and_refuses_unknown_ones(published):
    run = open_archive(published.archive)
    (pair,) = compare_runs(run, run, targets=("api", "lexical")).targets
    assert set(pair.by_segment) == set(open_archive(published.archive).summary.pairs[0].by_segment)
    with pytest.raises(InputError, match="--targets"):
        compare_runs(run, run, targets=("api", "nobody"))


def test_history_follows_each_segment_and_marks_a_changed_model(tmp_path, state):
    make(tmp_path, state).run_until("export")
    project = Workspace(tmp_path / "project", tmp_path / "store")
    state.write_text(json.dumps({"answer": "$1", "page": 2, "model": "two"}))
    project.run_until("export")
    (timeline,) = json.loads(project.command("history", "--json").stdout)["timelines"]
    assert {"kind": "model", "target": "api"} in timeline["runs"][1]["marks"]
    acme = next(s for s in timeline["series"] if (s["target"], s["segment"]) == ("api", "company=ACME"))
    assert [point["value"] for point in acme["points"]] == [0.5, 0]
    assert "the model behind api changed" in project.command("history").stdout


def test_history_keeps_unrelated_evaluations_apart(reproducer):
    project = reproducer().set_params(name="unrelated")
    project.set_cases(CASES[:2])
    found = history(project.run_until("export").root / "runs")
    assert [timeline.name for timeline in found.timelines] == ["small", "unrelated"]


def test_history_of_many_archives_names_one_that_does_not_verify_and_shows_the_rest(project, published):
    for number in range(17):
        shutil.copytree(published.archive, project.root / "runs" / f"copy-{number}")
    (project.root / "runs/copy-3/score/scores.jsonl").unlink()
    done = project.command("history", expect=1)
    assert "copy-3: score/scores.jsonl: is missing" in done.stderr
    assert "small: 1 run" in done.stdout


def test_history_notices_a_change_to_an_archive_that_it_has_read_before(tmp_path, published):
    archive = shutil.copytree(published.archive, tmp_path / "runs/copy")
    assert history(archive.parent) == history(archive.parent)
    assert history(archive.parent, "cite_valid").timelines[0].measure == "cite_valid"
    scores = archive / "score/scores.jsonl"
    scores.chmod(0o644)
    scores.write_bytes(scores.read_bytes().replace(b'"passed":false', b'"passed": true'))
    assert [each.path for each in history(archive.parent).unreadable] == ["copy"]
