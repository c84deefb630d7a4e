import io
import json

import ir_measures
import pypdfium2
import pytest
from hypothesis import given
from hypothesis import strategies as st
from ir_measures import RR, P, R, nDCG

from fineval_repro.graders.retrieval import Text, qrels_lines, run_lines
from tests.graders.support import LETTERS, SLOT, cite, score, scored

SPANS = st.tuples(st.integers(0, 2500), st.integers(30, 500)).map(lambda s: (s[0], s[0] + s[1]))


def gold(*spans):
    return {"evidence": [{"document_id": "long", "snippet": LETTERS[start:stop]} for start, stop in spans]}


def passage(start, stop):
    return cite("long", None, LETTERS[start:stop])


def test_the_measures_of_a_worked_example():
    key = gold((0, 100), (1000, 1100), (2000, 2200))
    found = score(key, passage(500, 600), passage(950, 1150), passage(2000, 2050), passage(0, 100)).retrieval
    assert found.model_dump() == pytest.approx(
        {
            "recall": 1 / 3,
            "precision": 1 / 3,
            "mrr": 1 / 2,
            "ndcg": 0.296082,
            "coverage": 150 / 400,
            "characters": 350,
        },
        abs=1e-6,
    )


@given(SPANS, st.integers(20, 3000))
def test_the_same_text_covers_the_same_gold_in_chunks_of_any_size(span, size):
    chunks = [passage(start, start + size) for start in range(0, 3000, size)]
    found = score(gold(span), *chunks, k=len(chunks)).retrieval
    assert (found.recall, found.coverage, found.characters) == (1, 1, 3000)


@given(st.lists(SPANS, min_size=1, max_size=3, unique=True), st.lists(SPANS, max_size=4))
def test_coverage_is_the_share_of_gold_positions_that_were_returned(wanted, returned):
    positions = {position for span in returned for position in range(*span)}
    shared = sum(len(positions.intersection(range(*span))) for span in wanted)
    found = score(gold(*wanted), *(passage(*span) for span in returned), k=4).retrieval
    assert found.coverage == shared / sum(stop - start for start, stop in wanted)


@given(st.lists(SPANS, min_size=1, max_size=3), SPANS)
def test_repeats_and_overlaps_earn_nothing_more(wanted, span):
    once = score(gold(*wanted), passage(*span)).retrieval
    again = score(gold(*wanted), passage(*span), passage(*span), passage(span[0] + 5, span[1])).retrieval
    assert again.model_dump(exclude={"characters"}) == once.model_dump(exclude={"characters"})
    assert again.characters > once.characters


@given(st.sets(st.integers(0, 5), min_size=1), st.lists(st.integers(0, 5), max_size=6), st.integers(1, 5))
def test_rank_measures_agree_with_ir_measures_on_plain_judgements(relevant, ranked, k):
    key = gold(*((500 * page + 100, 500 * page + 200) for page in relevant))
    found = score(key, *(cite("long", page + 1) for page in ranked), k=k).retrieval
    run = {
        str(page) if page not in ranked[:rank] else f"repeat-{rank}": float(-rank)
        for rank, page in enumerate(ranked)
    }
    measures = {R @ k: found.recall, P @ k: found.precision, RR @ k: found.mrr, nDCG @ k: found.ndcg}
    theirs = ir_measures.calc_aggregate(measures, {"q": dict.fromkeys(map(str, relevant), 1)}, {"q": run})
    assert theirs == pytest.approx(measures)


@given(st.lists(SPANS, min_size=1, max_size=4), st.lists(SPANS, max_size=4))
def test_the_trec_files_give_the_same_measures(wanted, returned):
    call = scored(gold(*wanted), *(passage(*span) for span in returned))
    call_id, found = SLOT._replace(case_id="with space"), call.score.retrieval
    qrels = ir_measures.read_trec_qrels(io.StringIO(qrels_lines(call_id, call.ranking, "salt").decode()))
    run = ir_measures.read_trec_run(io.StringIO(run_lines(call_id, call.ranking, "salt").decode()))
    measures = {P @ 3: found.precision, RR @ 3: found.mrr, nDCG @ 3: found.ndcg}
    if max(call.ranking.gains, default=0) < 2:
        measures[R @ 3] = found.recall
    assert ir_measures.calc_aggregate(measures, list(qrels), list(run)) == pytest.approx(measures)


def test_the_same_words_in_another_document_earn_nothing():
    assert score(gold((0, 100)), cite("copy", 1, LETTERS[:100])).retrieval.coverage == 0


def test_any_place_where_the_document_repeats_a_snippet_will_do():
    key = {"evidence": [{"document_id": "report", "snippet": "net sales were $410 million"}]}
    assert [score(key, cite("report", page)).retrieval.recall for page in (1, 2)] == [1, 1]


def test_a_bare_page_returns_its_text_and_a_bare_document_returns_none():
    page, document = (score(gold((0, 100)), c).retrieval for c in (cite("long", 1), cite("long")))
    assert [(found.recall, found.characters) for found in (page, document)] == [(1, 500), (0, 0)]


def test_an_excerpt_with_a_heading_added_and_cells_swapped_is_placed():
    excerpt = f"Item 7. Liquidity\n{LETTERS[700:800]} {LETTERS[600:700]} {LETTERS[800:900]}"
    assert score(gold((600, 900)), cite("long", None, excerpt)).retrieval.coverage == 1


@pytest.mark.parametrize("gap", ["", " ... "])
def test_text_that_an_excerpt_leaves_out_is_not_credited(gap):
    excerpt = LETTERS[400:700] + gap + LETTERS[780:1000]
    assert score(gold((700, 780)), cite("long", None, excerpt)).retrieval.coverage < 0.05


def test_a_snippet_is_placed_across_a_page_header_that_it_lacks():
    text = Text([LETTERS[:300], f"Table of Contents 12 {LETTERS[300:600]}"])
    (span,) = text.locate(LETTERS[200:400])
    assert (span.start, text.pages_of(span)) == (200, range(1, 3))
    assert text.locate(LETTERS[200:300] + LETTERS[2000:2100]) == []


def test_a_snippet_that_is_not_in_its_document_counts_for_no_one():
    lost = [{"document_id": "long", "snippet": "Nothing of the kind was ever written here"}]
    assert score({"evidence": lost}, passage(0, 100)).retrieval is None
    assert score({"evidence": lost + gold((0, 100))["evidence"]}, passage(0, 100)).retrieval.recall == 1


def test_financebench_snippets_are_found_on_their_pages(real_data):
    """Only the gold pages are extracted here, since all 10,000 take half a minute."""
    folder = real_data / "financebench"
    lines = (folder / "financebench_open_source.jsonl").read_bytes().splitlines()
    found = []
    for entry in (entry for line in lines for entry in json.loads(line)["evidence"]):
        if (path := folder / "pdfs" / f"{entry['doc_name']}.pdf").exists():
            with pypdfium2.PdfDocument(path) as pdf:
                page = pdf[entry["evidence_page_num"]].get_textpage().get_text_range()
            found.append(bool(Text([page]).locate(entry["evidence_text"])))
    assert len(found) == 165
    assert sum(found) >= 160
