"""One call's score: a pure function of the question, the key, the answer and the documents."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from fineval_repro.corpus.library import Corpus
from fineval_repro.format.calls import Answer, CallId, Query, SystemFacts
from fineval_repro.format.documents import Document
from fineval_repro.format.keys import Key
from fineval_repro.format.scores import ErrorSize, Reason, Score
from fineval_repro.graders import citations
from fineval_repro.graders.citations import check_trace
from fineval_repro.graders.retrieval import Ranking, Texts, rank_passages, texts_of
from fineval_repro.graders.rules import grade_answer

# The fields of a Score that `score_without_text` cannot work out, and leaves at their defaults.
FIELDS_NEEDING_TEXT = frozenset({"quotes_found", "retrieval"})


@dataclass(frozen=True)
class ScoredCall:
    score: Score
    reason: Reason
    error_size: ErrorSize | None
    ranking: Ranking | None


def score_call(call_id: CallId, query: Query, key: Key, answer: Answer, corpus: Corpus, k: int) -> ScoredCall:
    return _score(call_id, query, key, answer, corpus.documents, texts_of(corpus), k)


def score_without_text(
    call_id: CallId, query: Query, key: Key, answer: Answer, documents: Mapping[str, Document], k: int
) -> ScoredCall:
    """For one who has only an archive's public rows. All but FIELDS_NEEDING_TEXT is as `score_call` gives."""
    return _score(call_id, query, key, answer, documents, None, k)


def _score(
    call_id: CallId,
    query: Query,
    key: Key,
    answer: Answer,
    documents: Mapping[str, Document],
    texts: Texts | None,
    k: int,
) -> ScoredCall:
    grading = grade_answer(query.question, key, answer)
    failed = answer.error is not None or grading.verdict == "error"
    passages = [] if failed else citations.passages_of(answer, query, documents)
    gold = citations.gold_of(key)
    quoting = [passage for passage in passages if passage.quote]
    ranking = None if texts is None else rank_passages(passages[:k], gold, texts)
    score = Score(
        **call_id._asdict(),
        verdict=grading.verdict,
        passed=grading.passed,
        certain=grading.certain,
        method=grading.method,
        should_decline=key.refusal_expected,
        direction=grading.direction,
        scale_slip=grading.scale_slip,
        cite_valid=citations.cites_document(passages, gold),
        page_valid=citations.cites_page(passages, gold),
        page_in_top_k=citations.cites_page(passages[:k], gold),
        rules_met=citations.meets_rules(passages, key.citation_rules),
        quotes=len(quoting),
        quotes_found=0 if texts is None else sum(_is_quoted(passage, texts) for passage in quoting),
        time_leaks=citations.time_leaks(passages, query, failed),
        retrieval=ranking.measures(k) if ranking else None,
        scope=citations.check_scope(passages, query, key, failed),
        trace=check_trace(answer.trace, key.trace, query, failed),
    )
    return ScoredCall(score, Reason(text=grading.reason), grading.error_size, ranking)


def _is_quoted(passage: citations.Passage, texts: Texts) -> bool:
    document = passage.document
    return document is not None and texts[document.document_id].quotes(passage.quote, passage.pages)


def as_measurable(scored: ScoredCall, system: SystemFacts | None) -> ScoredCall:
    """A target that never gives a page has no page figure, which is not a figure of 0%."""
    if system is None or system.gives_pages:
        return scored
    absent = dict.fromkeys(
        ("page_valid", "page_in_top_k", *(() if system.gives_excerpts else ("retrieval",)))
    )
    ranking = scored.ranking if system.gives_excerpts else None
    return replace(scored, score=scored.score.model_copy(update=absent), ranking=ranking)
