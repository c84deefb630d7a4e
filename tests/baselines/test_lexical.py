import random
import string
from datetime import date

from hypothesis import given, settings
from hypothesis import strategies as st

from fineval_repro.format.calls import Query
from tests.baselines.corpora import baseline

STOPWORDS = (
    "a an and are as at be by did do does for from how in is it of on or that the their this to was were "
    "what which with"
)
WORDS = [*STOPWORDS.split(), "Cash", "cash", "10-K", "$1,577", "café", "İstanbul", "a_b", "its", "\f", "\n"]
WORDS += [f"w{number}" for number in range(400)]
DATES = [None, date(2024, 1, 1), date(2024, 1, 2), date(2025, 1, 1)]


def naive_tokens(text):
    kept = "".join(c if c in string.ascii_lowercase + string.digits else " " for c in text.lower())
    return {word for word in kept.split() if word not in STOPWORDS.split()}


def naive_lexical(documents, query):
    """The definition, word for word: (document ID, offset, excerpt) of each chunk that is cited."""
    scored = []
    for document in documents:
        if query.companies and document["companies"][0].lower() not in [c.lower() for c in query.companies]:
            continue
        if query.as_of and (document["published_on"] is None or document["published_on"] > query.as_of):
            continue
        for offset in range(0, len(document["text"]), 1200):
            chunk = document["text"][offset : offset + 1200]
            if score := len(naive_tokens(query.question) & naive_tokens(chunk)):
                scored.append((-score, document["document_id"], offset, chunk[:400]))
    return [entry[1:] for entry in sorted(scored)[:3]]


@settings(max_examples=20)
@given(st.integers(0, 2**32))
def test_lexical_equals_a_naive_reading_of_its_definition_on_random_corpora(seed):
    chance = random.Random(seed)
    documents = [
        {
            "document_id": name,
            "companies": (chance.choice(["ACME", "acme", "BOLT"]),),
            "published_on": chance.choice(DATES),
            "text": " ".join(chance.choices(WORDS, k=chance.choice([1, 300, 4000]))),
        }
        for name in chance.sample(["a", "B", "b", "a10", "a2", "é", "z z"], chance.randint(1, 7))
    ]
    with baseline("lexical", documents) as lexical:
        for _ in range(5):
            query = Query(
                question=" ".join(chance.choices(WORDS[: chance.choice([42, 440])], k=chance.randint(1, 9))),
                companies=chance.choice([(), (), ("Acme",), ("bolt", "ACME"), ("OTHER",)]),
                as_of=chance.choice([None, *DATES]),
            )
            expected = naive_lexical(documents, query)
            answer = lexical.answer(query, top_k=chance.randint(1, 9))
            cited = [(c.document_id, int(c.chunk_id.split(":")[1]), c.excerpt) for c in answer.citations]
            assert cited == expected
            if expected:
                assert answer.text == "\n\n".join(excerpt for _, _, excerpt in expected)
            else:
                assert answer.text.startswith("I cannot answer")


def test_a_chunk_cites_the_pages_that_it_holds_words_of():
    text = "x" * 1200 + "\f\fdrills\fsaws\f".ljust(1200) + "hammers"
    with baseline("lexical", [{"document_id": "d", "text": text}]) as lexical:
        citations = lexical.search(Query(question="drills or hammers"), 3)
    assert [(c.page, c.last_page) for c in citations] == [(3, 4), (5, None)]
