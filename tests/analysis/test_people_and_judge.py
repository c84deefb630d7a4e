import random

from fineval_repro.analysis.gates import apply_gates
from fineval_repro.analysis.summary import summarize
from fineval_repro.format.grades import Grade, Judgement, Preference, Review
from fineval_repro.format.settings import Gate
from fineval_repro.report.text import print_summary
from tests.analysis.rows import VERDICTS, call, results

OTHER = {"first": "second", "second": "first"}


def grades(marks, grader=1):
    return [
        Grade(case_id=f"c{case}", target="a", repeat=1, grader=grader, verdict=VERDICTS[mark])
        for case, mark in enumerate(marks)
        if mark != " "
    ]


def reviews(marks, grader):
    return [
        Review(case_id=f"c{case}", target="a", repeat=1, grader=grader, accepted=mark == "y")
        for case, mark in enumerate(marks)
    ]


def counts(summary, *names):
    return [(summary.total.figures["a"][name].total, summary.total.figures["a"][name].n) for name in names]


def test_peoples_verdicts_stand_beside_the_scorers_and_never_over_them():
    summary = summarize(results(a="+--+!", later={"grades": grades("++-")}))
    assert summary.verdicts == "scorer_beside_people"
    assert counts(summary, "passed", "human_passed", "scorer_passed", "best_passed") == [
        (2, 5), (2, 3), (1, 3), (3, 5),
    ]  # fmt: skip
    assert summary.people.with_scorer.model_dump() == {"n": 3, "agreed": 2, "kappa": 0.4}


def test_most_graders_decide_and_an_even_split_is_no_verdict():
    people = grades("++", 1) + grades("--", 2) + grades("+", 3)
    summary = summarize(results(a="--", later={"grades": people}))
    assert counts(summary, "human_passed") == [(1, 1)]
    assert (summary.people.disputed, summary.people.between_graders.n) == (1, 4)
    assert summary.people.between_graders.agreed == 1


def test_a_right_refusal_passes_whether_the_grader_calls_it_correct_or_refused():
    summary = summarize(
        results(a=[call("r", should_decline=True)] * 2 + ["r"], later={"grades": grades("+rr")})
    )
    assert counts(summary, "human_passed") == [(2, 3)]
    assert summary.people.with_scorer.agreed == 3


def test_pass_two_measures_what_reviewers_catch_by_peoples_verdicts_where_there_are_any():
    calls = [call("-", cite_valid=True), call("-", cite_valid=False), "-", "+", "-"]
    summary = summarize(results(a=calls, later={"grades": grades("    +"), "reviews": reviews("yynyn", 2)}))
    assert counts(summary, "wrong_caught", "waved_through", "waved_through_sourced", "right_rejected") == [
        (1, 3), (2, 3), (1, 3), (1, 2),
    ]  # fmt: skip
    assert summary.people.both_passes == 0


def test_one_person_doing_both_passes_draws_a_warning(capsys):
    print_summary(summarize(results(a="-+", later={"grades": grades("-"), "reviews": reviews("ny", 1)})))
    assert "for 1 answer one person did both passes" in capsys.readouterr().out


def judged(judge, *, second_better=0.7, second_longer=0.5, people=0, cases=120):
    """`judge` gives its verdicts in both orders, from which answer is better and which is longer."""
    chance = random.Random(7)
    judgements, preferences = [], []
    for case in range(cases):
        better, longer = (
            "second" if chance.random() < p else "first" for p in (second_better, second_longer)
        )
        pair = {"case_id": f"c{case}", "repeat": 1, "first": "a", "second": "b"}
        in_order, swapped = judge(better, longer, chance)
        judgements.append(Judgement(**pair, in_order=in_order, swapped=swapped, longer=longer))
        if case < people:
            preferences.append(Preference(**pair, grader=1, preferred=better))
    return results(a="+" * cases, b="+" * cases, later={"judgements": judgements, "preferences": preferences})


def fair(better, longer, chance):
    return [better if chance.random() < 0.9 else OTHER[better] for _ in range(2)]


def favours_first_shown(better, longer, chance):
    return ("first", "second") if chance.random() < 0.3 else fair(better, longer, chance)


def favours_longer(better, longer, chance):
    return (longer, longer) if chance.random() < 0.5 else fair(better, longer, chance)


def biases(found):
    judge = summarize(found).judge[0]
    return judge.position.is_significant, judge.length.is_biased


def test_planted_biases_are_each_exposed_and_a_fair_judge_is_not():
    assert biases(judged(fair)) == (False, False)
    assert biases(judged(favours_first_shown)) == (True, False)
    assert biases(judged(favours_longer)) == (False, True)


def test_a_fair_judge_is_not_blamed_when_the_better_target_is_also_the_wordier():
    found = judged(fair, second_better=0.9, second_longer=0.85)
    assert summarize(found).judge[0].length.longer.low > 0.5
    assert biases(found) == (False, False)


def test_only_people_can_tell_length_from_quality_when_one_target_is_always_longer(capsys):
    print_summary(summarize(judged(favours_longer, second_longer=1)))
    assert "whether that is bias or quality" in " ".join(capsys.readouterr().out.split())
    assert biases(judged(favours_longer, second_longer=1, second_better=0.5, people=120)) == (False, True)
    assert biases(judged(fair, second_longer=1, people=120)) == (False, False)


def test_an_unreadable_verdict_is_an_error_and_not_a_tie():
    verdicts = iter([("second", "second"), ("second", None), ("first", "second")])
    summary = summarize(judged(lambda *_: next(verdicts), cases=3))
    judge = summary.judge[0]
    assert (judge.errors, judge.preference.n, judge.preference.value, judge.flips.value) == (1, 2, 0.75, 0.5)
    assert summary.total.figures["b"]["judge_preferred"].value == 0.75


def test_a_judge_drives_a_gate_only_once_it_is_seen_to_agree_with_people():
    def gate(found):
        gates = [Gate(measure="judge_preferred", target="b", at_least=0.1)]
        return next(apply_gates(gates, found, {}))

    assert "uncalibrated" in gate(judged(fair)).problem
    assert "uncalibrated" in gate(judged(fair, people=3)).problem
    assert "chance" in gate(judged(lambda better, *_: [OTHER[better]] * 2, people=30)).problem
    assert gate(judged(fair, people=30)).passed
