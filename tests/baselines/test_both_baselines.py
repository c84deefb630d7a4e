import random
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pytest

from fineval_repro.baselines import build_index, open_retriever
from fineval_repro.format.calls import Query
from tests.baselines.corpora import baseline, corpus_of

pytestmark = pytest.mark.parametrize("kind", ["lexical", "bm25"])
WORDS = [f"w{number}" for number in range(300)]
FROZEN = date(2024, 6, 30)


def filing(name, published_on, text="Revenue was $410 million."):
    return {"document_id": name, "published_on": published_on, "text": text}


def random_filings(seed, published_on, words=WORDS):
    chance = random.Random(seed)
    pages = [[" ".join(chance.choices(words, k=chance.randint(20, 400))) for _ in range(6)] for _ in range(5)]
    return [filing(f"{n}-{seed}", published_on, "\f".join(texts)) for n, texts in enumerate(pages)]


def random_queries(as_of):
    chance = random.Random(0)
    return [Query(question=" ".join(chance.sample(WORDS, 4)), as_of=as_of) for _ in range(30)]


def test_a_frozen_case_sees_its_own_day_but_nothing_later_or_undated(kind):
    documents = [filing("same-day", FROZEN), filing("next-day", date(2024, 7, 1)), filing("undated", None)]
    with baseline(kind, documents) as target:
        frozen = target.search(Query(question="What was revenue?", as_of=FROZEN), 3)
        unfrozen = target.search(Query(question="What was revenue?"), 3)
    assert [citation.document_id for citation in frozen] == ["same-day"]
    assert len(unfrozen) == 3


def test_adding_later_documents_changes_no_frozen_result(kind):
    earlier = random_filings(1, FROZEN)
    later = random_filings(2, date(2025, 1, 1), WORDS[:100])
    with baseline(kind, earlier) as before, baseline(kind, later + earlier) as after:
        answers = [before.answer(query, 3) for query in random_queries(FROZEN)]
        assert answers == [after.answer(query, 3) for query in random_queries(FROZEN)]
        assert answers != [after.answer(query, 3) for query in random_queries(None)]
    assert any(answer.citations for answer in answers)


def test_results_are_the_same_from_threads_and_after_a_rebuild_in_another_order(kind, tmp_path):
    documents, queries = random_filings(1, FROZEN), random_queries(None)
    build_index(kind, corpus_of(documents), tmp_path)
    first = open_retriever(kind, corpus_of(documents), tmp_path)
    expected = [first.answer(query, 3) for query in queries]
    build_index(kind, corpus_of(documents[::-1]), tmp_path)
    second = open_retriever(kind, corpus_of(documents[::-1]), tmp_path)
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda query: second.answer(query, 3), queries)) == expected


def test_many_equal_passages_go_by_document_id(kind):
    with baseline(kind, [filing(f"{n:03}", None) for n in reversed(range(300))]) as target:
        citations = target.search(Query(question="revenue"), 3)
    assert [citation.document_id for citation in citations] == ["000", "001", "002"]


@pytest.mark.parametrize(
    "question", ['"revenue', "-revenue", "NOT revenue", "revenue:(revenue^ *", "/revenue/"]
)
def test_a_question_is_never_read_as_query_syntax(kind, question):
    with baseline(kind, [filing("d", None)]) as target:
        assert [citation.document_id for citation in target.search(Query(question=question), 3)] == ["d"]


@pytest.mark.parametrize(
    "query",
    [Query(question="Which llamas graze?"), Query(question="?"), Query(question="revenue", companies=("X",))],
)
def test_it_declines_in_plain_words_when_it_finds_nothing(kind, query):
    with baseline(kind, [filing("d", None)]) as target:
        answer = target.answer(query, 3)
    assert answer.text.startswith("I cannot answer")
    assert answer.citations == ()
