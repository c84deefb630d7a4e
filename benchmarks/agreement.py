"""How often the answer grader agrees with the people who labelled FinanceBench's results.

    FINEVAL_TEST_DATA=path/to/data python benchmarks/agreement.py [tuning | held-out]

The folder must hold financebench/financebench_open_source.jsonl and financebench/results/*.jsonl. The grader
sees only the question, the gold answer and the answer. When changing a rule, look at the tuning part alone.
"""

import argparse
import hashlib
import json
import os
import statistics
import sys
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

from fineval_repro.analysis.statistics import agreement
from fineval_repro.api import Grading, grade

PARTS = ("tuning", "held-out")
VERDICTS = {"Correct Answer": "correct", "Incorrect Answer": "incorrect", "Refusal": "refused"}
# Its gold answer was changed after the answers had been labelled.
LEFT_OUT = "financebench_id_00070"


@dataclass(frozen=True)
class Labelled:
    case_id: str
    system: str
    is_numeric: bool
    label: str
    grading: Grading


def part_of(case_id: str) -> str:
    return PARTS[hashlib.sha256(case_id.encode()).digest()[0] % 5 >= 3]


def read_lines(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def labelled_answers(folder: Path, part: str) -> list[Labelled]:
    # The results files hold gold answers too, but with some percentages turned into fractions.
    cases = {row["financebench_id"]: row for row in read_lines(folder / "financebench_open_source.jsonl")}
    return [
        Labelled(
            case_id=row["financebench_id"],
            system=path.stem,
            is_numeric=case["question_type"] == "metrics-generated",
            label=VERDICTS[row["label"]],
            grading=grade(case["question"], case["answer"], row["model_answer"]),
        )
        for path in sorted((folder / "results").glob("*.jsonl"))
        for row in read_lines(path)
        if row["financebench_id"] != LEFT_OUT and part_of(row["financebench_id"]) == part
        for case in [cases[row["financebench_id"]]]
    ]


def accuracy(answers: list[Labelled]) -> float:
    return statistics.fmean(each.label == each.grading.verdict for each in answers)


def grouped(answers: list[Labelled], key) -> dict[str, list[Labelled]]:
    groups = defaultdict(list)
    for each in answers:
        groups[key(each)].append(each)
    return groups


def figures(answers: list[Labelled]) -> list[tuple[str, float, str, float]]:
    """Each figure's name and value, and its target."""
    pairs = Counter((each.label, each.grading.verdict) for each in answers)
    refusals = sum(times * pair.count("refused") for pair, times in pairs.items())
    certain = [each for each in answers if each.grading.certain]
    gaps = [
        abs(statistics.fmean((each.label == "correct") - each.grading.passed for each in system))
        for system in grouped(answers, lambda each: each.system).values()
    ]
    return [
        ("three-way accuracy", accuracy(answers), ">=", 0.90),
        ("kappa", agreement(pairs).kappa, ">=", 0.85),
        (
            "accuracy on numeric questions",
            accuracy([each for each in answers if each.is_numeric]),
            ">=",
            0.96,
        ),
        ("refusal F1", 2 * pairs["refused", "refused"] / refusals, ">=", 0.95),
        ("share of verdicts that are certain", len(certain) / len(answers), ">=", 0.65),
        ("accuracy of certain verdicts", accuracy(certain), ">=", 0.96),
        ("mean gap in a system's accuracy, points", 100 * statistics.fmean(gaps), "<=", 4),
    ]


def report(part: str, answers: list[Labelled]) -> None:
    print(f"{part}: {len(answers)} answers to {len({each.case_id for each in answers})} questions")
    for name, value, relation, target in figures(answers):
        met = value >= target if relation == ">=" else value <= target
        outcome = "met" if met else f"missed by {abs(value - target):.3f}"
        print(f"  {name:<42}{value:.3f}   target {relation} {target:.2f}   {outcome}")
    for method, group in sorted(grouped(answers, lambda each: each.grading.method).items()):
        print(f"  {'accuracy where the key is ' + method:<42}{accuracy(group):.3f}   of {len(group)}")
    errors = Counter(
        (each.label, each.grading.verdict) for each in answers if each.label != each.grading.verdict
    )
    for (label, verdict), times in errors.most_common():
        print(f"  {f'people: {label}, grader: {verdict}':<42}{times:>5}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", nargs="?", choices=PARTS)
    chosen = parser.parse_args().part
    folder = Path(os.environ.get("FINEVAL_TEST_DATA", "")) / "financebench"
    if not (folder / "results").is_dir():
        sys.exit("Set FINEVAL_TEST_DATA to the folder that holds financebench/results/.")
    for part in [chosen] if chosen else PARTS:
        report(part, labelled_answers(folder, part))


if __name__ == "__main__":
    main()
