"""Text as stems, and what an analyst's words mean in a filing. Nothing here names a company."""

from dataclasses import dataclass

from tantivy import Filter, TextAnalyzerBuilder, Tokenizer

from fineval_repro.baselines.lexical import STOPWORDS

_MORE_STOPWORDS = """
    about also any been being but can could had has have he her here his i if into its like may me much many
    most not our s shall she should so such t than them then there these they those us we when where whether
    who whom whose why will would you your
"""
_LONGEST_WORD = 40

stems = (
    TextAnalyzerBuilder(Tokenizer.simple())
    .filter(Filter.remove_long(_LONGEST_WORD))
    .filter(Filter.lowercase())
    .filter(Filter.ascii_fold())
    .filter(Filter.custom_stopword([*STOPWORDS, *_MORE_STOPWORDS.split()]))
    .filter(Filter.stemmer("english"))
    .build()
    .analyze
)


def phrase(text: str) -> str:
    return " ".join(stems(text))


# Each line is one thing under its several names. Line items stand under the statement that reports them.
_LINE_ITEMS = {
    "income": """
        revenue, sales, net sales, top line, topline
        cost of sales, cost of goods sold, cogs, cost of revenue, cost of products sold
        gross profit
        operating income, operating profit, ebit, income from operations, operating earnings, operating loss
        net income, net earnings, net profit, net loss, bottom line, profit after tax
        income before income taxes, earnings before income taxes, pretax income, pre-tax income
        provision for income taxes, income tax expense, tax expense
        earnings per share, eps, income per share, earnings per common share
        selling general and administrative, sg&a
        research and development, r&d
        interest expense
    """,
    "balance": """
        total assets
        current assets
        current liabilities
        total liabilities
        inventory, inventories
        accounts receivable, receivables, ar
        accounts payable, payables, trade payables
        property plant and equipment, property and equipment, pp&e, ppe, ppne, fixed assets
        shareholders equity, stockholders equity, total equity, book value
        cash and cash equivalents, cash and equivalents
        long-term debt
        goodwill
    """,
    "cash": """
        operating activities, cash from operations, operating cash flow, cash flow from operations
        investing activities
        financing activities
        capital expenditures, capex, capital spending, purchases of property, additions to property
        depreciation and amortization, d&a, depreciation
        dividends paid, cash dividends
    """,
    None: """
        repurchase, buyback, buy back
        stock-based compensation, share-based compensation, sbc
        employees, headcount, workforce, staff
        acquisition, acquire, takeover, m&a
        divestiture, divest, disposal
        spin off, spinoff, separation
        legal proceedings, litigation, lawsuit
        guidance, outlook, forecast, expect
        geographic, geography, region
        debt, borrowings
        chief executive officer, ceo
        chief financial officer, cfo
        annual meeting, agm
        foreign exchange, foreign currency, fx
        comparable sales, comparable store sales, same-store sales, like-for-like
        backlog, order book
        increase, grow, grew, growth, rise, rose
        decrease, decline, drop, fall, fell
    """,
}
# Measures that filings seldom print, and the line items that they are worked out from.
_MEASURES = {
    "gross margin": "gross profit, revenue, cost of sales",
    "operating margin": "operating income, revenue",
    "net margin, profit margin": "net income, revenue",
    "ebitda": "operating income, depreciation",
    "interest coverage": "operating income, interest expense",
    "free cash flow, free cashflow, fcf": "operating activities, capex",
    "payout ratio, retention ratio": "dividends paid, net income",
    "capital intensive, capital intensity": "capex, fixed assets, revenue",
    "working capital, current ratio": "current assets, current liabilities",
    "quick ratio, acid test": "current assets, current liabilities, receivables",
    "return on assets, roa": "net income, total assets",
    "return on equity, roe": "net income, total equity",
    "debt to equity, leverage ratio": "long-term debt, total equity",
    "asset turnover": "revenue, total assets",
    "inventory turnover, days inventory, dio": "cost of sales, inventory",
    "receivables turnover, days sales outstanding, dso": "revenue, receivables",
    "days payable, dpo": "cost of sales, payables",
    "cash conversion cycle": "inventory, receivables, payables, cost of sales",
}
_STATEMENTS = {
    "income": "income statement, statement of income, statement of operations, statement of earnings, "
    "p&l, profit and loss, statement of profit or loss",
    "balance": "balance sheet, statement of financial position, statement of financial condition",
    "cash": "cash flow statement, statement of cash flows",
}
# Words that tell how to answer, and not what about.
_INSTRUCTIONS = """
    according amount analyst answer approximately ask assume based between calculate clearly company compute
    consider data decimal define detail explain figure fiscal following fy give help information judgment line
    item metric need only outlined percent perspective place please primarily provide question relevant
    respond response round show shown state tell unit use useful usd utilize want within year
    thousand million billion one two latest recent
"""


@dataclass(frozen=True)
class Concept:
    """One thing that a question asks about."""

    names: tuple[str, ...]
    """As stems."""
    statement: str | None = None
    parts: tuple["Concept", ...] = ()

    @property
    def words(self) -> list[str]:
        """Those of its names that are one word."""
        return [name for name in self.names if " " not in name]


def _names(listed: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(phrase, listed.split(","))))


def _by_name(concepts: list[Concept]) -> dict[str, Concept]:
    return {name: concept for concept in concepts for name in concept.names}


CONCEPTS = _by_name(
    [
        Concept(_names(line), home)
        for home, lines in _LINE_ITEMS.items()
        for line in lines.strip().splitlines()
    ]
)
CONCEPTS |= _by_name(
    [
        Concept(_names(names), parts=tuple(CONCEPTS[part] for part in _names(parts)))
        for names, parts in _MEASURES.items()
    ]
)
STATEMENTS = {name: statement for statement, names in _STATEMENTS.items() for name in _names(names)}
INSTRUCTIONS = frozenset(stems(_INSTRUCTIONS))
