"""A suite's columns, and one row's cells as typed values. All bad cells are reported together."""

import re
import unicodedata
from collections.abc import Callable, Collection, Mapping
from decimal import Decimal
from difflib import get_close_matches
from functools import lru_cache, partial
from typing import Any, TypeVar

from pydantic import ValidationError

from fineval_repro.errors import InputError
from fineval_repro.format.calls import Turn
from fineval_repro.format.keys import Tolerance
from fineval_repro.parsing import explain, load_yaml
from fineval_repro.tables import OTHER_NAMES_OF_ID

LABELS = ("kind", "difficulty")
ASSERTIONS = "assert"
# These may hold several values, and may be given again with a number, as in `gold_snippet_2`.
LISTS = (
    "company", "source_doc", "source_page", "gold_snippet", "points", "must_not_include", "required_patterns",
    "fiscal_years", "document_types", "required_tools", "forbidden_tools", "tool_order", "max_tool_calls",
    "tool_arguments", "also_right", ASSERTIONS,
)  # fmt: skip
# A whole key as JSON, in the form that an archive has it.
WHOLE_KEY = "archived_key"
KNOWN = (
    "id", "question", "expected", "as_of", "refusal_expected", "tolerance", "graded", "evidence",
    "citation_rules", "published_from", "context", "history", WHOLE_KEY, *LABELS, *LISTS,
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
# Gold evidence, or what some system retrieved. They resemble `context`, and must never reach a target.
_NOT_CONTEXT = ("contexts", "reference_contexts", "retrieved_contexts", "retrieval_context", "gold_context")
# A column may well be named `context_id` or `history_note`.
_COMMON_WORDS = ("context", "history", ASSERTIONS)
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


def survey(shapes: Mapping[tuple[str, ...], str], labels: Collection[str]) -> tuple[list[str], list[str]]:
    """The problems with the columns, and those that are not used. `shapes` lead to a row that has them."""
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
        elif column in _NOT_CONTEXT:
            unused.append(column)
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
    """The name that `word` seems to be a misspelling or a longer form of."""
    if word.startswith("note_"):
        return None
    names = [name for name in names if name not in _COMMON_WORDS]
    spellings = {name: name for name in names} | {a: name for a, name in ALIASES.items() if name in names}
    if close := get_close_matches(word, spellings, 1, _LIKENESS):
        return spellings[close[0]]
    return next((n for n in names if word.startswith(f"{n}_")), None)


T = TypeVar("T")

NAMES = re.compile(r"[;|\r\n]")
WORDS = re.compile(r"[,;|\r\n\[\]]")
LINES = re.compile(r"[\r\n]")

# A list as JSON or Python writes it, which is how a list arrives in a CSV cell.
_WRITTEN_LIST = re.compile(r"""\[\s*(?:["'].*["']|\{.*\})?\s*\]""", re.DOTALL)
_YES, _NO = ("true", "yes", "y", "t", "1", "1.0", "x"), ("false", "no", "n", "f", "0", "0.0")
_TOLERANCE = re.compile(r"(?:±|\+/?-)?\s*(\d*\.?\d+(?:e-\d+)?|0,\d+|\d+,\d\d?)\s*(%|percent|pp)?")
_WHOLE = re.compile(r"(\d{1,9})(?:\.00?)?")
# What people and programs put in a cell to say that it is empty. `NA` is left out, being a ticker.
_PLACEHOLDERS = frozenset(["n/a", "N/A", "n.a.", "nan", "NaN", "null", "NULL", "-", "–", "—"])
_SHEET_ERROR = re.compile(r"#(?:N/A|NAME\?|(?:DIV/0|REF|VALUE|NUM|NULL|SPILL)!)|#{4,}")
# In these, such a word may be meant.
_LITERAL = ("id", "question", "expected", "must_not_include", "required_patterns", "also_right")
_LABEL = re.compile(r"[^\x00-\x1f\x7f]{1,200}")
_MOST_PAGES = 50
_ROLES = ("user", "assistant")


class Cells:
    def __init__(self, cells: dict[str, Any]) -> None:
        self.cells = {
            column: value
            for column, value in cells.items()
            if column in _LITERAL or not (isinstance(value, str) and value in _PLACEHOLDERS)
        }
        self.problems: list[str] = []
        self.repeats = _repeats(*cells)
        """Number, name and column of those like `gold_snippet_2`."""

    def one(self, column: str, parse: Callable[[str], T]) -> T | None:
        if (value := self.cells.get(column)) is None:
            return None
        return self.attempt(column, lambda: parse(_text(value)))

    def each(self, name: str, parse: Callable[[str], T], between: re.Pattern[str] | None) -> tuple[T, ...]:
        """The values of a column and of its numbered repeats."""
        if name not in self.cells and not self.repeats:
            return ()
        columns = [name, *(column for _, repeated, column in self.repeats if repeated == name)]
        return tuple(value for column in columns for value in self.within(column, parse, between))

    def all_of(self, name: str) -> list[Any]:
        """The items of a column and of its numbered repeats, which need not be texts."""
        columns = [name] * (name in self.cells) + [c for _, repeated, c in self.repeats if repeated == name]
        return [item for c in columns for item in self.attempt(c, partial(self.items, c, None)) or ()]

    def within(self, column: str, parse: Callable[[str], T], between: re.Pattern[str] | None) -> list[T]:
        if column not in self.cells:
            return []
        items = self.attempt(column, lambda: [parse(_text(item)) for item in self.items(column, between)])
        return items or []

    def items(self, column: str, between: re.Pattern[str] | None) -> list[Any]:
        value = self.cells[column]
        if isinstance(value, str) and _WRITTEN_LIST.fullmatch(value):
            value = load_yaml(value, "the list")
        if isinstance(value, str) and between:
            return [part.strip() for part in between.split(value) if part.strip()]
        return value if isinstance(value, list) else [value]

    def attempt(self, column: str, read: Callable[[], T]) -> T | None:
        try:
            return read()
        except ValidationError as error:
            self.problems.extend(f"{column}: {line}" for line in explain(error))
        except ValueError as error:
            self.problems.append(f"{column}: {error}")
        except InputError as error:
            self.problems.append(f"{column}: {error.message}")
        return None


@lru_cache(maxsize=1024)
def _repeats(*columns: str) -> list[tuple[int, str, str]]:
    return sorted((place[1], place[0], column) for column in columns if (place := numbered(column)))


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError("one value is needed here; in YAML, put quotes around text that holds ': ' or '['")
    if value[:1] == "#" and _SHEET_ERROR.fullmatch(value):
        raise ValueError(f"{value} is a spreadsheet's error, not a value")
    return value


def label(text: str) -> str:
    if not _LABEL.fullmatch(text):
        raise ValueError(f"{text!r:.60} must be one line of at most 200 characters")
    return text


def flag(text: str) -> bool:
    if text.lower() not in _YES + _NO:
        raise ValueError(f"{text!r:.60} is neither true nor false")
    return text.lower() in _YES


def whole_number(text: str) -> int:
    if not (match := _WHOLE.fullmatch(text)):
        raise ValueError(f"{text!r:.60} is not a whole number in plain digits")
    return int(match[1])


def page(text: str) -> int:
    if number := whole_number(text):
        return number
    raise ValueError("pages count from 1, so there is no page 0")


def pages(text: str) -> range:
    """`12`, `p. 12` or `12-14`."""
    first, *last = re.split(r"\s*[-–]\s*", re.sub(r"(?i)^(?:pages?|pp?)\.?\s*", "", text), maxsplit=1)
    if "," in text:
        raise ValueError(f"{text!r:.60} may be one page or several; drop the comma, or put ; between pages")
    if not first or last == [""]:
        raise ValueError(f"{text!r:.60} is not a page or a range of pages")
    found = range(page(first), page(last[0] if last else first) + 1)
    if not 0 < len(found) <= _MOST_PAGES:
        raise ValueError(f"{text!r:.60} is not a rising range of at most {_MOST_PAGES} pages")
    return found


def year(text: str) -> int:
    if not (match := re.fullmatch(r"(?i)(?:FY ?)?(\d{4})(?:\.0)?", text)):
        raise ValueError(f"{text!r:.60} is not a year of four digits")
    return int(match[1])


def tolerance(text: str) -> Tolerance:
    if not (match := _TOLERANCE.fullmatch(text.lower())):
        raise ValueError(f"{text!r:.60} is neither a share, such as 1%, nor an amount, such as 0.5")
    amount, relative = match[1].replace(",", "."), match[2] in ("%", "percent")
    return Tolerance(amount=float(amount) / (100 if relative else 1), relative=relative)


def turns(items: list[Any]) -> tuple[Turn, ...]:
    """Plain texts are the user's and the assistant's by turns."""
    return tuple(
        Turn.model_validate(item if isinstance(item, dict) else {"role": _ROLES[place % 2], "content": item})
        for place, item in enumerate(items)
    )


def point(text: str) -> str:
    if text.isdigit() and len(text) < 3:
        raise ValueError(f"{text} looks like a weight, but points are the facts that an answer must cover")
    return text


def pattern(text: str) -> str:
    try:
        re.compile(text)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"{text!r:.60} is not a regular expression: {error}") from error
    return text


