"""Suites as other projects publish them, and as `suite.columns` maps them, in our columns."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from string import ascii_uppercase
from typing import Any

from fineval_repro.suite.cells import ALIASES, ASSERTIONS, LABELS
from fineval_repro.tables import Layout, fold

# Words with other meanings too, so they count only where no column has a plainer claim.
_FALLBACKS = {
    "question": ("user_input", "input", "query", "prompt"),
    "expected": ("reference", "target", "expected_output"),
}
_PROMPTFOO_KEY = re.compile(r"\s*__expected(\d*)\s*", re.IGNORECASE)

Entry = dict[str, Any]


@dataclass(frozen=True)
class SuiteLayout(Layout):
    columns: Mapping[str, str] = field(default_factory=dict)
    """From our name to the file's. Dots lead into a nested entry."""
    labels: Collection[str] = ()

    def headers(self, headers: Sequence[str]) -> list[str]:
        mapped = {fold(theirs): ours for ours, theirs in self.columns.items()}
        names = [mapped.get(fold(header)) or self._unmapped(header) for header in headers]
        claimed = {ALIASES.get(name, name) for name in map(fold, names)} | self.columns.keys()
        folded = list(map(fold, names))
        # Beside DeepEval's `expected_output`, `context` is the gold evidence.
        if "expected_output" in folded and "context" in folded and "context" not in self.columns:
            names[folded.index("context")] = "reference_contexts"
        for ours, others in _FALLBACKS.items():
            if ours not in claimed and (other := next((o for o in others if o in folded), None)):
                names[folded.index(other)] = ours
        return names

    def _unmapped(self, header: str) -> str:
        name = fold(header)
        if ALIASES.get(name, name) in self.columns or header == "__description":
            return f"note_{name}" if name not in self.labels else header
        return f"{ASSERTIONS}_{found[1] or 0}" if (found := _PROMPTFOO_KEY.fullmatch(header)) else header

    def entries(self, entry: Entry) -> Iterator[Entry]:
        if nested := [path for path in self.columns.values() if "." in path and path not in entry]:
            yield entry | {path: _at(entry, path) for path in nested}
        elif "question" in entry or "question" in self.columns:
            yield entry
        elif "table" in entry and isinstance(entry.get("questions"), list):
            yield from _tat_qa(entry)
        elif "table" in entry and ("qa" in entry or "qa_0" in entry):
            yield from _fin_qa(entry)
        elif isinstance(entry.get("vars"), dict):
            yield _with_labels(entry["vars"] | {ASSERTIONS: entry.get("assert")}, entry, self.labels)
        elif "input" in entry:
            yield _inspect(entry, self.labels)
        else:
            yield entry


def _at(value: Any, path: str) -> Any:
    for name in path.split("."):
        if isinstance(value, list) and name.isdecimal():
            value = value[int(name)] if int(name) < len(value) else None
        else:
            value = value.get(name) if isinstance(value, dict) else None
    return value


def _with_labels(row: Entry, entry: Entry, labels: Collection[str] = ()) -> Entry:
    """The rest of `metadata` stays out, since it may hold anything, gold evidence too."""
    metadata = entry.get("metadata")
    return labels_in(metadata, labels) | {name: value for name, value in row.items() if name != "metadata"}


def labels_in(metadata: Any, labels: Collection[str] = ()) -> Entry:
    found = metadata.items() if isinstance(metadata, dict) else ()
    named = ((ALIASES.get(fold(name), fold(name)), name, value) for name, value in found)
    return {
        ours: value
        for ours, name, value in named
        if (ours in (*LABELS, "company") or name in labels) and not isinstance(value, dict)
    }


def _inspect(entry: Entry, labels: Collection[str]) -> Entry:
    row = {name: value for name, value in entry.items() if name not in ("input", "choices")}
    row |= conversation(entry["input"])
    if isinstance(choices := entry.get("choices"), list):
        options = (f"{letter}) {choice}" for letter, choice in zip(ascii_uppercase, choices, strict=False))
        row["question"] = "\n".join([str(row["question"]), *options])
        # Here a list is of the choices that must all be picked.
        row |= {n: ", ".join(row[n]) for n in ("target", "expected") if isinstance(row.get(n), list)}
    return _with_labels(row, entry, labels)


def conversation(prompt: Any) -> Entry:
    """The columns `question` and `history`, from a text or a list of chat messages."""
    if not (isinstance(prompt, list) and prompt and all(isinstance(each, dict) for each in prompt)):
        return {"question": prompt}
    # What follows the user's last message only starts the answer off.
    end = max((place for place, each in enumerate(prompt) if each.get("role") == "user"), default=len(prompt))
    prompt = prompt[: end + 1]
    *history, last = ({"role": each.get("role"), "content": text_of(each.get("content"))} for each in prompt)
    return {"question": last["content"], "history": history}


def text_of(content: Any) -> Any:
    """A message's content is a text, or a list of parts."""
    if not isinstance(content, list):
        return content
    return "\n".join(part["text"] for part in content if isinstance(part, dict) and part.get("text"))


def _fin_qa(entry: Entry) -> Iterator[Entry]:
    """ConvFinQA too. Its turns mean nothing alone, so a case is the whole question that they lead to."""
    parts = [
        " ".join(entry.get("pre_text", ())),
        _table(entry["table"]),
        " ".join(entry.get("post_text", ())),
    ]
    for name in (name for name in ("qa", "qa_0", "qa_1") if name in entry):
        qa = entry[name]
        expected = [qa["answer"]] if str(qa.get("answer") or "").strip() else _computed(qa)
        case_id = entry.get("id") and f"{entry['id']}{name.removeprefix('qa')}"
        yield {"id": case_id, "question": qa.get("question"), "expected": expected, "context": parts}


def _computed(qa: Entry) -> list[Any]:
    """A program's result gives a percentage as a fraction."""
    result = qa.get("exe_ans")
    is_ratio = "divide" in str(qa.get("program")) and re.fullmatch(r"-?\d+\.\d+", str(result))
    return [result, f"{float(str(result)) * 100:.10g}%"] if is_ratio else [result]


def _tat_qa(entry: Entry) -> Iterator[Entry]:
    context = [_table(entry["table"]["table"]), *(each["text"] for each in entry.get("paragraphs", ()))]
    for each in entry["questions"]:
        given = each.get("answer", "")
        answers = [
            _scaled(str(a), each.get("scale")) for a in (given if isinstance(given, list) else [given]) if a
        ]
        row = {"id": each.get("uid"), "question": each.get("question"), "kind": each.get("answer_type")}
        yield row | {"context": context, "points" if len(answers) > 1 else "expected": answers}


def _scaled(answer: str, scale: str | None) -> str:
    unit = "%" if scale == "percent" else f" {scale}"
    return answer if not scale or scale in answer or unit in answer else answer + unit


def _table(rows: list[list[Any]]) -> str:
    return "\n".join(" | ".join(map(str, row)) for row in rows)
