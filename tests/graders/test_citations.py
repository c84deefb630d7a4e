import pytest

from fineval_repro.format.calls import Answer, Query
from fineval_repro.format.keys import Key
from fineval_repro.graders.scoring import FIELDS_NEEDING_TEXT, score_call, score_without_text
from tests.graders.support import CORPUS, FAILURE, SLOT, cite, score

GOLD = {"evidence": [{"document_id": "report", "page": 2, "snippet": "Debt was refinanced"}]}
EVERYTHING = GOLD | {
    "citation_rules": [{"document_id": "report"}],
    "scope": {"fiscal_years": [2024], "document_types": ["10q"]},
}
RIGHT = cite("report", 2, "Debt was refinanced in May")
CASE = {"companies": ("acme",), "as_of": "2024-05-01"}


@pytest.mark.parametrize(
    ("citations", "document", "page", "in_top_k"),
    [
        ([cite("report", 2)], True, True, True),
        ([cite("report", 1, last_page=2)], True, True, True),
        ([cite("report", 1, last_page=300)], True, False, False),
        ([cite("report"), cite("long", 2)], True, False, False),
        ([cite("long", 2)] * 3 + [cite("report", 2)], True, True, False),
        ([cite(None, 2)], False, False, False),
        ([], False, False, False),
    ],
)
def test_documents_and_pages_are_checked_apart(citations, document, page, in_top_k):
    found = score(GOLD, *citations)
    assert (found.cite_valid, found.page_valid, found.page_in_top_k) == (document, page, in_top_k)


def test_what_a_case_does_not_state_is_not_measured():
    bare = score({}, RIGHT)
    assert {
        bare.cite_valid,
        bare.page_valid,
        bare.rules_met,
        bare.time_leaks,
        bare.retrieval,
        bare.scope,
    } == {None}
    assert score({"evidence": [{"document_id": "report"}]}, RIGHT).page_valid is None
    assert score(GOLD | {"refusal_expected": True}, RIGHT).cite_valid is None


def test_citations_and_the_verdict_do_not_touch_each_other():
    sourced_but_wrong, unsourced = score(EVERYTHING, RIGHT, text="7"), score(EVERYTHING)
    assert (sourced_but_wrong.passed, sourced_but_wrong.cite_valid, sourced_but_wrong.rules_met) == (
        False,
        True,
        True,
    )
    assert (unsourced.passed, unsourced.cite_valid, unsourced.rules_met) == (True, False, False)


def test_one_citation_must_meet_all_of_a_rule():
    key = {"citation_rules": [{"document_id": "report", "section_contains": "risk factors"}, {"page": 4}]}
    page = cite("long", 4)
    assert score(key, cite("report", section="1A. Risk  Factors"), page).rules_met
    assert not score(key, cite("report"), cite("long", section="Risk Factors"), page).rules_met
    assert not score(key, cite("report", section="Risk Factors")).rules_met


@pytest.mark.parametrize(
    ("citation", "is_found"),
    [
        (cite("report", 1, "debt was reﬁnanced"), True),
        (cite("report", None, "Net sales … in May"), True),
        (cite("report", None, "in May ... Debt was"), False),
        (cite("report", 1, "Net sales were $411 million."), False),
        (cite("long", 1, "Net sales were $410 million."), False),
        (cite(None, 1, "Net sales were $410 million."), False),
    ],
)
def test_a_quote_must_be_in_the_document_that_it_cites(citation, is_found):
    found = score({}, citation, cite("report", 1), cite("report", 1, "..."))
    assert (found.quotes, found.quotes_found) == (1, int(is_found))


def test_later_evidence_is_a_leak_and_earns_nothing():
    on_the_day = score(EVERYTHING, RIGHT, as_of="2024-05-01")
    day_before = score(EVERYTHING, RIGHT, as_of="2024-04-30")
    for found, earns in ((on_the_day, True), (day_before, False)):
        assert {found.cite_valid, found.page_valid, found.rules_met, found.scope.dates} == {earns}
        assert (found.time_leaks, found.retrieval.recall) == (int(not earns), int(earns))


def test_an_undated_document_is_never_old_enough():
    assert score({}, cite("undated"), as_of="2099-01-01").time_leaks == 1


@pytest.mark.parametrize(
    ("stray", "checks"),
    [
        (RIGHT, (True, True, True, True)),
        (cite("long"), (True, False, True, False)),
        (cite("undated"), (False, False, False, False)),
        (cite(None), (False, False, False, False)),
    ],
)
def test_one_stray_passage_fails_the_scope_that_it_leaves(stray, checks):
    assert tuple(score(EVERYTHING, RIGHT, stray, **CASE).scope.model_dump().values()) == checks


def test_a_passage_from_before_the_earliest_date_is_out_of_scope():
    key = {"scope": {"published_from": "2024-05-01"}}
    assert [score(key, cite(name)).scope.dates for name in ("report", "long")] == [True, False]


def test_returning_nothing_does_not_pass_for_staying_in_scope():
    assert score(EVERYTHING, **CASE).scope is None


@pytest.mark.parametrize("failure", [{"error": FAILURE}, {"text": " "}])
def test_an_error_misses_every_measure_whatever_came_with_it(failure):
    found = score(EVERYTHING, RIGHT, **CASE, **failure)
    assert found.verdict == "error"
    assert {found.passed, found.cite_valid, found.page_valid, found.page_in_top_k, found.rules_met} == {False}
    assert set(found.scope.model_dump().values()) == {False}
    assert set(found.retrieval.model_dump().values()) == {0}
    assert (found.quotes_found, found.time_leaks) == (0, None)


def test_without_the_text_only_the_named_fields_differ():
    call = (
        SLOT,
        Query(question="How much?", **CASE),
        Key(expected="5", **EVERYTHING),
        Answer(text="5", citations=[RIGHT]),
    )
    whole = dict(score_call(*call, CORPUS, 3).score)
    public = dict(score_without_text(*call, CORPUS.documents, 3).score)
    assert {name for name in whole if whole[name] != public[name]} == FIELDS_NEEDING_TEXT
