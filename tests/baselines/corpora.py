"""Corpora held in memory, and the baselines over them."""

import tempfile
from contextlib import contextmanager
from pathlib import Path

from fineval_repro.baselines import build_index, open_retriever
from fineval_repro.corpus.library import Corpus
from fineval_repro.format.documents import Document
from fineval_repro.format.hashing import sha256


def corpus_of(documents):
    """Each is a dict of `text` and the document's facts."""
    texts, records = {}, []
    for document in documents:
        facts = dict(document)
        text = facts.pop("text")
        digest = sha256(text.encode())
        texts[digest] = text.encode()
        hashes = dict.fromkeys(["sha256", "text_sha256", "pin_text_sha256"], digest)
        records.append(
            Document(media="text", pages=text.count("\f") + 1, characters=len(text), **hashes, **facts)
        )
    return Corpus(records, texts.__getitem__)


@contextmanager
def baseline(kind, documents):
    corpus = corpus_of(documents)
    with tempfile.TemporaryDirectory() as folder:
        build_index(kind, corpus, Path(folder))
        yield open_retriever(kind, corpus, Path(folder))
