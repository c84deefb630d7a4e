"""disclose, and checks 10 and 11."""

import json
import shutil
import stat
from itertools import combinations

import pytest

from fineval_repro import __version__, limits
from fineval_repro.audit.findings import Check
from fineval_repro.audit.openings import chances_of_catching, pick_cases
from fineval_repro.audit.verify import verify
from fineval_repro.errors import InputError, StoreError
from tests.audit.tamperings import CASES, RIGHT
from tests.support.projects import CASES as SUITE
from tests.support.projects import command, read_rows
from tests.support.publisher import CAPTURES, SCORES, publish, sha256

CASE_IDS = [case["id"] for case in SUITE]


def said(audit):
    return "\n".join(map(str, audit.findings))


@pytest.fixture
def openings(all_openings, tmp_path):
    """Writes the openings whose address is wanted to a file."""

    def write(wanted=bool, change=bytes):
        lines = all_openings.read_bytes().splitlines(keepends=True)
        path = tmp_path / "chosen.jsonl"
        path.write_bytes(change(b"".join(line for line in lines if wanted(json.loads(line)["address"]))))
        return path

    return write


@pytest.fixture
def store(publication, tmp_path):
    """A copy of the publisher's store, where FINEVAL_STORE points."""
    return shutil.copytree(publication.project.store, tmp_path / "store")


def test_a_chosen_case_is_disclosed_as_question_key_and_parsed_answers_alone(publication, tmp_path):
    out = tmp_path / "staff.jsonl"
    publication.project.command("disclose", publication.archive, "--case", "staff", "--out", out)
    assert [row["address"] for row in read_rows(out)] == [
        ["question", "staff"],
        ["key", "staff"],
        ["answer", "staff", "recorded", 1],
        ["answer", "staff", "lexical", 1],
    ]
    assert stat.S_IMODE(out.stat().st_mode) == 0o600
    audit = verify(publication.archive, openings=out)
    assert (audit.ok, audit.scored_again, audit.chances) == (True, 2, {})
    assert any(line.startswith("2 of 8 answers scored again") for line in audit.not_checked)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Say which cases"),
        (["--case", "nope"], "no such case"),
        (["--case", "staff", "--out", "suite.csv"], "exists"),
    ],
)
def test_disclose_hands_over_nothing_unless_it_is_clear_what(publication, arguments, message):
    done = publication.project.command("disclose", publication.archive, *arguments, expect=2)
    assert message in done.stderr
    assert done.stdout == ""


def test_a_nonces_sample_verifies_with_its_chance_of_catching(publication, tmp_path):
    sample = ["--nonce", "rain on Tuesday", "--sample", "2"]
    path = tmp_path / "sample.jsonl"
    path.write_text(publication.project.command("disclose", publication.archive, *sample).stdout)
    done = command("verify", publication.archive, "--digest", publication.digest, "--openings", path, *sample)
    assert "4 answers opened, 4 scored again" in done.stdout
    assert "50.0% for 1" in done.stdout


@pytest.mark.parametrize(
    ("wanted", "message"),
    [
        (lambda picked, address: address[1] in picked[:1], "does not open case"),
        (lambda picked, address: True, "which the nonce does not pick"),
        (lambda picked, address: address[1] in picked and "lexical" not in address, "opens only part"),
        (lambda picked, address: address[1] in picked and address[0] != "key", "opens only part"),
    ],
    ids=["fewer", "more", "one target", "no keys"],
)
def test_a_nonce_insists_on_exactly_its_sample(publication, openings, wanted, message):
    picked = sorted(pick_cases(CASE_IDS, publication.digest, "n", 2))
    path = openings(lambda address: wanted(picked, address))
    audit = verify(publication.archive, digest=publication.digest, openings=path, nonce="n", sample=2)
    assert message in said(audit)
    assert audit.chances == {}


def test_a_nonce_needs_the_digest_noted_beforehand(publication, all_openings):
    with pytest.raises(InputError, match="--digest"):
        verify(publication.archive, openings=all_openings, nonce="n")


def test_the_sample_follows_from_digest_and_nonce_and_favours_no_case():
    cases = [f"case-{number}" for number in range(100)]
    sample = pick_cases(cases, "d", "n", None)
    assert sample == set(sorted(cases, key=lambda case: sha256(f"d\nn\n{case}".encode()))[:20])
    assert sample != pick_cases(cases, "e", "n", None)
    hits = sum("case-0" in pick_cases(cases, "d", str(nonce), None) for nonce in range(500))
    assert 70 < hits < 130


