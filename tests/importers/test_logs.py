"""From another harness's log to a verified archive."""

import json

import pytest

from fineval_repro.api.projects import init
from fineval_repro.audit.verify import verify
from fineval_repro.errors import InputError
from tests.support.projects import Workspace, command, contents, read_rows

SAMPLES = "lm-eval/samples_finance_2027-01-04T10-17-17.359189.jsonl"
BATCH = ["openai-batch/input.jsonl", "openai-batch/output.jsonl", "cases.jsonl"]


def imported(folder, *logs):
    init(folder / "project", logs, None)
    return Workspace(folder / "project", folder / "store")


def page(project):
    return " ".join((project.archive / "summary.md").read_text().replace("\\", "").split())


@pytest.mark.parametrize(
    ("logs", "passed", "told"),
    [
        (
            ["inspect/finance.eval"],
            [4],
            "Inspect printed 80% for inspect_match, because it leaves out 2 failed",
        ),
        (["inspect/finance.json"], [4], "Inspect printed 80% for inspect_match"),
        (["promptfoo/results.json"], [4, 3], "promptfoo_passed and our rules agree on all 5 answers"),
        ([SAMPLES], [4], "lm_eval_exact_match_strict_match | 50%"),
        (["ragas/results.csv"], [4], "Ragas printed 80% for ragas_string_present, because it leaves out 1"),
        (["ragas/results.jsonl"], [4], "Ragas printed 80%"),
        (["deepeval"], [4], "DeepEval printed 80% for deepeval_exact_match"),
        ([*BATCH, "openai-batch/errors.jsonl"], [4], ""),
        ([*BATCH, "openai-batch/errors-expired.jsonl"], [4], ""),
    ],
    ids=lambda value: value[-1] if isinstance(value, list) and isinstance(value[0], str) else "",
)
def test_each_real_log_gives_its_outcomes_and_nothing_of_its_machine(real_data, tmp_path, logs, passed, told):
    project = imported(tmp_path, *(real_data / "harness-logs" / log for log in logs)).run_until()
    assert [round(each["passed"] * 6) for each in project.metrics.values()] == passed
    assert [round(each["errors"] * 6) for each in project.metrics.values()] == [1] * len(passed)
    assert verify(project.archive).ok
    assert told in page(project)
    kept = b"".join(data for name, data in contents(project.root).items() if not name.startswith(".git/"))
    assert [
        word for word in (b"Traceback", b"/srv/", b"BaseHTTP", b"18431", b"RetryError") if word in kept
    ] == []


def sample(name, answer, score, key="420", **more):
    output = {"completion": answer, "model": "m"}
    scores = {"match": {"value": score}} if score is not None else {}
    return {
        "id": name,
        "epoch": 1,
        "input": f"What is figure {name}?",
        "target": key,
        "output": output,
        "scores": scores,
    } | more


def inspect_log(path, samples, task="figures", model="openai/m"):
    spec = {"task": task, "model": model, "dataset": {}, "scorers": [{"name": "match"}]}
    path.write_text(json.dumps({"status": "success", "eval": spec, "samples": samples}, indent=2))
    return path


@pytest.fixture
def log(tmp_path):
    samples = [sample("a", "420", "C"), sample("b", "4200", "C"), sample("c", "Four hundred twenty", "I")]
    return inspect_log(
        tmp_path / "log.json", [*samples, sample("d", "", None, error={"message": "/home/me/x.py"})]
    )


def test_two_commands_give_an_archive_that_lists_the_disagreements_and_git_gets_no_answer(log, tmp_path):
    project = Workspace(tmp_path / "new", tmp_path / "store")
    command("init", project.root, "--from", log)
    told = " ".join(project.command("repro").stdout.split())
    assert "only Inspect's inspect_match passes 1 case: b." in told
    assert "only our rules pass 1 case: c." in told
    grades = read_rows(project.archive / "grades/grades.jsonl")
    assert [(row["case_id"], row["verdict"], row["by"]) for row in grades] == [
        ("a", "correct", "imported"), ("b", "correct", "imported"), ("c", "incorrect", "imported"),
    ]  # fmt: skip
    assert "answers/" not in project.commit().git("ls-files")


