import pytest

from fineval_repro.errors import InputError
from fineval_repro.format.keys import CASES as PUBLIC_CASES
from tests.support.projects import CASES, DOCUMENTS

REVENUE, *OTHERS = CASES
UNDATED = {
    "document_id": "acme-note",
    "company": "ACME",
    "text": "A note on the foundry, with no date at all.",
}


def digests(project):
    project.stages("suite")
    return [project.api.result(stage).digest for stage in ("queries", "keys")]


def problems(project, cases):
    project.set_cases(cases)
    with pytest.raises(InputError) as caught:
        project.run_until("suite")
    assert not (project.root / "work/suite-is-valid").exists()
    return caught.value.problems


def notes(project, cases, capsys):
    project.set_cases(cases)
    project.run_until("suite")
    return capsys.readouterr().err


def test_only_an_edit_to_what_targets_see_changes_the_queries(project):
    queries, keys = digests(project.run_until("normalize"))
    marker = (project.root / "work/suite-is-valid").read_bytes()
    assert digests(project) == [queries, keys]
    for edit in ({"expected": "$411 million"}, {"kind": "other"}, {"source_page": 1}):
        project.set_cases([REVENUE | edit, *OTHERS])
        assert [a == b for a, b in zip(digests(project), (queries, keys), strict=True)] == [True, False]
    project.set_cases([REVENUE | {"as_of": "2025-01-01"}, *OTHERS])
    assert digests(project)[0] != queries
    assert (project.root / "work/suite-is-valid").read_bytes() == marker


def test_public_files_hold_no_question_key_or_unnamed_column(project):
    project.set_cases([REVENUE | {"gold_snippet": "cordless drills", "owner": "treasury"}])
    project.run_until("suite")
    folders = [project.api.result(stage).folder for stage in ("queries", "keys")]
    public = "".join(path.read_text() for folder in folders for path in folder.glob("*.json*"))
    assert "extraction" in public
    assert not [
        word for word in ("What was", "million", "cordless", "treasury", "acme-2023") if word in public
    ]


def test_faults_in_cells_and_against_the_corpus_come_in_one_message(project):
    found = problems(
        project,
        [
            REVENUE,
            REVENUE,
            REVENUE | {"id": "c", "source_doc": "acme_2023"},
            REVENUE | {"id": "d", "company": "ACMEE", "source_page": 3},
        ],
    )
    assert found == (
        "suite.csv row 3: the id 'revenue' is already used in suite.csv row 2",
        "suite.csv row 4: the document 'acme_2023' is not in the sources; the nearest is 'acme-2023'",
        "suite.csv row 5: no document in the sources has the company 'ACMEE'; the nearest is 'ACME'",
        "suite.csv row 5: page 3 is past the end of acme-2023, which has 2",
    )


def test_evidence_must_be_known_by_its_case_and_the_day_itself_counts(project):
    project.set_documents([*DOCUMENTS, UNDATED])
    late, undated = problems(
        project,
        [
            REVENUE | {"id": "same-day", "as_of": "2024-02-20"},
            REVENUE | {"id": "day-before", "as_of": "2024-02-19"},
            REVENUE | {"id": "undated", "as_of": "2030-01-01", "source_doc": "acme-note", "source_page": 1},
        ],
    )
    assert "row 3: its evidence acme-2023 was published on 2024-02-20, after as_of 2024-02-19" in late
    assert "row 4: its evidence acme-note has no published_on" in undated


def test_frozen_cases_are_told_their_age_newer_documents_and_undated_ones(project, capsys):
    project.set_documents([*DOCUMENTS, UNDATED])
    cases = [REVENUE | {"as_of": "2024-06-30"}, REVENUE | {"id": "fresh", "as_of": "2025-02-18"}, *OTHERS]
    said = notes(project, cases, capsys)
    assert "2 of 5 cases frozen; their labels are" in said
    assert "newer documents are in scope of 1 frozen case: revenue." in said
    assert "never count as known to a frozen case: acme-note." in said
    newer = [case.newer_documents for case in project.api.result("keys").rows(PUBLIC_CASES)]
    assert newer == [1, 0, None, None, None]


def test_only_covered_says_how_many_cases_it_left_out_and_why(project, capsys):
    project.set_params(suite={"path": "suite.csv", "only_covered": True})
    said = notes(
        project, [*CASES, REVENUE | {"id": "x", "source_doc": "zinc-2024", "company": "ZINC"}], capsys
    )
    assert "leaves out 1 of 5 cases, because the sources lack the documents zinc-2024" in said
    assert project.api.result("keys").manifest.settings == {"cases_left_out": 1}
    assert len(list(project.api.result("keys").rows(PUBLIC_CASES))) == 4


def test_only_covered_does_not_leave_an_empty_suite(project):
    project.set_params(suite={"path": "suite.csv", "only_covered": True})
    project.set_cases([REVENUE | {"source_doc": "zinc-2024"}])
    with pytest.raises(InputError, match="No case of"):
        project.run_until("suite")


def test_blind_spots_are_pointed_out_and_a_sound_suite_hears_none(project, capsys):
    said = notes(project, [REVENUE | {"difficulty": "Routine", "company": "BOLT"}], capsys)
    for spot in (
        "no case is unanswerable",
        "difficulty is routine",
        "too small to judge",
        "another company's",
    ):
        assert spot in said
    sound = [REVENUE | {"id": n, "difficulty": "hard", "refusal_expected": n == 0} for n in range(5)]
    project.set_cases(sound)
    project.stages("suite")
    assert capsys.readouterr().err == "suite: 5 cases\n"


def test_snippets_that_are_not_found_or_on_another_page_are_named(project, capsys):
    snippets = {
        "found": "REVENUE for 2023 was $ 410",
        "lost": "Revenue was flat",
        "moved": "sells hand tools",
    }
    said = notes(project, [REVENUE | {"id": name, "gold_snippet": s} for name, s in snippets.items()], capsys)
    assert "2 of 3 gold snippets found" in said
    assert "suite.csv row 3, lost: 'Revenue was flat' in acme-2023" in said
    assert "moved (page 1, not 2)" in said
