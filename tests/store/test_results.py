import json

import pytest

from fineval_repro.errors import FinevalError, InputError, StoreError
from fineval_repro.format.calls import QUERY_COMMITMENTS, QUESTIONS, Query, QueryCommitment
from fineval_repro.format.manifest import Checkout
from fineval_repro.store import Store
from fineval_repro.store.results import StageResult, StageWriter

NO_COMMIT = Checkout(state="unavailable")


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "store")


def write_question(store, question="What was revenue?", checkout=NO_COMMIT):
    with StageWriter(store, "queries", checkout, store.secret()) as out:
        commitment = out.add_private(QUESTIONS, ("question", "a"), Query(question=question))
        out.add(QUERY_COMMITMENTS, QueryCommitment(case_id="a", question_opening=commitment))
        return out.commit()


def test_a_new_time_or_commit_keeps_the_digest_and_both_manifests(store):
    first = write_question(store)
    second = write_question(store, checkout=Checkout(state="clean", commit="a" * 40, tree="b" * 40))
    assert first.digest == second.digest
    assert StageResult.at(store, first.folder).manifest.project.commit is None
    assert StageResult.at(store, second.folder).manifest.project.commit == "a" * 40


def test_other_content_has_another_digest(store):
    assert write_question(store).digest != write_question(store, "What was profit?").digest


def test_another_store_cannot_confirm_a_guess_at_a_commitment(store, tmp_path):
    ours, theirs = write_question(store), write_question(Store(tmp_path / "other"))
    assert list(ours.rows(QUERY_COMMITMENTS)) != list(theirs.rows(QUERY_COMMITMENTS))


def test_a_changed_file_is_refused_when_read(store):
    result = write_question(store)
    path = result.folder / QUESTIONS.name
    path.write_bytes(path.read_bytes().replace(b"revenue", b"profits"))
    with pytest.raises(StoreError, match=r"questions\.jsonl is missing or was changed"):
        result.by_case(QUESTIONS)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": "fineval-repro/99"}, "has the format 'fineval-repro/99'"),
        ({"surprise": 1}, "does not match its schema"),
        ({"files": {}}, "digest that does not follow"),
        ({"versions": {}}, "was changed after it was stored"),
    ],
)
def test_a_changed_manifest_is_refused(store, change, message):
    result = write_question(store)
    (result.folder / "manifest.json").write_text(json.dumps(json.loads(result.manifest_bytes) | change))
    with pytest.raises(FinevalError, match=message):
        StageResult.at(store, result.folder)


def test_a_stage_that_fails_leaves_nothing_in_the_store(store):
    with pytest.raises(InputError), StageWriter(store, "queries", NO_COMMIT, b"secret") as out:
        out.declare(QUERY_COMMITMENTS)
        raise InputError("Stopped halfway.")
    assert list((store.root / "stages").iterdir()) == []


def test_only_its_owner_can_enter_the_store(store):
    store.put(b"a filing")
    assert store.root.stat().st_mode & 0o777 == 0o700


def test_a_damaged_document_is_refused_when_read(store):
    digest = store.put(b"a filing")
    store.blob_path(digest).chmod(0o600)
    store.blob_path(digest).write_bytes(b"a fiIing")
    with pytest.raises(StoreError, match="is damaged"):
        store.get(digest)
