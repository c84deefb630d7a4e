"""lm-eval's samples, as `--log_samples` writes them, with the results file beside them."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from fineval_repro.errors import InputError
from fineval_repro.importers.base import Log, Sample, measure, numbers, value, values
from fineval_repro.suite.layouts import conversation, labels_in

HARNESS = "lm-eval"
SIGNS = {"doc_id", "configs"}


def read(paths: list[Path]) -> Iterator[Log]:
    """A results file stands for its samples files, and the other way round."""
    beside = (
        sorted(path.parent.glob(f"samples_*_{path.stem.removeprefix('results_')}.jsonl"))
        if path.suffix == ".json"
        else [path]
        for path in paths
    )
    if not (files := dict.fromkeys(path for group in beside for path in group)):
        raise InputError(f"{paths[0]} has only totals.", hint="Run lm-eval with --log_samples.")
    for path in files:
        task, _, when = path.stem.removeprefix("samples_").rpartition("_")
        others = [each for each in paths if each.suffix == ".json"]
        found = [path.with_name(f"results_{when}.json"), *(others if len(others) == 1 else ())]
        results: dict[str, Any] = next((value(each, "") for each in found if each.is_file()), {})
        model, first = results.get("model_name") or "model", value(path, "")
        totals = results.get("results", {}).get(task, {})
        # Its table lists the filters alphabetically.
        shown = sorted({row["filter"] for row in values(path)})[0]
        verdict = measure(HARNESS, f"{first['metrics'][0]} {shown}")
        printed = numbers(
            HARNESS, {name: v for name, v in totals.items() if "," in name and "_stderr" not in name}
        )
        yield Log(HARNESS, task or HARNESS, _samples(path, model), {model: printed}, verdict)


def _samples(path: Path, model: str) -> Iterator[Sample]:
    """A case has a line for each filter, and each line has the same replies."""
    scores: dict[int, dict[str, float]] = {}
    for row in values(path):
        named = {f"{name} {row['filter']}": row.get(name) for name in row["metrics"]}
        scores.setdefault(row["doc_id"], {}).update(numbers(HARNESS, named))
    for row in values(path):
        if (scored := scores.pop(row["doc_id"], None)) is None:
            continue
        if len(row["resps"]) > 1 or not isinstance(row["resps"][0][0], str):
            raise InputError(
                f"{path} holds log-likelihoods, and no answers.",
                hint="Import a task of the type generate_until.",
            )
        # Of several replies it scores only the first, or their vote.
        yield Sample(model, _case(row), row["resps"][0][0], scored, place=row["doc_id"])


def _case(row: dict[str, Any]) -> dict[str, Any]:
    doc, prompt = row["doc"], row["arguments"]["gen_args_0"]["arg_0"]
    if isinstance(prompt, list):
        with suppress(ValueError):
            prompt = json.loads(prompt := prompt[0])
    # The prompt may start with worked examples.
    asked = {"question": doc["question"]} if isinstance(doc.get("question"), str) else conversation(prompt)
    # GSM8K's key is the working, and then the result.
    expected = re.sub(r"(?s).*\n#### ", "", key) if isinstance(key := row["target"], str) else key
    return labels_in(doc) | asked | {"id": doc.get("id", row["doc_id"]), "expected": expected}
