import pytest
from hypothesis import given
from hypothesis import strategies as st

from fineval_repro.analysis.measures import MEASURES
from fineval_repro.analysis.summary import summarize
from fineval_repro.analysis.table import MOST_VALUES
from fineval_repro.files import bundled
from fineval_repro.format.scores import Retrieval
from fineval_repro.format.summary import Summary
from fineval_repro.report.text import print_summary
from tests.analysis.rows import call, kinds, results


def totals(**arguments):
    return summarize(results(**arguments)).total.figures["a"]


def counts(figure):
    return figure.total, figure.n


def test_one_right_answer_and_one_failed_call_is_one_of_two_with_the_error_shown(capsys):
    summary = summarize(results(a="+!"))
    passed = summary.total.figures["a"]["passed"]
    assert (counts(passed), passed.errors) == ((1, 2), 1)
    print_summary(summary)
    assert "1 of 2 calls failed (connection 1)" in capsys.readouterr().out


def test_no_rate_looks_good_when_the_server_is_down():
    figures = totals(a=[call("!", cite_valid=False, should_decline=case < 2) for case in range(6)])
    assert figures.pop("errors").value == 1
    assert counts(figures["declined_rightly"]) == (0, 2)
    assert "latency_ms" not in figures
    for name, figure in figures.items():
        assert figure.value == (None if MEASURES[name].better == "lower" else 0), name


def test_declining_is_two_rates_and_never_one_accuracy(capsys):
    summary = summarize(results(a=[call("-", should_decline=True)] * 7 + ["+"] * 43))
    figures = summary.total.figures["a"]
    assert counts(figures["declined_rightly"]) == (0, 7)
    assert counts(figures["declined_wrongly"]) == (0, 43)
    print_summary(summary)
    declining = capsys.readouterr().out.split("Declining")[1].split("\n\n")[0]
    assert "0/7" in declining
    assert "86%" not in declining


def test_sourced_but_wrong_counts_only_wrong_answers_that_cite_gold():
    calls = [call(mark, cite_valid=valid) for mark in "+-r" for valid in (True, False)]
    assert counts(totals(a=[*calls, "-"])["sourced_but_wrong"]) == (1, 6)


def test_repeats_do_not_narrow_an_interval():
    once, repeated = totals(a="++-")["passed"], totals(a="+" * 20 + "-" * 10, repeats=10)["passed"]
    assert (repeated.n, repeated.cases) == (30, 3)
    assert (repeated.low, repeated.high) == (once.low, once.high)


def test_repeats_of_one_wrong_figure_are_not_a_bias():
    test = summarize(results(a=[call("-", direction="over")] * 20, repeats=20)).total.directions["a"]
    assert (test.up, test.is_significant) == (1, False)


def test_a_segment_that_leans_one_way_is_found_under_a_total_that_does_not():
    ways = ["over"] * 9 + ["under"] * 12 + ["over"] * 6
    summary = summarize(results(a=[call("-", direction=w) for w in ways], labels=kinds(leaning=9, noisy=18)))
    found = {segment.name: segment.directions["a"].is_significant for segment in summary.segments}
    assert found == {"kind=leaning": True, "kind=noisy": False, "all": False}


def test_segments_come_label_by_label_weakest_first_and_the_total_last():
    labels = [{"desk": "x", "kind": "easy"}, {"desk": "y", "kind": "hard"}, {"kind": "easy"}]
    names = [segment.name for segment in summarize(results(a="+-+", labels=labels)).segments]
    assert names == ["kind=hard", "kind=easy", "desk=y", "desk=x", "all"]


def test_thousands_of_label_values_are_pooled_and_no_case_is_lost():
    labels = [{"company": "big" if number < 10 else f"small {number}"} for number in range(2000)]
    summary = summarize(results(a="+-" * 1000, labels=labels))
    *parts, _ = summary.segments
    assert len(parts) == MOST_VALUES + 1
    assert "big" in [part.value for part in parts]
    assert sum(part.figures["a"]["passed"].n for part in parts) == 2000
    assert len(summary.as_file()) < 100_000


