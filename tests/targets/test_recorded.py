import json
import shutil

import pytest

from fineval_repro.errors import InputError
from fineval_repro.format.calls import TARGETS
from tests.support.projects import read_rows
from tests.targets.driving import answers, captures, errors, files_holding


def use_recorded(project, name, text=None, **run):
    if text is not None:
        (project.root / name).write_text(text)
    project.set_params(targets=[{"name": "elsewhere", "kind": "recorded", "path": name}], run=run)
    return project


def test_a_missing_answer_is_an_error_and_no_case_is_dropped(project):
    text = "ID,Answer,Document ID,Page,Latency ms\nstaff,0,bolt-2024,1,12.5\nrevenue,,,,\n"
    use_recorded(project, "answers.csv", text).run_until()
    assert errors(project) == ["empty", None, "missing", "missing"]
    staff = captures(project)[1]
    assert (staff.latency_us, staff.citations[0].document_id, staff.citations[0].page) == (
        12500,
        "bolt-2024",
        1,
    )
    assert answers(project)[1].text == "0"
    assert read_rows(project.archive / TARGETS.path)[0]["timing"] == "recorded"


def test_rows_of_one_case_are_its_repeats_in_order(project):
    rows = [
        {"id": "revenue", "answer": text, "citations": [{"document_id": "acme-2023", "page": 2}]}
        for text in "ab"
    ]
    use_recorded(project, "answers.jsonl", "\n".join(map(json.dumps, rows)), repeats=2).run_until("run")
    assert [(answer.text, answer.citations[0].page) for answer in answers(project)[:2]] == [
        ("a", 2),
        ("b", 2),
    ]


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("id,answer\nstaff,1\nstaff,2\n", "'staff' has 2 rows"),
        (
            "id,answer,citations\n,1,\nstaff,2,[oops\n",
            "row 2: it has no id, and no question\n.*row 3: citations must be",
        ),
        ('id,answer,latency_ms\nstaff,1,"1,250"\n', "row 2: latency_ms must be"),
        ("id,answer,input_tokens\nstaff,1,12.000\n", "row 2: input_tokens must be"),
        ("id,reply\nstaff,1\n", "answer"),
    ],
)
def test_an_unclear_file_is_refused(project, text, told):
    with pytest.raises(InputError, match=told):
        use_recorded(project, "answers.csv", text).run_until("run")


def test_a_financebench_results_file_loads_as_it_is(project, real_data):
    source = sorted((real_data / "financebench/results").iterdir())[0]
    rows = read_rows(shutil.copy(source, project.root))
    project.set_cases([{"id": row["financebench_id"], "question": "q", "expected": "1"} for row in rows])
    use_recorded(project, source.name).run_until("run")
    assert [answer.text.strip() for answer in answers(project)] == [
        str(r["model_answer"]).strip() for r in rows
    ]
    assert files_holding("gold_answer", project.store) == []