def test_the_chances_are_those_of_counting_every_sample():
    samples = list(combinations(range(12), 3))
    counted = {false: sum(min(sample) < false for sample in samples) / len(samples) for false in (1, 5, 10)}
    assert chances_of_catching(12, 3) == pytest.approx(counted)


def test_a_falsified_verdict_is_named_with_the_true_one(forgery, all_openings):
    forgery.set(SCORES, "staff", **RIGHT)
    expected = (
        'case staff, target recorded, repeat 1: verdict is "correct", and scoring again gives "incorrect"'
    )
    assert expected in said(verify(forgery.rehash(), openings=all_openings))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda data: data.replace(b"9,999", b"1,250"),
            "answer of case staff, target recorded, repeat 1: is not",
        ),
        (lambda data: data.replace(b'"1,250"', b'"9,999"'), "the key of case staff: is not"),
        (lambda data: data.replace(b"How many", b"How few"), "the question of case staff: is not"),
        (lambda data: data.replace(b'"staff"', b'"other"'), "is no question, key or answer of this archive"),
        (lambda data: data + data.replace(b"9,999", b"1,250"), "a second time"),
        (lambda data: data[:-20], "line 16: is not valid JSON"),
        (lambda data: b"[1]\n" * 1000, "was not read past line 20"),
    ],
    ids=["answer", "key", "question", "address", "twice", "cut", "not openings"],
)
def test_an_altered_opening_fails(publication, openings, change, message):
    assert message in said(verify(publication.archive, openings=openings(change=change)))


def test_openings_survive_a_windows_editor(publication, openings):
    path = openings(change=lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b" \r\n\r\n"))
    audit = verify(publication.archive, openings=path)
    assert (audit.ok, audit.scored_again) == (True, 8)


def test_an_empty_file_of_openings_is_not_a_pass(publication, openings):
    with pytest.raises(InputError, match="holds no openings"):
        verify(publication.archive, openings=openings(lambda address: False))


def test_an_answer_without_its_key_is_matched_and_said_not_to_be_scored(publication, openings):
    audit = verify(publication.archive, openings=openings(lambda address: address[:2] == ["answer", "staff"]))
    assert (audit.ok, audit.ran[Check.OPENINGS]) == (True, "2 answers opened, 0 scored again")
    assert "not scored again, for want of a question or key: staff" in audit.not_checked


def test_published_questions_and_keys_need_no_opening(open_publication):
    [answers] = open_publication.project.store.glob("stages/run/*/*/private/answers.jsonl")
    audit = verify(open_publication.archive, openings=answers)
    assert (audit.ok, audit.scored_again) == (True, 8)


@pytest.mark.parametrize(
    ("path", "field", "message"),
    [
        ("score/private/error_sizes.jsonl", {"signed": 0.5}, "error_size.signed is 0.5"),
        ("run/private/answer_hashes.jsonl", {"answer_sha256": "0" * 64}, "has another hash"),
    ],
)
def test_published_sizes_and_hashes_are_held_to_the_opened_answer(
    open_publication, tmp_path, path, field, message
):
    [answers] = open_publication.project.store.glob("stages/run/*/*/private/answers.jsonl")
    forgery = open_publication.copy(tmp_path)
    forgery.edit(path, lambda rows: rows[0]["value"].update(field))
    assert message in said(verify(forgery.rehash(), openings=answers))


def name_scorer_0(forgery):
    forgery.edit("score/manifest.json", lambda manifest: manifest["versions"].update(scorer="0"))
    return forgery.rehash()


def test_scores_that_name_another_scorer_are_checked_if_ours_gives_them(forgery, all_openings):
    audit = verify(name_scorer_0(forgery), openings=all_openings)
    assert (audit.ok, audit.scored_again) == (True, 8)


def test_naming_another_scorer_cannot_pass_a_false_verdict(forgery, all_openings):
    forgery.set(SCORES, "staff", **RIGHT)
    root, digest = name_scorer_0(forgery), sha256(forgery.bytes("SHA256SUMS.json"))
    done = command("verify", root, "--openings", all_openings, "--nonce", "n", "--digest", digest, expect=2)
    told = " ".join((done.stdout + done.stderr).split())
    assert "1 of 8 opened scores could not be checked" in told
    assert "staff" in told
    assert f"fineval-repro {__version__} at commit" in told


