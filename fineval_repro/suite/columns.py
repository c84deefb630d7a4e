"""The columns that a suite may have, and what becomes of the others."""

import re
from collections.abc import Collection, Iterable
from difflib import get_close_matches

from fineval_repro.tables import OTHER_NAMES_OF_ID, Row

LABELS = ("kind", "difficulty")
# These may hold several values, and may be given again with a number, as in `gold_snippet_2`.
LISTS = (
    "company", "source_doc", "source_page", "gold_snippet", "points", "must_not_include", "required_patterns",
    "fiscal_years", "document_types", "required_tools", "forbidden_tools", "tool_order", "max_tool_calls",
    "tool_arguments",
)  # fmt: skip
KNOWN = (
    "id", "question", "expected", "as_of", "refusal_expected", "tolerance", "graded", "evidence",
    "citation_rules", "published_from", *LABELS, *LISTS,
)  # fmt: skip

_OTHER_NAMES = {
    "id": OTHER_NAMES_OF_ID,
    "expected": "answer expected_answer gold gold_answer reference_answer correct_answer ground_truth",
    "company": "companies company_id company_ids ticker tickers",
    "kind": "category question_type",
    "source_doc": "source_docs source_document document documents document_id doc_id doc_name",
    "source_page": "source_pages page pages",
    "gold_snippet": "gold_snippets snippet snippets",
    "as_of": "asof as_of_date",
    "points": "point expected_answer_points",
    "required_patterns": "required_pattern required_answer_patterns",
    "evidence": "source_evidence",
    "citation_rules": "required_citation_rules",
    "fiscal_years": "fiscal_year",
    "document_types": "document_type",
}
ALIASES = {alias: name for name, aliases in _OTHER_NAMES.items() for alias in aliases.split()}

# For people to read, in FinanceBench's file, financial-eval-suite files and anyone's own.
_REMARKS = frozenset([
    "note", "notes", "comment", "comments", "tags", "justification", "question_reasoning", "answer_type",
    "domain_question_num", "dataset_subset_label", "judge_rubric",
])  # fmt: skip
_GROUPS = {
    "scope": ("fiscal_years", "document_types", "published_from"),
    "trace": ("required_tools", "forbidden_tools", "tool_order", "max_tool_calls", "tool_arguments"),
}
_NUMBERED = re.compile(r"(.+?)_?(\d+)")
_LIKENESS = 0.8


def numbered(column: str) -> tuple[str, int] | None:
    """`snippet_2` is ("gold_snippet", 2)."""
    match = _NUMBERED.fullmatch(column)
    name = match and ALIASES.get(match[1], match[1])
    return (name, int(match[2])) if match and name and name in LISTS else None


def survey(rows: Iterable[Row], labels: Collection[str]) -> tuple[list[str], list[str]]:
    """The problems with the rows' columns, and the columns that are not used."""
    shapes: dict[tuple[str, ...], str] = {}
    for row in rows:
        shapes.setdefault(tuple(row.cells), row.where)
    present = dict.fromkeys(column for shape in shapes for column in shape)
    problems = [
        f"`labels` in params.yaml names the column {label}, which no case fills in"
        for label in labels
        if label not in present
    ]
    unused = []
    for column in present:
        if column in KNOWN or column in labels or column in _REMARKS or numbered(column):
            continue
        having = [shape for shape in shapes if column in shape]
        if column in _GROUPS:
            problems.append(
                f"{shapes[having[0]]}: write {column} as the columns {', '.join(_GROUPS[column])}"
            )
        # A column that stands beside the one it resembles is another column, not a slip.
        elif meant := resembled(
            column, [name for name in KNOWN if not any(name in shape for shape in having)]
        ):
            problems.append(
                f"{shapes[having[0]]}: the column {column} is not known and looks like {meant}; "
                f"rename it to {meant}, or to note_{column} if it is something else"
            )
        else:
            unused.append(column)
    return problems, [column for column in unused if not column.startswith("note_")]


def resembled(word: str, names: Collection[str]) -> str | None:
    """The name that `word` seems to be a misspelling, a part or a longer form of."""
    if word.startswith("note_"):
        return None
    spellings = {name: name for name in names} | {a: name for a, name in ALIASES.items() if name in names}
    if close := get_close_matches(word, spellings, 1, _LIKENESS):
        return spellings[close[0]]
    return next((n for n in names if word.startswith(f"{n}_") or n.startswith(f"{word}_")), None)
