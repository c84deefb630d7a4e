"""What people read beside the rows: the pages, and what was changed once the scores were known."""

import pytest

from fineval_repro.audit.findings import Check
from fineval_repro.audit.verify import verify
from fineval_repro.publish.signing import sign_archive
from tests.support.projects import CASES, command, read_rows
from tests.support.publisher import EXPORT, SEAL, publish


@pytest.mark.parametrize("page", ["report.html", "summary.md"])
def test_a_page_with_a_false_figure_fails_and_cannot_be_sealed(publication, forgery, page):
    forgery.replace(page, b"50%", b"90%")
    forgery.remove(SEAL)
    assert [(each.check, each.where) for each in verify(forgery.relist()).findings] == [(Check.PAGES, page)]
    with pytest.raises(Exception, match="does not verify"):
        sign_archive(forgery.root, publication.private_key, str)


def test_a_page_of_other_report_code_is_named_as_unchecked(forgery):
    forgery.edit(EXPORT, lambda export: export.update(report_code="0" * 64))
    forgery.replace("report.html", b"50%", b"90%")
    told = " ".join(command("verify", forgery.relist()).stdout.split())
    assert "report.html: other report code drew them, so their figures are unchecked" in told
    assert "fineval-repro report ARCHIVE" in told


def shown(archive):
    return " ".join(command("verify", archive).stdout.split()), (archive / "report.html").read_text()


def test_misses_that_were_ungraded_or_dropped_after_the_run_show_with_the_headline_before(tmp_path):
    publication = publish(tmp_path)
    assert all("No key was changed" in text for text in shown(publication.archive))
    revenue, staff, _, dividend = CASES
    publication.project.set_cases([revenue, staff | {"graded": "false", "expected": ""}, dividend])
    project = publication.project.run_until()
    assert project.metrics["recorded"]["passed"] == 1
    for text in shown(project.archive):
        assert "recorded: 1 key changed and 1 case dropped after these answers were first scored." in text
        assert "Before that, passed was 50% of 4." in text


def test_a_key_that_was_fitted_after_a_try_shows_too_and_one_that_was_put_back_does_not(project):
    project.stages("plan").command("try")
    project.set_cases([CASES[0] | {"expected": "$5 million"}, *CASES[1:]])
    [row] = read_rows(project.run_until("export").archive / "score/revisions.jsonl")
    assert (row["keys_changed"], row["cases_dropped"]) == (1, 0)
    project.set_cases(CASES)
    assert not (project.run_until("export").archive / "score/revisions.jsonl").exists()


def test_other_runs_of_the_system_are_counted(project):
    project.run_until("export").afresh("export").afresh("export")
    for text in shown(project.archive):
        assert "8 other calls to that system on these questions, and 2 other runs" in text