def test_published_answers_are_all_scored_again_with_no_challenge(tmp_path):
    publication = publish(tmp_path, ["questions", "answer_keys", "answers"])
    assert verify(publication.archive).scored_again == 8
    forgery = publication.copy(tmp_path)
    forgery.set(SCORES, "staff", **RIGHT)
    assert set(verify(forgery.rehash()).failures) == {Check.OPENINGS}


@pytest.mark.parametrize(
    ("pattern", "message"), [("(", "cannot be scored"), (r"(.*)*(.*)*(.*)*\1\2\3\d{9}", "ran past 0.1 s")]
)
def test_a_key_with_a_broken_or_endless_pattern_is_a_finding(
    forgery, openings, monkeypatch, pattern, message
):
    monkeypatch.setattr(limits, "PATTERN_SECONDS", 0.1)
    patterns = json.dumps([pattern]).encode()
    path = openings(
        lambda address: address[1] == "staff",
        lambda data: data.replace(b'"required_patterns":[]', b'"required_patterns":' + patterns),
    )
    forgery.set(CASES, "staff", key_opening=sha256(path.read_bytes().splitlines()[1]))
    assert message in said(verify(forgery.rehash(), openings=path))


def test_the_originals_are_all_scored_again(publication):
    done = publication.project.command("verify", publication.archive, "--originals")
    assert "8 answers opened, 8 scored again" in done.stdout
    assert "withheld files" not in done.stdout


@pytest.mark.parametrize(
    "pattern", ["stages/run/*/*/private/exchanges.jsonl", "stages/keys/*/*/private/*", "blobs"]
)
def test_a_changed_original_is_named(publication, forgery, store, pattern):
    text = forgery.read("normalize/documents.jsonl")[0]["text_sha256"]
    [path] = store.glob(f"blobs/*/{text}" if pattern == "blobs" else pattern)
    path.unlink()
    assert "is missing from the store" in said(verify(publication.archive, originals=True))
    path.write_bytes(b"other")
    assert "was changed in the store" in said(verify(publication.archive, originals=True))


@pytest.mark.parametrize(
    ("path", "fields", "message"),
    [
        (SCORES, {"quotes_found": 0}, "quotes_found is 0, and scoring again gives"),
        (CAPTURES, {"exchange_opening": "0" * 64}, "the exchange of case staff"),
    ],
)
def test_originals_show_what_openings_cannot(forgery, store, all_openings, path, fields, message):
    forgery.set(path, "staff", "lexical", **fields)
    assert verify(forgery.rehash(), openings=all_openings).ok
    for stage in (manifest.parent.name for manifest in forgery.root.glob("*/manifest.json")):
        [stored] = store.glob(f"stages/{stage}/*/*")
        manifest = forgery.bytes(f"{stage}/manifest.json")
        forged = shutil.copytree(
            stored, stored.parents[1] / json.loads(manifest)["digest"] / sha256(manifest)[:16]
        )
        shutil.copytree(forgery.root / stage, forged, dirs_exist_ok=True)
    assert message in said(verify(forgery.root, originals=True))


def test_a_store_without_the_run_cannot_check_the_originals(publication):
    with pytest.raises(StoreError, match="FINEVAL_STORE"):
        verify(publication.archive, originals=True)


FLAKY_RETRIEVER = """
def ask(question, **_):
    if "revenue" in question:
        raise RuntimeError("down")
    return {"citations": [{"document_id": "bolt-2024", "page": 1, "excerpt": "employed 1,250 people"}]}
"""


def test_repeats_of_a_failing_target_that_gives_no_answers_pass_every_check(project):
    (project.root / "flaky.py").write_text(FLAKY_RETRIEVER)
    target = {"name": "flaky", "kind": "python", "function": "flaky:ask", "response": {"answer": None}}
    project.set_params(targets=[target], run={"repeats": 2}, export={"publish": ["answer_hashes"]})
    audit = verify(project.run_until("export").archive, originals=True)
    assert (audit.findings, audit.scored_again) == ([], 8)
    assert audit.archive.summary.targets[0].errors == {"exception": 4}