_FIGURE = re.compile(r"([^\w.,]*(?:[A-Z]{3} ?)?)(\d(?:[\d.,' ’]*\d)?)([^\d.,]{0,14})")
_DECIMAL_COMMA = re.compile(r"(?!\d{4},\d{4})(?:\d+|\d{1,3}(?:\.\d{3})+),\d+|\d{1,3}(?:\.\d{3}){2,}")
_GROUP_MARK = re.compile(r"(?<=\d)[' ’](?=\d{3}(?!\d))")
_EITHER_WAY = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_EXPONENT = re.compile(r"-?\d(?:\.\d+)?[eE][+-]?\d\d?")


def has_decimal_comma(text: str) -> bool:
    return (parts := _parts(text)) is not None and _has_decimal_comma(parts[1])


def plain_figure(text: str, decimal_commas: bool) -> str:
    """With a decimal point, and its minus sign in front. Any other answer is left as it is."""
    if _EXPONENT.fullmatch(text):
        return f"{Decimal(text):f}"
    if not (parts := _parts(text)):
        return text
    before, digits, after = parts
    if decimal_commas and _EITHER_WAY.fullmatch(digits):
        raise ValueError(
            f"{text!r} is ambiguous, since other rows have decimal commas; "
            "write every figure with a decimal point and no thousands mark"
        )
    if _has_decimal_comma(digits):
        digits = digits.replace(".", "").replace(",", ".")
    return f"-{before}{digits}" if after == "-" else f"{before}{digits}{after}"


def _parts(text: str) -> tuple[str, str, str] | None:
    match = _FIGURE.fullmatch(unicodedata.normalize("NFKC", text))
    return (match[1], _GROUP_MARK.sub("", match[2]), match[3]) if match else None


def _has_decimal_comma(digits: str) -> bool:
    return bool(_DECIMAL_COMMA.fullmatch(digits)) and not _EITHER_WAY.fullmatch(digits)
