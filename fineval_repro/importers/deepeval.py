"""DeepEval's test runs."""

from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import Any

from fineval_repro.importers.base import Log, Sample, as_id, measure, numbers, value, values
from fineval_repro.suite.layouts import labels_in

HARNESS = "DeepEval"
SIGNS = {"testCases", "testRunData"}


def read(paths: list[Path]) -> Iterator[Log]:
    for path in paths:
        top = "" if value(path, "testCases.item") else "testRunData."
        model = str((value(path, f"{top}hyperparameters") or {}).get("model") or "model")
        metrics = value(path, f"{top}metricsScores") or ()
        totals = {each["metric"]: fmean(each["scores"]) for each in metrics if each["scores"]}
        passed, failed = (value(path, f"{top}test{count}") or 0 for count in ("Passed", "Failed"))
        printed = numbers(HARNESS.lower(), totals | {"passed": passed / max(passed + failed, 1)})
        samples = (_sample(each, model) for each in values(path, f"{top}testCases.item"))
        yield Log(HARNESS, HARNESS, samples, {model: printed}, measure(HARNESS.lower(), "passed"))


def _sample(test: dict[str, Any], model: str) -> Sample:
    scores = {each["name"]: each.get("score") for each in test.get("metricsData") or ()}
    seconds = test.get("completionTime")
    case = {
        "id": as_id(test.get("name")),
        "question": test["input"],
        "expected": test.get("expectedOutput"),
    }
    return Sample(
        target=model,
        case=labels_in(test.get("metadata") or test.get("additionalMetadata")) | case,
        answer=test.get("actualOutput"),
        scores=numbers(HARNESS.lower(), scores | {"passed": test.get("success")}),
        usage={"latency_ms": seconds and seconds * 1000},
        place=test.get("order") or 0,
    )
