"""Words reduced to what they mean for grading: content terms, direction and denial."""

import re
from functools import lru_cache
from itertools import pairwise, permutations

from fineval_repro.graders.rules.patterns import lazy

UP = (
    r"increas(?:e[sd]?|ing)|r[io]se[sn]?|rising|gr[eo]w(?:s|n|ing)?|up(?! to| front|-)|higher"
    r"|improv(?:e[sd]?|ing|ements?)"
    r"|expand(?:s|ed|ing)?|climb(?:s|ed)?|jump(?:s|ed)?|rais(?:e[sd]?|ing)|accelerat(?:e[sd]?|ing)"
    r"|widened|strengthened|surged|soared|(?:got|was|is) better"
)
DOWN = (
    r"decreas(?:e[sd]?|ing)|declin(?:e[sd]?|ing)|f[ae]ll(?:s|en|ing)?|drop(?:s|ped|ping)?|down|lower(?:ed)?"
    r"|reduc(?:e[sd]?|ing|tions?)|shr[aiu]nk(?:s|ing)?|contracted|contraction|worsen(?:s|ed|ing)?"
    r"|deteriorat(?:e[sd]?|ing|ion)|decelerat(?:e[sd]?|ing)|slipped|narrowed|weakened|compressed|eroded"
    r"|dipped"
    r"|plunged|slid|cut(?= (?:its|the|by|to))|(?:got|was|is) worse"
)
_DIRECTION = lazy(rf"\b(?:({UP}|positive|more(?= in ))|{DOWN}|negative|less(?= in ))\b")
_DENIAL = lazy(
    r"\b(?:not(?! only)|no(?! doubt)|never|none|nothing|neither|nor|cannot|fail(?:s|ed)? to)\b|n't\b"
    r"|(?<=debt)-free\b"
)
CLAUSE_BREAK = lazy(
    r"[;(]|[,:] | -- | (?:so|but|while|whereas|although|though|because|since|despite|which|as it) "
)
_RELATIONS = frozenset(("above", "below", "under", "before", "after", "more"))
_WORD = lazy(r"[^\W_]++(?:[&'.][^\W\d_]++)*+")
_ENDING = lazy(
    r"(?<=\w{3})(?:ations?|ating|ated?|ions?|ments?|ities|ity|ies|ing|ally|ly|al|ed|es|e|y|(?<!s)s)$"
)

