import pytest
from hypothesis import given
from hypothesis import strategies as st

from fineval_repro.cleaning import Secrets
from fineval_repro.format.hashing import fingerprint
from fineval_repro.format.target_settings import ResponseMapping
from fineval_repro.store.calls import Attempt
from fineval_repro.targets.responses import ResponseReader
from fineval_repro.targets.wire import fill

ANY_TEXT = st.text(st.characters(), max_size=8) | st.sampled_from(
    ["\ud800", "nan", "1e999", "²", "p. 0", "doc"]
)
FIELDS = st.sampled_from(["document_id", "page", "last_page", "excerpt", "tool", "arguments", "cost_usd"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | ANY_TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(FIELDS | ANY_TEXT, inner, max_size=4),
    max_leaves=8,
)


def read(response):
    sent = Attempt(request=None, response=Secrets(()).clean_answer(response), latency_us=0)
    return ResponseReader(ResponseMapping(), {}, ["doc"]).read(sent)


@given(st.fixed_dictionaries(dict.fromkeys(("answer", "citations", "trace", "usage", "model"), VALUES)))
def test_any_response_can_be_read_stored_and_fingerprinted(response):
    outcome = read(response)
    stored = Attempt.model_validate_json(outcome.attempt.as_line())
    assert ResponseReader(ResponseMapping(), {}, ["doc"]).read(stored) == outcome
    assert fingerprint(stored.response) == fingerprint(outcome.attempt.response)
    assert {citation.document_id for citation in outcome.answer.citations} <= {"doc", None}


@given(st.text())
def test_a_filled_value_is_never_read_as_a_template(question):
    values = {"question": question + "{env.KEY}", "env.KEY": "hush"}
    assert fill({"a": ["{question}", "Q: {question}"]}, values) == {
        "a": [values["question"], f"Q: {values['question']}"]
    }


@pytest.mark.parametrize(
    ("written", "pages"),
    [
        (7, (7, None)),
        (7.0, (7, None)),
        ("7", (7, None)),
        ("7-9", (7, 9)),
        ("MMM 3M_2022_10K, pp. 36-37", (36, 37)),
        ("10-K, page 4", (4, None)),
        *((odd, (None, None)) for odd in (0, -1, "-1", "10-K", "F-12", 10**30)),
    ],
)
def test_a_page_is_read_from_a_number_or_a_label(written, pages):
    [citation] = read({"answer": "a", "citations": [{"page": written}]}).answer.citations
    assert (citation.page, citation.last_page) == pages


@pytest.mark.parametrize(("value", "text"), [(1577, "1577"), (1e-7, "0.0000001"), (False, "No")])
def test_an_answer_that_is_a_number_or_a_truth_value_becomes_text(value, text):
    assert read({"answer": value}).answer.text == text
