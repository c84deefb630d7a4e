import pytest
from hypothesis import given
from hypothesis import strategies as st

from fineval_repro.corpus.library import skeleton
from fineval_repro.review.sources import mark, split_at

PAGE = (
    "Run\n\nNet operating pro\ufb01t for the year rose to $1,577 million, "
    "on long-\nterm contracts for ofﬁce space."
)


def marked(excerpt):
    marks = mark(excerpt, PAGE)
    return marks.found, split_at(PAGE, marks.spans)[1::2]


def test_an_excerpt_is_found_across_ligatures_hyphens_and_spaces():
    assert marked("$ 1,577 million on long-term contracts for office") == (
        "whole",
        ["$1,577 million, on long-\nterm contracts for ofﬁce"],
    )


def test_a_changed_figure_is_left_unmarked_between_the_parts_that_are_there():
    excerpt = "Net operating profit for the year rose to $9,577 million, on long-term contracts"
    assert marked(excerpt) == (
        "part",
        ["Net operating pro\ufb01t for the year rose to", "million, on long-\nterm contracts"],
    )


@pytest.mark.parametrize(
    ("words", "page", "is_found"),
    [
        ("0.55", "64,260 55,679", False),
        ("55", "0.55 and 155 and 55,679", False),
        ("rose to $15.77 million", "rose to $1,577 million", False),
        ("income of 1,577", "income of (1,577)", False),
        ("growth of -5%", "growth of 5%", False),
        ("growth of 5%", "growth of 5 million", False),
        ("1577", "a loss of $(1,577).", True),
        ("a loss of -1,577", "a loss of $ ( 1,577 )", True),
        ("2023", "FY2022-2023", True),
    ],
)
def test_a_figure_matches_only_as_that_figure(words, page, is_found):
    assert (mark(words, page).found == "whole") == is_found


def test_a_few_common_words_mark_nothing():
    assert marked("Dividends for the year were cut") == ("none", [])
    assert marked("...") == ("none", [])


@given(st.lists(st.text("ab1ﬁß.-😀 \n", max_size=12), min_size=1), st.data())
def test_any_run_of_a_pages_words_is_marked_and_the_parts_make_up_the_page(words, data):
    page, excerpt = " ".join(words), " ".join(words[data.draw(st.slices(len(words)).map(_forward))])
    marks = mark(excerpt, page)
    parts = split_at(page, marks.spans)
    assert "".join(parts) == page
    assert (marks.found == "whole") == bool(skeleton(excerpt))
    assert skeleton(excerpt) in skeleton("".join(parts[1::2]))


def _forward(cut):
    return slice(cut.start, cut.stop)
