"""How often the answer grader agrees with the labels of FinanceBench and of three other sets of answers.

    FINEVAL_TEST_DATA=path/to/data python benchmarks/agreement.py [--untouched]

The folder must hold financebench/ and answers/. The grader sees only the question, the key and the answer.
Each set is split by question. When changing a rule, look at the tuning parts alone, which is the default.
"""

import argparse
import hashlib
import json
import os
import random
import statistics
import sys
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from fineval_repro.analysis.statistics import agreement
from fineval_repro.api import Grading, Key, Tolerance, grade

VERDICTS = {
    "Correct Answer": "correct", "Incorrect Answer": "incorrect", "Refusal": "refused", "refusal": "refused",
}  # fmt: skip
# Its gold answer was changed after the answers had been labelled.
LEFT_OUT = "financebench_id_00070"
# Each set's own relative tolerance, and the accuracy to reach on it.
PUBLIC_SETS = {"financereasoning-hard": (0.002, 0.99), "financemath-validation": (0.0015, 0.925)}
# Rules cannot always settle these kinds, so it is enough that they leave the verdict uncertain.
MAY_BE_UNCERTAIN = {"words-without-claim", "named-pick", "change-in-other-words"}
RESAMPLES = 2000


@dataclass(frozen=True)
class Labelled:
    question_id: str
    label: str
    grading: Grading

    @property
    def agrees(self) -> bool:
        return self.label == self.grading.verdict


Measure = Callable[[list[Labelled]], float]


def is_for_tuning(question_id: str) -> bool:
    return hashlib.sha256(question_id.encode()).digest()[0] % 5 < 3


def read_lines(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def financebench(folder: Path, results: str, is_wanted: Callable[[str], bool]) -> list[Labelled]:
    # The results files hold gold answers too, but with some percentages turned into fractions.
    cases = {row["financebench_id"]: row for row in read_lines(folder / "financebench_open_source.jsonl")}
    return [
        Labelled(
            case_id, VERDICTS[row["label"]], grade(case["question"], case["answer"], row["model_answer"])
        )
        for path in sorted((folder / results).glob("*.jsonl"))
        for row in read_lines(path)
        if (case_id := row["financebench_id"]) != LEFT_OUT and is_wanted(case_id)
        for case in [cases[case_id]]
    ]


def public_set(path: Path, tolerance: float, is_wanted: Callable[[str], bool]) -> list[Labelled]:
    allowed = Tolerance(amount=tolerance, relative=True)
    return [
        Labelled(question_id, row["label"], grade(row["question"], key, row["answer"]))
        for row in read_lines(path)
        if is_wanted(question_id := row["id"].removeprefix(f"{row['model']}-"))
        for key in [Key(expected=row["expected"], tolerance=allowed)]
    ]


def accuracy(answers: list[Labelled]) -> float:
    return statistics.fmean(each.agrees for each in answers)


def kappa(answers: list[Labelled]) -> float:
    return agreement(Counter((each.label, each.grading.verdict) for each in answers)).kappa


def share_certain(answers: list[Labelled]) -> float:
    return statistics.fmean(each.grading.certain for each in answers)


def accuracy_when_certain(answers: list[Labelled]) -> float:
    return accuracy([each for each in answers if each.grading.certain])


def interval(measure: Measure, answers: list[Labelled]) -> tuple[float, float]:
    """A 95% bootstrap interval. It draws whole questions, because answers to one are not independent."""
    by_question = defaultdict(list)
    for each in answers:
        by_question[each.question_id].append(each)
    groups, draw = list(by_question.values()), random.Random(0)
    values = [
        measure([each for group in draw.choices(groups, k=len(groups)) for each in group])
        for _ in range(RESAMPLES)
    ]
    cuts = statistics.quantiles(values, n=40)
    return cuts[0], cuts[-1]


def report(title: str, answers: list[Labelled], targets: dict[Measure, float | None]) -> None:
    print(f"{title}: {len(answers)} answers to {len({each.question_id for each in answers})} questions")
    for measure, target in targets.items():
        value, (low, high) = measure(answers), interval(measure, answers)
        line = f"  {measure.__name__.replace('_', ' '):<24}{value:.3f}   ({low:.3f} to {high:.3f})"
        if target is not None:
            line += f"   target {target}: {'met' if value >= target else f'missed by {target - value:.3f}'}"
        print(line)
    errors = Counter((each.label, each.grading.verdict) for each in answers if not each.agrees)
    for (label, verdict), times in errors.most_common():
        print(f"  {f'label: {label}, grader: {verdict}':<42}{times:>5}")


def report_financebench(folder: Path, untouched: bool) -> None:
    targets = {accuracy: 0.92, kappa: 0.87, share_certain: 0.6, accuracy_when_certain: 0.97}
    report("FinanceBench, tuning", financebench(folder, "results", is_for_tuning), dict.fromkeys(targets))
    if untouched:
        held_out = financebench(folder, "results", lambda case_id: not is_for_tuning(case_id))
        exam = financebench(folder, "exam", lambda _: True)
        report("FinanceBench, held-out", held_out, dict.fromkeys(targets))
        report("FinanceBench, exam", exam, dict.fromkeys(targets))
        report("FinanceBench, held-out and exam", held_out + exam, targets)


def report_public_sets(folder: Path, untouched: bool) -> None:
    for name, (tolerance, target) in PUBLIC_SETS.items():
        path, targets = folder / f"{name}.jsonl", {accuracy: target, share_certain: None}
        targets[accuracy_when_certain] = None
        tuning = public_set(path, tolerance, is_for_tuning)
        report(f"{name}, tuning", tuning, targets)
        if untouched:
            held_out = public_set(path, tolerance, lambda question_id: not is_for_tuning(question_id))
            report(f"{name}, held-out", held_out, targets)
            report(f"{name}, both parts", tuning + held_out, targets)


def report_misgraded(path: Path) -> None:
    rows = read_lines(path)
    wrong = [
        (row, grading)
        for row in rows
        if (grading := grade(row["question"], row["expected"], row["answer"])).verdict
        != VERDICTS.get(row["want"], row["want"])
    ]
    missed = [row["id"] for row, grading in wrong if grading.certain or row["kind"] not in MAY_BE_UNCERTAIN]
    print(f"misgraded: {len(rows)} invented answers, model-labelled")
    print(f"  {'right':<42}{len(rows) - len(wrong):>5}")
    print(f"  {'wrong and uncertain, where that will do':<42}{len(wrong) - len(missed):>5}")
    print(f"  {'missed':<42}{len(missed):>5}   target 0")
    print(f"  {'wrong and certain':<42}{sum(grading.certain for _, grading in wrong):>5}   target 0")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--untouched", action="store_true", help="add the totals of the parts never tuned on")
    untouched = parser.parse_args().untouched
    folder = Path(os.environ.get("FINEVAL_TEST_DATA", ""))
    if not (folder / "financebench" / "results").is_dir():
        sys.exit("Set FINEVAL_TEST_DATA to the folder that holds financebench/ and answers/.")
    report_financebench(folder / "financebench", untouched)
    report_public_sets(folder / "answers", untouched)
    report_misgraded(folder / "answers" / "misgraded.jsonl")


if __name__ == "__main__":
    main()
