"""Words reduced to what they mean for grading: content terms, direction and denial."""

import re
from functools import lru_cache

UP = (
    r"increas(?:e[sd]?|ing)|r[io]se[sn]?|rising|gr[eo]w(?:s|n|ing)?|up|higher|improv(?:e[sd]?|ing|ements?)"
    r"|expand(?:s|ed|ing)?|climb(?:s|ed)?|jump(?:s|ed)?|rais(?:e[sd]?|ing)|accelerat(?:e[sd]?|ing)"
    r"|widened|strengthened|surged"
)
DOWN = (
    r"decreas(?:e[sd]?|ing)|declin(?:e[sd]?|ing)|f[ae]ll(?:s|en|ing)?|drop(?:s|ped|ping)?|down|lower(?:ed)?"
    r"|reduc(?:e[sd]?|ing|tions?)|shr[aiu]nk(?:s|ing)?|contracted|contraction|worsen(?:s|ed|ing)?"
    r"|deteriorat(?:e[sd]?|ing|ion)|decelerat(?:e[sd]?|ing)|slipped|narrowed|weakened|compressed|eroded|dipped"
)
_DIRECTION = re.compile(rf"\b(?:({UP}|positive|more(?= in ))|{DOWN}|negative|less(?= in ))\b")
_DENIAL = re.compile(
    r"\b(?:not(?! only)|no(?! doubt)|never|none|nothing|neither|nor|cannot|fail(?:s|ed)? to)\b|n't\b"
)
CLAUSE_BREAK = re.compile(
    r"[;(]|[,:] | -- | (?:but|while|whereas|although|though|because|since|despite|which|as it) "
)
_WORD = re.compile(r"[^\W_]++(?:[&'.][^\W\d_]++)*+")
_ENDING = re.compile(
    r"(?<=\w{3})(?:ations?|ating|ated?|ions?|ments?|ities|ity|ies|ing|ally|ly|al|ed|es|e|y|(?<!s)s)$"
)

_FILLER = frozenset(
    """a about above according across after all almost also although among amongst amount amounted an and any
    appear appears approximately are around as at attributable attributed based be because been before being
    below between both business but by came can cause caused chiefly co companies company company's compared
    contributed corp corporation could did do does drive driven driver drivers drove due during each
    either end ended evidence experienced fiscal following for from fy generated given had has have having he
    her here his how however i if in inc include included includes including information into is it it's its
    largely llc llp ltd made mainly make may more most mostly much no nor not of on one only or other our out
    over overall per period plc posted primarily primary provided recorded related report reported result
    resulted resulting roughly s segment segments she should since so some such than that the their them then
    there therefore these they this those through thus to total under us used using versus very vs was we were
    what when where whether which while who whose why will with within would year years yes you
    thousand thousands million millions billion billions trillion percent usd""".split()  # noqa: SIM905
)
# Words that filings and analysts use for one thing.
_SYNONYMS = {
    "sales": "revenue", "sale": "revenue", "topline": "revenue", "earnings": "income", "profit": "income",
    "profits": "income", "expense": "cost", "expenses": "cost", "spending": "cost", "acquisition": "acquire",
    "acquisitions": "acquire", "lawsuit": "litigation", "lawsuits": "litigation", "defence": "defense",
    "buyback": "repurchase", "buybacks": "repurchase", "fx": "currency", "defeated": "rejected",
    "growth": "grow", "unchanged": "flat",
}  # fmt: skip

_ABBREVIATIONS = {
    "capex": "capital expenditure", "cogs": "cost goods sold", "eps": "earnings share",
    "fcf": "free cash flow", "ar": "accounts receivable", "ap": "accounts payable",
    "r&d": "research development",
    "pp&e": "property plant equipment", "ppe": "property plant equipment", "ppne": "property plant equipment",
    "sg&a": "selling general administrative", "d&a": "depreciation amortization", "roa": "return assets",
    "roe": "return equity", "ceo": "chief executive officer", "cfo": "chief financial officer",
    "jv": "joint venture", "u.s": "united states", "usa": "united states", "apac": "asia pacific",
    "emea": "europe middle east africa", "cashflow": "cash flow",
}  # fmt: skip
_OPPOSITES = {
    "high": "low modest moderate", "low": "high", "strong": "weak", "profitable": "loss", "beat": "missed",
    "healthy": "weak poor difficulty struggle concern", "consistent": "fluctuated volatile",
    "stable": "fluctuated volatile", "approved": "rejected",
}  # fmt: skip


@lru_cache(maxsize=50_000)
def term_of(word: str) -> str:
    """The stem of a word, or nothing if it only holds a sentence together. Numbers are read elsewhere."""
    word = word.removesuffix("'s")
    if word in _FILLER or word.endswith("n't") or re.fullmatch(r"(?:fy|q|h)?\d++(?:q\d|[a-z]n)?", word):
        return ""
    return _ENDING.sub("", _SYNONYMS.get(word, word))


def words_of(text: str) -> list[str]:
    return _WORD.findall(text)


def terms_of(text: str) -> frozenset[str]:
    words = set(words_of(text))
    for short in words & _ABBREVIATIONS.keys():
        words = words - {short} | set(_ABBREVIATIONS[short].split())
    return frozenset(filter(None, map(term_of, words)))


def subject_of(text: str) -> frozenset[str]:
    """The terms of a statement, less those that only say which way something moved."""
    return terms_of(_DIRECTION.sub("", text))


def directions_in(text: str) -> list[int]:
    """1 for each word of rising and -1 for each word of falling, in order."""
    return [1 if rising else -1 for rising in _DIRECTION.findall(text)]


def has_opposite(terms: frozenset[str], text: str) -> bool:
    """As "unhealthy" and "weak" are to "healthy", in a text that does not also use the word itself."""
    found = terms_of(text)
    unused = terms - found
    return any(f"un{term}" in found or f"in{term}" in found for term in unused) or any(
        term_of(word) in unused and terms_of(opposites) & found for word, opposites in _OPPOSITES.items()
    )


def denies(text: str) -> bool:
    return _DENIAL.search(text) is not None


def share(wanted: frozenset[str], found: frozenset[str]) -> float:
    return len(wanted & found) / len(wanted) if wanted else 0.0
