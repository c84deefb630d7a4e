"""What a filing says of itself, in its inline XBRL and its EDGAR header. Nothing is guessed."""

import html
import re
from collections import defaultdict
from contextlib import suppress
from typing import Any

from fineval_repro.dates import parse_date
from fineval_repro.format.documents import Media
from fineval_repro.parsing import decode_text

# Searching for the few cover facts is many times as fast as parsing the filing.
_COVER_FACT = re.compile(
    r"""dei:(DocumentType|DocumentPeriodEndDate|DocumentFiscalYearFocus|EntityRegistrantName|TradingSymbol)"""
    r"""["'][^<>]*(?<!/)>"""
)
_FACT_EDGE = re.compile(r"<(/?)ix:nonNumeric\b[^<>]*(?<!/)>", re.IGNORECASE)
_LONGEST_FACT = 5000
_HEADER_LINE = re.compile(r"^\s*([A-Z][A-Z -]+):[ \t]*(.*?)\s*$", re.MULTILINE)
_WRAPPER_TYPE = re.compile(r"\s*<DOCUMENT>\s*<TYPE>([^\r\n<]+)")
_NO_SYMBOL = ("none", "n/a", "na", "not applicable", "true", "false")


def filing_facts(data: bytes, media: Media) -> dict[str, Any]:
    """Fields of an entry in the sources file."""
    if media not in ("html", "edgar"):
        return {}
    text = decode_text(data, "it")
    cover = _cover(text)
    header = _header(text.partition("<DOCUMENT>")[0] if media == "edgar" else "")
    names = cover["EntityRegistrantName"] or header["COMPANY CONFORMED NAME"]
    # The first symbol is that of the first registrant's shares; any others are of its notes and warrants.
    ticker = [symbol for symbol in cover["TradingSymbol"][:1] if symbol.lower() not in _NO_SYMBOL]
    companies = [*ticker, *names[1:]] if ticker else names
    wrapper = [found[1].strip()] if (found := _WRAPPER_TYPE.match(text)) else []
    years = [int(year) for year in cover["DocumentFiscalYearFocus"] if re.fullmatch(r"[12]\d{3}", year)]
    candidates: dict[str, list[Any]] = {
        "company": [companies] if len(companies) > 1 else companies,
        "document_type": header["CONFORMED SUBMISSION TYPE"] + cover["DocumentType"] + wrapper,
        "period_end": _dates(header["CONFORMED PERIOD OF REPORT"] + cover["DocumentPeriodEndDate"]),
        "fiscal_year": years,
        "published_on": _dates(header["FILED AS OF DATE"]),
        "attribution": ["; ".join(names)[:200]] if names else [],
    }
    return {field: values[0] for field, values in candidates.items() if values}


def _cover(text: str) -> defaultdict[str, list[str]]:
    facts: defaultdict[str, list[str]] = defaultdict(list)
    for fact in _COVER_FACT.finditer(text):
        value = _fact_value(text[fact.end() : fact.end() + _LONGEST_FACT])
        if 0 < len(value) <= 200 and value.casefold() not in map(str.casefold, facts[fact[1]]):
            facts[fact[1]].append(value)
    return facts


def _fact_value(after: str) -> str:
    """Facts nest: a period's end often holds the fiscal year as a fact of its own."""
    depth = 1
    for edge in _FACT_EDGE.finditer(after):
        depth += -1 if edge[1] else 1
        if not depth:
            shown = html.unescape(re.sub(r"<[^<>]*>", "", re.sub(r"(?i)<br\b", " <", after[: edge.start()])))
            return " ".join(shown.split())
    return ""


def _header(header: str) -> defaultdict[str, list[str]]:
    fields: defaultdict[str, list[str]] = defaultdict(list)
    for name, value in _HEADER_LINE.findall(header):
        if value and value not in fields[name]:
            fields[name].append(value)
    return fields


def _dates(texts: list[str]) -> list[Any]:
    dates = []
    for text in texts:
        with suppress(ValueError):
            dates.append(parse_date(text))
    return dates
