"""A case's evidence, and its rules for citations, scope and traces."""

import re
from collections.abc import Callable
from datetime import date
from functools import partial
from itertools import pairwise
from typing import Any

from fineval_repro.format.keys import (
    AS_OF,
    COMPANIES,
    ArgumentRule,
    CitationRule,
    Evidence,
    Scope,
    TraceRules,
)
from fineval_repro.suite import cells as parse
from fineval_repro.suite.cells import NAMES, WORDS, Cells, resembled

_COLUMNS = ("source_doc", "source_page", "gold_snippet")
# Not the comma of 1,200, which may be one page or two.
_BETWEEN_PAGES = re.compile(r"[;|\r\n\[\]]|,(?!\d{3}\b)")
# Ours, FinanceBench's and financial-eval-suite's.
_FIELDS = {
    "document_id": "document_id", "source_doc": "document_id", "doc_name": "document_id",
    "page": "page", "source_page": "page",
    "snippet": "snippet", "gold_snippet": "snippet", "evidence_text": "snippet", "excerpt": "snippet",
}  # fmt: skip


def read_evidence(row: Cells) -> tuple[Evidence, ...]:
    groups = {0: dict(zip(_COLUMNS, _COLUMNS, strict=True))}
    for number, name, column in row.repeats:
        if name in _COLUMNS:
            groups.setdefault(number, {})[name] = column
    found: list[Evidence] = []
    documents: list[str] = []
    for columns in groups.values():
        # `gold_snippet_2` with no `source_doc_2` is in the document before it.
        documents = row.within(columns.get("source_doc", ""), parse.label, NAMES) or documents
        pages = row.within(columns.get("source_page", ""), parse.pages, _BETWEEN_PAGES)
        snippets = row.within(columns.get("gold_snippet", ""), str, None)
        found += row.attempt("source_doc", partial(_paired, documents, pages, snippets)) or ()
    if "evidence" in row.cells:
        found += (
            row.attempt("evidence", lambda: [_entry(e, documents) for e in row.items("evidence", None)]) or ()
        )
    if len(found) < 2:
        return tuple(found)
    detailed = {entry.document_id for entry in found if entry.page or entry.snippet}
    return tuple(e for e in dict.fromkeys(found) if e.page or e.snippet or e.document_id not in detailed)


def _paired(documents: list[str], pages: list[range], snippets: list[str]) -> list[Evidence]:
    if not documents and (pages or snippets):
        raise ValueError("name the document that the page or snippet is in")
    if len(documents) == 1:
        if len(pages) > 1 and len(snippets) not in (
            0,
            len(pages),
        ):  # The snippets are somewhere on those pages.
            return _paired(documents, pages, []) + _paired(documents, [], snippets)
        documents = documents * max(1, len(pages), len(snippets))
        pages = pages * len(documents) if len(pages) == 1 else pages
    if any(len(given) not in (0, len(documents)) for given in (pages, snippets)):
        raise ValueError(
            "with several documents, give one page or snippet for each, "
            "or use the columns source_doc_2, source_page_2 and gold_snippet_2"
        )
    return [
        _evidence(document, page, snippets[index] if snippets and not later else None)
        for index, document in enumerate(documents)
        for later, page in enumerate(pages[index] if pages else [None])
    ]


def _evidence(document_id: str, page: int | None, snippet: str | None) -> Evidence:
    if snippet and not any(map(str.isalnum, snippet)):
        raise ValueError(f"the snippet {snippet!r:.60} has no letter or digit to look for")
    return Evidence(document_id=document_id, page=page, snippet=snippet)


def _entry(entry: Any, documents: list[str]) -> Evidence:
    if isinstance(entry, str):
        entry = {"snippet": entry}
    if not isinstance(entry, dict):
        raise ValueError("each entry needs a document_id, and may have a page and a snippet")
    fields = {_FIELDS[name]: value for name, value in entry.items() if name in _FIELDS}
    lacking = [name for name in ("document_id", "page", "snippet") if name not in fields]
    for name in entry:
        if name not in _FIELDS and (meant := resembled(name, lacking)):
            raise ValueError(f"the field {name} is not known and looks like {meant}")
    if "evidence_page_num" in entry:  # FinanceBench counts pages from 0.
        fields["page"] = str(parse.whole_number(str(entry["evidence_page_num"])) + 1)
    if len(documents) == 1:
        fields.setdefault("document_id", documents[0])
    if "document_id" not in fields or not all(isinstance(value, str) for value in fields.values()):
        raise ValueError("each entry needs one document_id, and may have one page and one snippet")
    page = parse.page(fields["page"]) if "page" in fields else None
    return _evidence(fields["document_id"], page, fields.get("snippet"))


