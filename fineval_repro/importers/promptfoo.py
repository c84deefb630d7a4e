"""promptfoo's results, as `eval --output results.json` writes them."""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fineval_repro.importers.base import Log, Sample, measure, numbers, value, values
from fineval_repro.suite.assertions import read_assertions
from fineval_repro.suite.layouts import labels_in

HARNESS = "promptfoo"
SIGNS = {"results.results", "results.prompts"}
_ERROR = 2


def read(paths: list[Path]) -> Iterator[Log]:
    for path in paths:
        prompts = value(path, "results.prompts")
        # A target is a provider with a prompt. A prompt's label is often its text, so it is only numbered.
        uses = Counter(prompt["provider"] for prompt in prompts)
        names = [
            prompt["provider"] + (f" prompt {number}" if uses[prompt["provider"]] > 1 else "")
            for number, prompt in enumerate(prompts, 1)
        ]
        printed = {name: _printed(prompt["metrics"]) for name, prompt in zip(names, prompts, strict=True)}
        yield Log(HARNESS, HARNESS, _samples(path, names), printed, measure(HARNESS, "passed"))


def _printed(metrics: dict[str, Any]) -> dict[str, float]:
    calls = sum(metrics.get(f"test{count}Count", 0) for count in ("Pass", "Fail", "Error"))
    return numbers(HARNESS, {"passed": metrics["testPassCount"] / calls} if calls else {})


def _samples(path: Path, targets: list[str]) -> Iterator[Sample]:
    cases: dict[Any, tuple[int, dict[str, Any]]] = {}
    for row in values(path, "results.results.item"):
        # Each repeat has an index of its own, and each prompt words the case in its own way.
        place, case = cases.setdefault(
            row.get("repeatGroupId") or row["testIdx"], (row["testIdx"], _case(row))
        )
        response, scores = row.get("response") or {}, {"passed": row["success"], "score": row.get("score")}
        output, tokens = response.get("output") or "", response.get("tokenUsage") or {}
        usage = {
            "input_tokens": tokens.get("prompt"), "output_tokens": tokens.get("completion"),
            "latency_ms": row.get("latencyMs"), "cost_usd": row.get("cost") or None,
        }  # fmt: skip
        has_failed = row.get("failureReason") == _ERROR
        yield Sample(
            target=targets[row["promptIdx"]],
            case=case,
            answer=None if has_failed else output if isinstance(output, str) else json.dumps(output),
            scores=numbers(HARNESS, (row.get("namedScores") or {}) | scores),
            usage={} if response.get("cached") or has_failed else usage,
            place=place,
            repeat=row.get("repeatIndex") or 0,
        )


def _case(row: dict[str, Any]) -> dict[str, Any]:
    test = row["testCase"]
    given = row.get("vars") or test.get("vars") or {}
    named = (given[name] for name in ("question", "query", "input") if isinstance(given.get(name), str))
    question = next(named, None)
    # What our rules cannot check, promptfoo has, and its verdict is imported.
    key = read_assertions(test.get("assert") or ())._asdict()
    del key["refused"]
    return (
        labels_in(test.get("metadata"))
        | key
        | {
            "id": name if " " not in (name := test.get("description") or " ") else None,
            "question": question or row["prompt"]["raw"],
            "context": given.get("context") if question else None,
        }
    )
