"""OpenAI's Batch files: the input, the output and the errors. They have no keys and no scores."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fineval_repro.errors import InputError
from fineval_repro.importers.base import Log, Sample, value, values
from fineval_repro.suite.layouts import conversation, labels_in, text_of

HARNESS = "OpenAI Batch"
SIGNS = {"custom_id"}


def read(paths: list[Path]) -> Iterator[Log]:
    inputs = [path for path in paths if "body" in value(path, "")]
    if not inputs or len(inputs) == len(paths):
        raise InputError(
            "A batch needs both its input file, for the questions, and its output file, for the answers.",
            hint="Give both after --from, with the file of errors if there is one.",
        )
    yield Log(HARNESS, "batch", _samples(inputs, [path for path in paths if path not in inputs]))


def _samples(inputs: list[Path], outputs: list[Path]) -> Iterator[Sample]:
    replies: dict[str, tuple[str, dict[str, Any]]] = {}
    for row in (row for path in outputs for row in values(path)):
        response = row.get("response") or {}
        if not row.get("error") and response.get("status_code") == 200:
            replies[row["custom_id"]] = _reply(response["body"])
    for row in (row for path in inputs for row in values(path)):
        body = row["body"]
        asked = conversation(body.get("messages") or body.get("input") or body["prompt"])
        answer, usage = replies.pop(row["custom_id"], (None, {}))
        case = labels_in(body.get("metadata")) | asked | {"id": row["custom_id"]}
        yield Sample(body["model"], case, answer, usage=usage)
    if replies:
        raise InputError(
            f"The batch's input has no request {next(iter(replies))!r:.80}, which its output answers."
        )


def _reply(body: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """Of Chat Completions or of Responses."""
    said = [
        choice.get("message") or {"content": choice.get("text")} for choice in body.get("choices", ())[:1]
    ]
    said += [item for item in body.get("output", ()) if item.get("type") == "message"]
    usage = body.get("usage") or {}
    return "\n".join(text_of(each.get("content")) or each.get("refusal") or "" for each in said), {
        "model": body.get("model"),
        "input_tokens": usage.get("prompt_tokens", usage.get("input_tokens")),
        "output_tokens": usage.get("completion_tokens", usage.get("output_tokens")),
    }
