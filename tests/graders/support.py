"""A small corpus in memory, and one call scored against it."""

import random
from datetime import date
from string import ascii_lowercase

from fineval_repro.corpus.library import Corpus
from fineval_repro.format.calls import Answer, CallId, Citation, Failure, Query
from fineval_repro.format.documents import Document
from fineval_repro.format.hashing import sha256
from fineval_repro.format.keys import Key
from fineval_repro.graders.scoring import score_call

SLOT = CallId("case", "target", 1)
FAILURE = Failure(kind="timeout")
_random = random.Random(1)
# Six pages of 500 letters in which no stretch repeats.
PAGES = ["".join(_random.choices(ascii_lowercase, k=500)) for _ in range(6)]
LETTERS = "".join(PAGES)


def corpus_of(documents):
    """`documents` maps an ID to its text and facts."""
    texts, rows = {}, []
    for document_id, (text, facts) in documents.items():
        digest = sha256(text.encode())
        texts[digest] = text.encode()
        hashes = dict.fromkeys(("sha256", "text_sha256", "pin_text_sha256"), digest)
        size = {"pages": text.count("\f") + 1, "characters": len(text)}
        rows.append(Document(document_id=document_id, media="text", **hashes, **size, **facts))
    return Corpus(rows, texts.__getitem__)


def _facts(company, document_type, year, published_on):
    return {
        "companies": (company,),
        "document_type": document_type,
        "fiscal_year": year,
        "published_on": published_on,
    }


CORPUS = corpus_of(
    {
        "long": ("\f".join(PAGES), _facts("ACME", "10-K", 2023, date(2024, 2, 20))),
        "copy": ("\f".join(PAGES), _facts("ACME", "10-K/A", 2023, date(2024, 9, 1))),
        "report": (
            "Net sales were $410 million.\fDebt was re-\nfinanced in May. Net sales were $410 million.",
            _facts("ACME", "10-Q", 2024, date(2024, 5, 1)),
        ),
        "undated": ("Bolt employed 1,250 people.", _facts("BOLT", "10-K", 2023, None)),
    }
)


def cite(document_id, page=None, excerpt=None, **more):
    return Citation(document_id=document_id, page=page, excerpt=excerpt, **more)


def scored(key, *citations, k=3, companies=(), as_of=None, **answer):
    query = Query(question="How much?", companies=companies, as_of=as_of)
    given = Answer(**{"text": "5", "citations": citations} | answer)
    return score_call(SLOT, query, Key(expected="5", **key), given, CORPUS, k)


def score(*arguments, **options):
    return scored(*arguments, **options).score
