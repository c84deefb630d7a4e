"""Inspect's logs, as .eval or .json."""

import json
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from fineval_repro.errors import InputError
from fineval_repro.importers.base import Log, Sample, numbers, value, values
from fineval_repro.suite.layouts import SuiteLayout, text_of

if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

HARNESS = "Inspect"
SIGNS = {"eval.task"}
_WORDS = {"C": 1, "P": 0.5, "I": 0, "N": 0, "yes": 1, "no": 0, "true": 1, "false": 0}
DAMAGE = (zipfile.BadZipFile, ZstdError)
_ATTACHMENT = "attachment://"


def read(paths: list[Path]) -> Iterator[Log]:
    for path in paths:
        if path.suffix == ".json":
            header = {name: value(path, name) for name in ("status", "eval", "results")}
            yield _log(path, header, values(path, "samples.item"))
        else:
            members = _members(path)
            yield _log(path, next(members), members)


def _members(path: Path) -> Iterator[Any]:
    """The header, and then each sample. A run that was cut short has only the header that it began with."""
    with zipfile.ZipFile(path) as log:
        names = dict.fromkeys(log.namelist())
        yield json.loads(log.read("header.json" if "header.json" in names else "_journal/start.json"))
        yield from (json.loads(log.read(name)) for name in names if name.startswith("samples/"))


def _log(path: Path, header: dict[str, Any], samples: Iterable[Any]) -> Log:
    spec = header["eval"]
    if header.get("status") != "success":
        raise InputError(
            f"{path} is of a run that did not finish, so its figures would be of only a part of the cases.",
            hint="Finish it with `inspect eval-retry`, and import the new log.",
        )
    totals: dict[str, Any] = {}
    for score in (header.get("results") or {}).get("scores", ()):
        metrics = score["metrics"]
        name = score["scorer"] if score["name"] == score["scorer"] else f"{score['scorer']} {score['name']}"
        totals.setdefault(name, (metrics.get("accuracy") or metrics.get("mean") or {}).get("value"))
    places = {name: place for place, name in enumerate(spec["dataset"].get("sample_ids") or ())}
    printed = numbers(HARNESS, totals)
    first = printed or numbers(HARNESS, {scorer["name"]: 0 for scorer in spec.get("scorers") or ()})
    read = (_sample(each, spec["model"], places.get(each["id"], 0)) for each in samples)
    return Log(HARNESS, spec["task"], read, {spec["model"]: printed}, next(iter(first), None))


def _sample(sample: dict[str, Any], model: str, place: int) -> Sample:
    def resolved(part: Any) -> Any:
        if isinstance(part, list):
            return list(map(resolved, part))
        if isinstance(part, dict):
            return {name: resolved(each) for name, each in part.items()}
        is_attached = isinstance(part, str) and part.startswith(_ATTACHMENT)
        return sample["attachments"][part.removeprefix(_ATTACHMENT)] if is_attached else part

    given = {name: resolved(sample.get(name)) for name in ("id", "input", "choices", "metadata")}
    [case] = SuiteLayout().entries(given | {"expected": sample.get("target")})
    output, usage = sample.get("output") or {}, (sample.get("model_usage") or {}).get(model, {})
    said = [choice["message"]["content"] for choice in output.get("choices", ())]
    answer = text_of(resolved(output.get("completion") or next(iter(said), "")))
    scores = dict(_scores(sample.get("scores") or {}))
    return Sample(
        target=model,
        case=case,
        answer=None if sample.get("error") else answer,
        scores=numbers(HARNESS, scores),
        usage={name: usage.get(name) for name in ("input_tokens", "output_tokens")}
        | {"model": output.get("model"), "latency_ms": output.get("time") and output["time"] * 1000},
        place=place,
        repeat=sample["epoch"],
    )


def _scores(scores: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for scorer, score in scores.items():
        given = score["value"]
        for name, each in given.items() if isinstance(given, dict) else [("", given)]:
            yield (
                f"{scorer} {name}",
                _WORDS.get(each, _WORDS.get(each.lower())) if isinstance(each, str) else each,
            )
