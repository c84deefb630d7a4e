from collections import Counter
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from fineval_repro.analysis.measures import PERSISTENCE, rank_biased_overlap
from fineval_repro.analysis.statistics import (
    agreement,
    fisher_test,
    holm,
    paired_interval,
    percentile,
    sign_test,
    wilson,
)

counts = st.integers(0, 300)


@given(counts, counts.filter(bool), st.booleans())
def test_wilson_interval_equals_scipys(a, b, swap):
    hits = b if swap else a
    expected = stats.binomtest(hits, a + b).proportion_ci(method="wilson")
    assert wilson(hits / (a + b), a + b) == pytest.approx((expected.low, expected.high), abs=1e-6)


@given(counts, counts.filter(bool))
def test_sign_test_equals_scipys_exact_binomial_test(up, down):
    found = sign_test([1] * up + [0] * 5 + [-0.5] * down)
    assert (found.up, found.down) == (up, down)
    assert found.p == pytest.approx(stats.binomtest(up, up + down).pvalue, rel=1e-5)


@pytest.mark.parametrize(("up", "down"), [(50_400, 49_600), (100_000, 0)])
def test_sign_test_holds_for_very_many_cases(up, down):
    expected = stats.binomtest(up, up + down).pvalue
    assert sign_test([1] * up + [-1] * down).p == pytest.approx(expected, rel=1e-5, abs=1e-300)


def test_no_differing_case_is_no_evidence():
    assert sign_test([0, 0]).p == 1


@given(st.lists(st.integers(0, 40), min_size=4, max_size=4))
def test_fisher_test_equals_scipys(cells):
    assert fisher_test(*cells) == pytest.approx(stats.fisher_exact([cells[:2], cells[2:]]).pvalue, rel=1e-5)


@pytest.mark.parametrize(("up", "down"), [(0.02, 0.02), (0.2, 0.05), (0.1, 0.4), (0.3, 0.0)])
def test_paired_interval_covers_the_true_difference_about_95_times_in_100(up, down):
    n = 40
    outcomes = [(u, d, n - u - d) for u, d in product(range(n + 1), repeat=2) if u + d <= n]
    chances = stats.multinomial(n, [up, down, 1 - up - down]).pmf(outcomes)
    intervals = [paired_interval([1] * u + [-1] * d + [0] * same) for u, d, same in outcomes]
    coverage = sum(p for p, (low, high) in zip(chances, intervals, strict=True) if low <= up - down <= high)
    assert 0.93 <= coverage <= 0.999


def test_paired_interval_nears_scipys_t_interval_for_many_cases():
    differences = [0.5, -0.25, 0, 1, 0] * 2000
    expected = stats.ttest_1samp(differences, 0).confidence_interval()
    assert paired_interval(differences) == pytest.approx(tuple(expected), abs=1e-4)


def test_holm_multiplies_by_the_tests_left_and_never_reorders():
    family = [sign_test([1] * n) for n in (6, 8, 0, 6, 2)]
    assert [test.p for test in family] == [2**-5, 2**-7, 1, 2**-5, 0.5]
    assert [test.p_adjusted for test in holm(family)] == [3 * 2**-5, 4 * 2**-7, 1, 3 * 2**-5, 0.5]


@given(st.lists(st.integers(1, 50), min_size=9, max_size=9))
def test_kappa_follows_from_scipys_expected_frequencies(cells):
    n, agreed = sum(cells), sum(cells[::4])
    chance = stats.contingency.expected_freq([cells[:3], cells[3:6], cells[6:]]).trace()
    found = agreement(dict(zip(product("abc", repeat=2), cells, strict=True)))
    assert (found.n, found.agreed) == (n, agreed)
    assert found.kappa == pytest.approx((agreed - chance) / (n - chance), abs=1e-6)


def test_kappa_is_undefined_when_only_one_verdict_was_ever_given():
    assert agreement(Counter({("a", "a"): 9})).kappa is None


@given(st.lists(st.integers(0, 99), min_size=1), st.sampled_from([50, 95]))
def test_percentile_equals_scipys_inverted_cdf(values, percent):
    assert percentile(values, percent) == stats.quantile(values, percent / 100, method="inverted_cdf")


rankings = st.lists(st.integers(1, 9), min_size=1, unique=True)


@given(rankings, rankings)
def test_rank_biased_overlap_equals_its_closed_form(one, other):
    p, (short, long) = PERSISTENCE, sorted((len(one), len(other)))
    x = {depth: len(set(one[:depth]) & set(other[:depth])) for depth in range(1, long + 1)}
    seen = sum(x[d] / d * p**d for d in x)
    unseen = sum(x[short] * (d - short) / (short * d) * p**d for d in range(short + 1, long + 1))
    expected = (1 - p) / p * (seen + unseen) + ((x[long] - x[short]) / long + x[short] / short) * p**long
    assert rank_biased_overlap(one, other) == pytest.approx(expected)