_FILLER = frozenset(
    """a about above according across after all almost also although among amongst amount amounted an and
    any actually answer appear appears approximately are around as at attributable attributed based be
    because been before being below between both business but by came can cause caused chiefly co companies
    company company's compared contributed corp corporation could did do does drive driven driver drivers
    drove due during each either end ended evidence experienced fiscal following for from fy generated given
    had has have having he her here his how however i if in inc include included includes including
    information into is it it's its largely llc llp ltd made mainly make may more most mostly much no nor
    not of on one only or other our out over overall per period plc posted primarily primary provided
    recorded related report reported result resulted resulting roughly s segment segments she should since
    so some such than that the their them then there therefore these they this those through thus to total
    under us used using versus very vs was we were what when where whether which while who whose why will
    with within would year years yes you thousand thousands million millions billion billions trillion
    percent usd""".split()  # noqa: SIM905
)
# Words that leave a claim as it is. Some of the filler does not, and some other words do.
_NEUTRAL = _FILLER.difference(
    "almost could either if may no nor not only or other should some used whether will would".split()  # noqa: SIM905
) | frozenset(
    """actual amounts annual balance calculated came comes consolidated data decimal document equal equals
    figure filing final full gives listed months number places reached rounded sheet shown shows stated
    statement statements stood summary table totaled totalled twelve two value three percentage earned
    received realized just first second third fourth january february march april june july august september
    october november december""".split()  # noqa: SIM905
)
# Words that filings and analysts use for one thing.
_SYNONYMS = {
    "sales": "revenue", "sale": "revenue", "topline": "revenue", "earnings": "income", "profit": "income",
    "profits": "income", "expense": "cost", "expenses": "cost", "spending": "cost", "acquisition": "acquire",
    "acquisitions": "acquire", "lawsuit": "litigation", "lawsuits": "litigation", "defence": "defense",
    "buyback": "repurchase", "buybacks": "repurchase", "fx": "currency", "defeated": "rejected",
    "paid": "pay", "repaid": "repay", "sold": "sell", "bought": "buy", "adj": "adjusted", "growth": "grow",
    "unchanged": "flat",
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
# Words that differ only in a prefix, as "upgrade" and "downgrade" do, need no entry.
_OPPOSITES = """
high:low modest moderate|strong healthy:weak poor difficulty struggle concern|won:lost|premium:discount
consistent stable steady:fluctuated volatile|profitable profitability gain surplus:loss deficit shortfall
beat exceeded topped surpassed above ahead:missed short below under trailed lagged behind|long:short
tailwind:headwind drag|approved accepted passed ratified:rejected denied blocked failed|release:build
acquired bought purchased:sold divested disposed|netcash:netdebt netborrowing|lender lent:borrower borrowed
benefit credit refund reversal:charge|opened:closed shut|hired added:fired dismissed laid cut shed
joined appointed:resigned left quit|issued borrowed drew:repaid redeemed retired repurchased|asset:liability
started began launched resumed initiated reinstated:suspended stopped halted terminated cancelled
entered:exited withdrew|receivable:payable|fixed:floating variable|accretive:dilutive|bullish:bearish
tightened:loosened eased|extended:shortened|raised hiked:cut lowered|better:worse|early earlier:late later
complied:breached violated|senior:subordinated|favorable favourable helped boosted:adverse hurt|before:after
creditor:debtor|importer:exporter|buyer:seller|completed:abandoned|more:less fewer|appreciated:depreciated
received:paid|plaintiff:defendant|positive:negative|maximum:minimum
refund:payment|affirmed upheld:withdrew overturned"""
_PREFIXES = [
    (one, other)
    for pair in (":un", ":in", ":non", ":dis", "over:under", "out:under", "up:down", "in:out")
    for one, other in permutations(pair.split(":"))
]


@lru_cache(maxsize=50_000)
def term_of(word: str) -> str:
    """The stem of a word, or nothing if it only holds a sentence together. Numbers are read elsewhere."""
    word = word.removesuffix("'s")
    if word in _FILLER or word.endswith("n't") or re.fullmatch(r"(?:fy|q|h)?\d++(?:q\d|[a-z]n)?", word):
        return ""
    return _ENDING.sub("", _SYNONYMS.get(word, word))


@lru_cache(maxsize=256)
def words_of(text: str) -> tuple[str, ...]:
    return tuple(_WORD.findall(text))


@lru_cache(maxsize=256)  # Several checks read the same sentence.
def terms_of(text: str) -> frozenset[str]:
    words = set(words_of(text))
    for short in words & _ABBREVIATIONS.keys():
        words = words - {short} | set(_ABBREVIATIONS[short].split())
    return frozenset(filter(None, map(term_of, words)))


@lru_cache(maxsize=256)
def subject_of(text: str) -> frozenset[str]:
    """The terms of a statement, less those that only say which way something moved."""
    return terms_of(_DIRECTION.sub("", text) if directions_in(text) else text)


@lru_cache(maxsize=256)
def directions_in(text: str) -> tuple[int, ...]:
    """1 for each word of rising and -1 for each word of falling, in order."""
    return tuple(1 if rising else -1 for rising in _DIRECTION.findall(text))


def _senses(text: str) -> frozenset[str]:
    """The terms, and those small words that can turn a claim round."""
    words = words_of(text)
    joined = {
        one + term_of(other) for one, other in pairwise(words) if one in ("net", "non", "over", "under")
    }
    return terms_of(text) | joined | _RELATIONS.intersection(words)


_SIDES = [
    (_senses(one), _senses(other))
    for pair in re.split(r"[|\n]", _OPPOSITES.strip())
    for one, other in permutations(pair.split(":"))
]


def says_opposite(claim: str, text: str) -> bool:
    """The text has "missed" or "unhealthy" where the claim has "beat" or "healthy", and neither has both."""
    claimed, said = _senses(claim), _senses(text)
    return any(
        said & other and not (said & own or claimed & other)
        for term in claimed - said
        for own, other in _sides_of(term)
    )


@lru_cache(maxsize=50_000)
def _sides_of(term: str) -> list[tuple[frozenset[str], frozenset[str]]]:
    """For each pair that the term is in, its own side and the other."""
    flipped = frozenset(new + term[len(old) :] for old, new in _PREFIXES if term.startswith(old))
    return [sides for sides in _SIDES if term in sides[0]] + [(frozenset([term]), flipped)] * (len(term) > 3)


def adds_words(text: str, case: str, spare: int = 0) -> bool:
    """It has words that the case lacks, and that might deny a claim, qualify it or make it another's."""
    known = terms_of(case)
    words = set(words_of(_DIRECTION.sub("", text))).difference(words_of(case), _NEUTRAL)
    added = [
        word for word in words if not frozenset() < terms_of(word) <= known and not re.search(r"\d", word)
    ]
    return len(added) > spare or any(word in _FILLER or denies(word) for word in added)


def denies(text: str) -> bool:
    return _DENIAL.search(text) is not None


def share(wanted: frozenset[str], found: frozenset[str]) -> float:
    return len(wanted & found) / len(wanted) if wanted else 0.0