def test_a_corrected_key_sets_the_harnesss_verdict_aside(log, tmp_path):
    project = imported(tmp_path, log)
    suite = project.root / "suite.jsonl"
    suite.write_text(suite.read_text().replace('"420"', '"421"', 1))
    assert project.run_until().metrics["openai/m"]["best_passed"] == 1 / 4
    assert "left out for a changed key: 1 call" in page(project)


def test_tasks_share_a_target_and_a_second_run_of_one_is_another(tmp_path):
    logs = [
        inspect_log(tmp_path / f"{n}.json", [sample(1, answer, "C", input=f"Figure {task}?")], task)
        for n, (task, answer) in enumerate([("one", "420"), ("two", "420"), ("one", "$420")])
    ]
    roster = json.loads((imported(tmp_path, *logs).run_until().archive / "run/roster.json").read_text())
    assert (roster["cases"], roster["targets"]) == (["one/1", "two/1"], ["openai/m", "openai/m-2"])


def test_a_models_path_is_no_name_and_a_score_with_no_pass_mark_is_no_verdict(tmp_path):
    samples = [sample("a", "420", 0.7), sample("b", "1", float("nan"))]
    project = imported(
        tmp_path, inspect_log(tmp_path / "log.json", samples, model="hf//home/me/m")
    ).run_until()
    assert project.metrics["target"]["inspect_match"] == 0.7
    assert not (project.archive / "grades").exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data: data[:-200], "cannot be read as a log of Inspect"),
        (lambda data: data.replace(b'"epoch"', b'"era"'), "KeyError: 'epoch'"),
        (lambda _: b"id,answer\n1,2\n", "neither an archive nor a log"),
        (lambda data: data.replace(b'"success"', b'"cancelled"'), "did not finish"),
        (lambda _: b"", "neither an archive nor a log"),
    ],
)
def test_a_damaged_log_is_named_and_nothing_is_written(log, tmp_path, change, message):
    log.write_bytes(change(log.read_bytes()))
    with pytest.raises(InputError, match=message):
        imported(tmp_path, log)
    assert not (tmp_path / "project").exists()


def test_a_failed_call_with_no_key_and_a_system_prompt_do_no_harm(tmp_path):
    turns = [("system", "SECRET"), ("user", "How many?"), ("assistant", "The answer is")]
    asked = [{"role": role, "content": text} for role, text in turns]
    samples = [sample("a", "420", "C", "", input=asked), sample("b", "", None, "", error={"message": "x"})]
    project = imported(tmp_path, inspect_log(tmp_path / "log.json", samples)).run_until()
    assert read_rows(project.root / "suite.jsonl")[0] == {"id": "a", "question": "How many?"}
    assert verify(project.archive).ok


def test_a_second_log_with_another_key_brings_its_answers_and_not_its_verdicts(tmp_path):
    logs = [inspect_log(tmp_path / f"{k}.json", [sample("a", "7", "C", k)], model=k) for k in ("420", "7")]
    assert imported(tmp_path, *logs).run_until().metrics["7"]["best_passed"] == 0


def test_two_batches_with_the_same_ids_keep_their_own_answers(tmp_path):
    for model in ("gpt-4", "gpt-4o"):
        request = {"model": model, "messages": [{"role": "user", "content": "Who?"}]}
        reply = {"model": f"{model}-2026-01-01", "choices": [{"message": {"content": model}}]}
        (tmp_path / f"{model}-in.jsonl").write_text(json.dumps({"custom_id": "a", "body": request}))
        response = {"status_code": 200, "body": reply}
        (tmp_path / f"{model}-out.jsonl").write_text(json.dumps({"custom_id": "a", "response": response}))
    project = imported(tmp_path, *sorted(tmp_path.glob("*.jsonl")))
    assert [read_rows(project.root / f"answers/{n}.jsonl")[0]["answer"] for n in (1, 2)] == [
        "gpt-4",
        "gpt-4o",
    ]