def test_unknown_usage_is_not_zero():
    figures = totals(a=[call("+", usage={"cost_usd": 0.5}), call("+", latency_us=None)])
    assert (figures["cost_usd"].value, figures["cost_usd"].n, figures["latency_ms"].n) == (0.5, 1, 1)
    assert "input_tokens" not in figures


def test_a_measure_that_first_applies_late_in_a_run_keeps_its_place():
    summary = summarize(results(a=["+"] * 1200 + [call("+", time_leaks=2)], labels=kinds(x=1200, y=1)))
    leaks = {s.name: s.figures["a"].get("time_leaks") for s in summary.segments}
    assert (leaks["kind=x"], counts(leaks["kind=y"])) == (None, (1, 1))


def test_a_retrieval_run_leads_with_recall_and_shows_no_answer_rates(capsys):
    found = Retrieval(recall=0.5, precision=0.1, mrr=1, ndcg=1, coverage=1, characters=9000)
    summary = summarize(results(a=[call("-", verdict="ungraded", method=None, retrieval=found)]))
    print_summary(summary)
    text = capsys.readouterr().out
    assert summary.headline == "recall"
    assert "9,000" in text
    assert not any(word in text for word in ("Passed", "Declin", "Traces", "Stability", "judge"))


@pytest.mark.parametrize(
    ("behaviour", "repeats", "jaccard"),
    [
        ("steady", [call("+", [1, 2]), call("+", [2, 1])], 1),
        ("flexible", [call("+", [1, 2]), call("+", [2, 3])], 1 / 3),
        ("unstable", [call("+", [1]), call("-", [1])], 1),
        ("unstable", [call("!"), call("+", [1])], 0),
        ("always_wrong", [call("-", [1]), call("-", [2])], 0),
    ],
)
def test_flexibility_is_told_from_instability(behaviour, repeats, jaccard):
    figures = totals(a=repeats, repeats=2)
    assert [n for n in ("steady", "flexible", "unstable", "always_wrong") if figures[n].value] == [behaviour]
    assert figures["jaccard"].value == pytest.approx(jaccard, abs=1e-6)


def test_a_target_that_never_answers_is_not_stable():
    figures = totals(a="!!", repeats=2)
    assert "jaccard" not in figures
    assert (figures["steady"].value, figures["unstable"].value) == (0, None)


def test_targets_are_paired_by_case_and_segments_allow_for_their_number():
    summary = summarize(results(a="------+-+-", b="++++++-+-+", labels=kinds(x=6, y=2, z=2)))
    found = {difference.segment: difference for difference in summary.pairs[0].by_segment}
    assert (found["all"].value, found["all"].test.up, found["all"].test.down) == (0.6, 8, 2)
    assert (found["kind=x"].test.p, found["kind=x"].test.p_adjusted) == (2**-5, 3 * 2**-5)


def test_failing_instead_of_answering_wrongly_is_no_improvement():
    pair = summarize(results(a="---+", b="!!!+")).pairs[0]
    found = {difference.measure: difference.value for difference in pair.by_measure}
    assert (found["incorrect"], found["errors"]) == (0, 0.75)


def test_many_targets_are_each_paired_with_the_first():
    assert len(summarize(results(**dict.fromkeys("abc", "+"))).pairs) == 3
    assert [pair.base for pair in summarize(results(**dict.fromkeys("abcdefg", "+"))).pairs] == ["a"] * 6


label = st.text(
    st.characters(min_codepoint=32, exclude_characters="\x7f", codec="utf-8"), min_size=1, max_size=9
)


@given(st.lists(st.tuples(st.sampled_from("+-r!"), label | st.just('{  "n": 1}')), min_size=1, max_size=9))
def test_a_summary_reads_back_from_its_file_whatever_the_labels(cases):
    summary = summarize(results(n=[mark for mark, _ in cases], labels=[{"kind": kind} for _, kind in cases]))
    assert Summary.model_validate_json(summary.as_file(), strict=True) == summary


def test_the_manual_lists_every_measure():
    manual = bundled("docs/results.md").read_text()
    assert [name for name in MEASURES if f"`{name}`" not in manual] == []
