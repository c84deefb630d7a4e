from hypothesis import given
from hypothesis import strategies as st

from fineval_repro.publish.leaks import RunFinder, runs_in

TEXT = st.lists(st.sampled_from(["net", "sales", "Rose,", "é"]), max_size=40).map(" ".join)


@given(before=TEXT, shared=TEXT, after=TEXT)
def test_the_finder_agrees_with_comparing_every_run(before, shared, after):
    public, private = f"{after} {shared}", f"{before} {shared}\n{after}"
    expected = set(runs_in(public)) & set(runs_in(private))
    assert RunFinder(runs_in(public)).found_in(private.encode()) == expected


def test_a_row_of_small_numbers_is_not_a_run_of_words():
    assert list(runs_in("total 0 0 1 1 0 2 0 0 1")) == []
