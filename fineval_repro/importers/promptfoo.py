"""promptfoo's results, as `eval --output results.json` writes them."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from fineval_repro.importers.base import Log, Sample, as_id, measure, numbers, value, values
from fineval_repro.suite.assertions import read_assertions
from fineval_repro.suite.layouts import conversation, labels_in

HARNESS = "promptfoo"
SIGNS = {"results.results", "results.prompts"}
_ERROR = 2
_IS_A_KEY = re.compile(r"(?i)answer|expected|reference|truth|gold|target|label|rubric")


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
    key = read_assertions(test.get("assert") or ())._asdict()
    # What our rules cannot check, promptfoo has. The rest alone, such as a banned word, could pass anything.
    if key.pop("refused") and not key["expected"]:
        key = {}
    asked = _asked(dict(row.get("vars") or test.get("vars") or {}), row["prompt"]["raw"])
    return labels_in(test.get("metadata")) | key | asked | {"id": as_id(test.get("description"))}


def _asked(given: dict[str, Any], prompt: str) -> dict[str, Any]:
    """The variables are the case. The prompt around them belongs to the target, and stays behind."""
    if not given:
        with suppress(ValueError):
            return conversation(json.loads(prompt) if prompt.startswith("[") else prompt)
        return {"question": prompt}
    name = next((name for name in ("question", "query", "input") if name in given), next(iter(given)))
    question, context = given.pop(name), given.pop("context", None)
    others = (f"{name}: {value}" for name, value in given.items() if not _IS_A_KEY.search(name))
    return {"question": "\n".join([str(question), *others]), "context": context}
