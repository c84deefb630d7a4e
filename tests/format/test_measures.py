"""An archive declares its measures, so that versions with more or fewer of them can check it."""

import json
import threading

import pytest

from fineval_repro.analysis.measures import MEASURES, Measure
from fineval_repro.audit.findings import Check
from fineval_repro.audit.verify import verify
from fineval_repro.files import bundled
from tests.fixtures import format_1
from tests.support.projects import CASES
from tests.support.publisher import Forgery, publish

NEW = Measure("cites_twice", "citations", "Cites twice", lambda call: len(call.capture.citations) > 1)
OLD_ARCHIVES = [
    *format_1.FOLDER.glob("20*"),
    *(path.parent for path in bundled("runs").glob("*/summary.json")),
]


@pytest.mark.parametrize("archive", sorted(OLD_ARCHIVES), ids=lambda path: path.name)
def test_an_added_measure_leaves_old_archives_verifying(archive, monkeypatch):
    monkeypatch.setitem(MEASURES, NEW.name, NEW)
    audit = verify(archive)
    assert audit.ok
    assert NEW.name not in audit.archive.summary.total.figures["bm25"]


def test_a_later_versions_measure_is_named_as_not_checked_and_all_else_is_checked(tmp_path):
    with pytest.MonkeyPatch.context() as later_version:
        later_version.setitem(MEASURES, NEW.name, NEW)
        later_version.setattr("fineval_repro.publish.export.report_code", lambda: "0" * 64)
        archive = publish(tmp_path).archive
        assert NEW.name in verify(archive).archive.summary.total.figures["lexical"]
    audit = verify(archive)
    assert audit.ok
    assert "could not check the measures that a later version added: cites_twice" in audit.not_checked
    forgery = Forgery(archive)
    forgery.insist(
        "summary.json", lambda s: s["segments"][-1]["figures"]["lexical"]["passed"].update(value=0.95)
    )
    assert set(verify(forgery.rehash()).failures) == {Check.SUMMARY}


def test_an_honest_archive_with_patterns_verifies_from_a_thread(project, tmp_path):
    project.set_cases([case | {"required_patterns": r"\d+"} for case in CASES])
    archive, audits = project.run_until("export").archive, []
    project.command("disclose", archive, "--case", "revenue", "--out", tmp_path / "openings")
    thread = threading.Thread(target=lambda: audits.append(verify(archive, openings=tmp_path / "openings")))
    thread.start()
    thread.join()
    assert (audits[0].findings, audits[0].scored_again) == ([], 1)
    assert json.loads((archive / "PUBLIC_EXPORT.json").read_text())["measures"] == list(MEASURES)
