"""OpenAI's Batch files: the input, the output and the errors. They have no keys and no scores."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fineval_repro.errors import InputError
from fineval_repro.importers.base import Log, Sample, value, values
from fineval_repro.messages import some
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
    replies: dict[str, list[tuple[str, dict[str, Any]]]] = {}
    for row in (row for path in outputs for row in values(path)):
        response = row.get("response") or {}
        if not row.get("error") and response.get("status_code") == 200:
            replies.setdefault(row["custom_id"], []).append(_reply(response["body"]))
    for row in (row for path in inputs for row in values(path)):
        body, found = row["body"], replies.get(row["custom_id"], [])
        asked = conversation(body.get("messages") or body.get("input") or body["prompt"])
        # Batches may share their IDs. A reply names its model as it was asked for, or with a date.
        is_of_model = re.compile(rf"{re.escape(body['model'])}(-[\d-]+)?").fullmatch
        own = [each for each in found if len(inputs) == 1 or is_of_model(str(each[1]["model"]))]
        if len(own) == 1:
            found.remove(own[0])
        answer, usage = own[0] if own else (None, {})
        case = labels_in(body.get("metadata")) | asked | {"id": row["custom_id"]}
        yield Sample(body["model"], case, answer, usage=usage)
    if left := [name for name, found in replies.items() if found]:
        raise InputError(
            f"The replies to {some(left, 3)} match no request of the input, or several.",
            hint="Import one batch at a time, with its own input and output files.",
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
