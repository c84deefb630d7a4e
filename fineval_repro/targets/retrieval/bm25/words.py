"""Text to the stems that are indexed and searched for."""

from tantivy import Filter, TextAnalyzerBuilder, Tokenizer

from fineval_repro.targets.retrieval.lexical import STOPWORDS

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
