"""The verdicts, on seeded systems that pass each case by chance."""

import random
from collections import Counter

import pytest

from fineval_repro.analysis.reproduction import reproduction
from fineval_repro.report.reproduction import reproduction_section
from tests.analysis.rows import results


def run(repeats=1, **marks):
    return results(repeats=repeats, **marks)


def judged(before, after, margin=0.1):
    return reproduction(run(a=before), run(a=after), margin)


def told(found):
    section = reproduction_section(found)
    return " ".join([section.title, *section.findings])


def chances(draw, cases=150):
    """About 65% pass. Most cases are nearly settled, and one answer in eight differs between two runs."""
    return [draw.betavariate(0.25, 0.135) for _ in range(cases)]


def answers(draw, system, repeats=1):
    return "".join("+-"[draw.random() >= chance] for chance in system for _ in range(repeats))


def simulate(trials, targets=1, fall=0, repeats=(1, 1)):
    draw, verdicts = random.Random(7), Counter()
    for _ in range(trials):
        systems = {f"t{number}": chances(draw) for number in range(targets)}
        before = {name: answers(draw, system, repeats[0]) for name, system in systems.items()}
        systems["t0"] = [chance * (1 - fall / 0.65) for chance in systems["t0"]]
        after = {name: answers(draw, system, repeats[1]) for name, system in systems.items()}
        verdicts[reproduction(run(repeats[0], **before), run(repeats[1], **after), 0.1).verdict] += 1
    return {verdict: count / trials for verdict, count in verdicts.items()}


@pytest.mark.parametrize(("targets", "repeats"), [(1, (1, 1)), (3, (1, 1)), (1, (3, 1))])
def test_an_unchanged_system_is_seldom_called_different(targets, repeats):
    assert simulate(60, targets, repeats=repeats).get("differs", 0) <= 0.05


def test_a_fall_of_15_points_is_mostly_caught_and_never_called_consistent():
    verdicts = simulate(60, fall=0.15)
    assert verdicts["differs"] > 0.8
    assert "consistent" not in verdicts


BEFORE = "+" * 98 + "-" * 52


@pytest.mark.parametrize(
    ("after", "margin", "verdict"),
    [
        (BEFORE, 0.1, "identical"),
        ("--" + "+" * 99 + "-" * 49, 0.1, "consistent"),
        ("--" + "+" * 99 + "-" * 49, 0, "differs"),
        ("+" * 50 + "-" * 100, 0.1, "differs"),
        ("-" * 25 + "+" * 92 + "-" * 33, 0.1, "inconclusive"),
    ],
)
def test_each_verdict(after, margin, verdict):
    assert judged(BEFORE, after, margin).verdict == verdict


def test_an_inconclusive_result_says_what_would_settle_it():
    assert "repeats" in told(judged(BEFORE, "-" * 25 + "+" * 92 + "-" * 33))
    assert "Repeats cannot settle it" in told(judged("++--", "+-+-"))


def test_it_says_whether_the_ranking_holds_and_who_was_not_tried():
    published = run(a="++++--", b="+++---", c="+-----")
    assert "a is no longer ahead of b" in told(reproduction(published, run(a="++----", b="+++---"), 0.1))
    text = told(reproduction(published, run(a="++++--", b="+++---"), 0.1))
    assert "The published ranking holds." in text
    assert "Not tried, as params.yaml lacks them: c." in text


def test_a_run_held_against_itself_is_not_called_reproduced():
    text = told(judged(BEFORE, BEFORE))
    assert "was only scored again" in text
    assert "reproduced" not in text