def read_citation_rules(row: Cells) -> tuple[CitationRule, ...]:
    """Mappings, or in a flat file one rule a line: `document_id=acme-2024; page=12`."""
    if "citation_rules" not in row.cells:
        return ()
    return (
        row.attempt("citation_rules", lambda: tuple(map(_rule, row.items("citation_rules", parse.LINES))))
        or ()
    )


def _rule(rule: Any) -> CitationRule:
    if isinstance(rule, str):
        parts = [part.partition("=") for part in rule.split(";") if part.strip()]
        fields = {name.strip(): value.strip() for name, _, value in parts}
        if not fields or len(fields) < len(parts) or not all(fields.values()):
            raise ValueError(f"write {rule!r:.60} as `document_id=ID; page=12`, with one rule on each line")
        rule = fields
    return CitationRule.model_validate(rule)


_BETWEEN_RULES = re.compile(r"[;\r\n]")
_ARGUMENT = re.compile(r"([^\s.]+)\.([^\s=!<>]+)\s*(=|!=|<=|>=|(?<=\s)contains(?=\s))=?\s*(\S.*)")
_LIMIT = re.compile(r"(?:(\S+?)\s*(?:<=|[:=])\s*)?(\S+)")


def read_scope(row: Cells, read_date: Callable[[str], date]) -> Scope | None:
    years = row.each("fiscal_years", parse.year, WORDS)
    types = row.each("document_types", parse.label, WORDS)
    published_from = row.one("published_from", read_date)
    if years or types or published_from:
        return Scope(fiscal_years=years, document_types=types, published_from=published_from)
    return None


def read_trace_rules(row: Cells, companies: tuple[str, ...], as_of: date | None) -> TraceRules | None:
    required = row.each("required_tools", parse.label, WORDS)
    forbidden = row.each("forbidden_tools", parse.label, WORDS)
    chains = row.each("tool_order", _chain, _BETWEEN_RULES)
    limits = dict(row.each("max_tool_calls", _limit, WORDS))
    arguments = row.each("tool_arguments", _argument_rule, _BETWEEN_RULES)
    if not (required or forbidden or chains or limits or arguments):
        return None
    if both := sorted(set(required) & set(forbidden)):
        row.problems.append(f"forbidden_tools: {both[0]} is also required")
    for reference, column, given in ((AS_OF, "as_of", as_of), (COMPANIES, "company", companies)):
        if not given and any(reference in rule.values for rule in arguments):
            row.problems.append(f"tool_arguments: {reference} is used, but the case has no {column}")
    total = limits.pop("", None)
    return TraceRules(
        required=required,
        forbidden=forbidden,
        order=tuple(pair for chain in chains for pair in pairwise(chain)),
        max_calls=total,
        max_calls_of=limits,
        arguments=arguments,
    )


def _chain(text: str) -> list[str]:
    tools = [tool.strip() for tool in re.split(r"->|→|>| then ", text)]
    if len(set(tools)) < max(2, len(tools)) or not all(tools):
        raise ValueError(f"write {text!r:.60} as `search -> read`, naming each tool once")
    return tools


def _limit(text: str) -> tuple[str, int]:
    if not (match := _LIMIT.fullmatch(text)):
        raise ValueError(f"write {text!r:.60} as `5` for all tools or `search=3` for one")
    return match[1] or "", parse.whole_number(match[2])


def _argument_rule(text: str) -> ArgumentRule:
    if not (match := _ARGUMENT.fullmatch(text)):
        raise ValueError(f"write {text!r:.60} as `TOOL.ARGUMENT = VALUE`, or with !=, <=, >= or contains")
    values = [value.strip().strip("\"'") for value in match[4].split("|")]
    for value in values:
        if not value or (re.match(r"\$[a-zA-Z]", value) and value not in (AS_OF, COMPANIES)):
            raise ValueError(f"{value!r:.60} is not a value, {AS_OF} or {COMPANIES}")
    fields = {"tool": match[1], "argument": match[2], "relation": match[3], "values": values}
    return ArgumentRule.model_validate(fields)
