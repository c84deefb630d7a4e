"""A streamed reply as its list of events: server-sent events, or a JSON value on each line. No I/O."""

import json
import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from itertools import accumulate
from typing import Any, NamedTuple

STREAM_TYPES = re.compile(r"event-stream|nd-?json|jsonl|json-?lines", re.IGNORECASE)
_SERVER_SENT = re.compile(rb"\s*(data|event|id|retry)?:")
_DONE = "[DONE]"


class Stream(NamedTuple):
    events: list[Any]
    first_ends: int
    """How many bytes had come when the first event was whole."""
    is_whole: bool
    """False if it ends in the middle of an event."""


def read_stream(body: bytes) -> Stream:
    """Its shape decides which kind it is, since servers mislabel them. Raises ValueError for neither."""
    lines = body.splitlines(keepends=True)
    ends = accumulate(map(len, lines))
    texts = [line.removeprefix(BOM_UTF8).rstrip(b"\r\n").decode(errors="replace") for line in lines]
    numbered = list(zip(ends, texts, strict=True))
    if _SERVER_SENT.match(body.removeprefix(BOM_UTF8)):
        found = list(_server_sent(numbered))
        last = next((text for text in reversed(texts) if not text.startswith(":")), "")
        # A blank line ends an event. Some servers leave out the last, after what is plainly complete.
        last_data = last.removeprefix("data:").strip()
        is_whole = not last or last_data == _DONE or isinstance(_value(last_data), dict)
    else:
        filled = [(end, _value(text)) for end, text in numbered if text.strip()]
        found = [(end, value) for end, value in filled if isinstance(value, dict | list)]
        if not found or found not in (filled, filled[:-1]):
            raise ValueError("no stream")
        is_whole = len(found) == len(filled)
    return Stream([event for _, event in found], found[0][0] if found else len(body), is_whole)


def _server_sent(lines: list[tuple[int, str]]) -> Iterator[tuple[int, Any]]:
    name, data = "", list[str]()
    for end, line in [*lines, (lines[-1][0], "")]:
        field, _, value = line.partition(":")
        if field == "event":
            name = value.strip()
        elif field == "data":
            data.append(value.removeprefix(" "))
        elif not line and (name or data):
            yield end, _named(name, _value("\n".join(data)))
            name, data = "", []


def _named(name: str, data: Any) -> Any:
    if not name:
        return data
    return {"event": name} | (data if isinstance(data, dict) else {"data": data})


def _value(text: str) -> Any:
    """Parsed if it is JSON. A bare piece of an answer, such as `4.10` or `[1]`, stays text."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return text
    parts = value if isinstance(value, list) else [value]
    return value if all(isinstance(part, dict | list | str) for part in parts) else text
