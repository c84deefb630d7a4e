import hashlib
import json
import os
import zipfile

import pytest

from fineval_repro.audit.verify import open_archive
from fineval_repro.errors import CheckFailedError
from tests.support.json_api import json_api
from tests.support.projects import CASES, contents, read_rows, small_project

OPTIONAL_FILES = {
    "questions": "queries/private/questions.jsonl",
    "answer_keys": "keys/private/keys.jsonl",
    "source_urls": "fetch/private/source_urls.jsonl",
    "error_sizes": "score/private/error_sizes.jsonl",
    "answer_hashes": "run/private/answer_hashes.jsonl",
}


def everything_in(folder):
    return b"\n".join(contents(folder).values()).decode()


def test_a_default_archive_holds_no_question_key_answer_or_document_text(project):
    archive = project.run_until("export").archive
    assert not list(archive.glob("*/private"))
    for text in (*(case["question"] for case in CASES), "$410 million", "cordless drills", '"salt"'):
        assert text not in everything_in(archive)


def test_scores_have_the_same_hash_in_both_inventories(project):
    archive = project.run_until("export").archive
    hashes = [json.loads((archive / n).read_text()) for n in ("SHA256SUMS.json", "ORIGINAL_SHA256SUMS.json")]
    stored = project.api.result("score").checked_path("scores.jsonl").read_bytes()
    assert {listed["score/scores.jsonl"] for listed in hashes} == {hashlib.sha256(stored).hexdigest()}


def test_each_publish_option_adds_its_own_file_in_a_new_archive(project):
    project.run_until("score")
    for option, path in OPTIONAL_FILES.items():
        archive = project.set_params(export={"publish": [option]}).stages("export").archive
        assert [name for name in contents(archive) if "/private/" in name] == [path]
    assert len(list((project.root / "runs").iterdir())) == len(OPTIONAL_FILES)


def test_exporting_again_leaves_the_archive_as_it_is(project):
    before = contents(project.run_until("export").root / "runs")
    project.stages("score", "export")
    assert contents(project.root / "runs") == before


def test_a_damaged_archive_is_reported_and_never_overwritten(project):
    page = project.run_until("export").archive / "summary.md"
    page.write_text("All passed.")
    with pytest.raises(CheckFailedError, match=r"summary\.md"):
        project.stages("export")
    assert page.read_text() == "All passed."


def test_the_plain_hash_and_length_of_a_short_answer_are_published_only_when_asked(project):
    plain_hash = hashlib.sha256(b"Yes").hexdigest()
    with json_api(lambda *_: {"answer": "Yes"}) as api:
        project.set_params(targets=[{"name": "api", "kind": "http", "url": api.url}]).run_until("export")
    assert plain_hash not in everything_in(project.archive)
    for row in read_rows(project.archive / "run/captures.jsonl"):
        assert len("Yes") not in row.values()
    project.set_params(export={"publish": ["answer_hashes"]}).stages("export")
    assert plain_hash in everything_in(project.archive)


def test_a_run_with_a_failed_call_exports(project):
    with json_api(lambda r, _: (500, {}, {}) if "employed" in r["question"] else {"answer": "410"}) as api:
        project.set_params(targets=[{"name": "api", "kind": "http", "url": api.url}]).run_until("export")
    assert open_archive(project.archive).summary.targets[0].errors == {"http": 1}


def test_the_zip_is_the_same_whenever_it_is_made_and_verifies_with_its_seal(project, tmp_path):
    archive = project.run_until("export").archive
    project.command("keygen", tmp_path / "publisher.key")
    project.command("sign", archive, "--key", tmp_path / "publisher.key")
    project.command("export", "--zip")
    zipped = archive.with_name(f"{archive.name}.zip")
    first = zipped.read_bytes()
    for path in archive.rglob("*"):
        os.utime(path, (1e9, 1e9))
    (archive / ".DS_Store").write_text("left by a file browser")
    project.command("export", archive, "--zip")
    assert zipped.read_bytes() == first
    assert f"{archive.name}/seal.sigstore.json" in zipfile.ZipFile(zipped).namelist()
    project.command("verify", zipped, "--key", tmp_path / "publisher.pub")


def test_an_earlier_run_is_exported_by_its_digest(project):
    earlier = project.run_until("score").api.result("run").digest
    project.set_params(run={"repeats": 2}).run_until("score")
    assert earlier[:16] in project.command("export", "no-such-run", expect=2).stderr
    project.command("export", earlier[:8])
    (archive,) = (project.root / "runs").iterdir()
    assert open_archive(archive).export.inputs["run"] == earlier


def test_a_failed_call_gives_a_target_that_only_returns_passages_no_pass_rate(project):
    with json_api(lambda r, _: (500, {}, {}) if "employed" in r["question"] else {"citations": []}) as api:
        target = {"name": "api", "kind": "http", "url": api.url, "response": {"answer": None}}
        project.set_params(targets=[target]).run_until("export")
    figures = open_archive(project.archive).summary.total.figures["api"]
    assert (figures["errors"].total, "passed" in figures) == (1, False)


def test_another_projects_run_is_never_exported_with_this_projects_extras(project, tmp_path):
    theirs = small_project(tmp_path / "theirs")
    theirs.store = project.store
    theirs.set_cases([case | {"question": f"In confidence: {case['question']}"} for case in CASES])
    run = theirs.run_until("score").api.result("run").digest
    project.set_params(export={"publish": ["questions", "answer_keys"]}).run_until("score")
    assert "`export.publish` is left out" in project.command("export", run).stderr
    assert "In confidence" not in everything_in(project.root / "runs")


def test_the_archive_of_an_earlier_run_is_not_passed_off_as_the_last(project):
    project.run_until("export").afresh("run")
    assert "not been scored" in project.command("export", expect=2).stderr


def test_a_target_that_cites_nothing_cannot_pass_a_gate_on_sourced_but_wrong(project, capsys):
    gates = [{"measure": "sourced_but_wrong", "at_most": 0.05}]
    with json_api(lambda *_: {"answer": "7", "sources": ["acme-2023"]}) as api:
        project.set_params(targets=[{"name": "api", "kind": "http", "url": api.url}], gates=gates)
        with pytest.raises(CheckFailedError, match="1 gate failed"):
            project.run_until("check")
    assert "api cited nothing" in capsys.readouterr().err


def test_a_page_that_the_document_lacks_is_not_published(project):
    citations = [{"document_id": name, "page": 4210123} for name in ("acme-2023", "elsewhere")]
    with json_api(lambda *_: {"answer": "7", "citations": citations}) as api:
        project.set_params(targets=[{"name": "api", "kind": "http", "url": api.url}]).run_until("export")
    assert "4210123" not in everything_in(project.archive)
