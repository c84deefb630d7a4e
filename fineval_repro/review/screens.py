"""What the browser is sent of an item. What a pass hides is left out here, not covered up there."""

from typing import Any

from fineval_repro.corpus.library import Corpus
from fineval_repro.records.answers import Answer, Citation
from fineval_repro.records.keys import Key
from fineval_repro.review.passes import CHOICES, both_passes_warning
from fineval_repro.review.session import Session

Json = dict[str, Any]
_SHOULD_DECLINE = "The answer should decline. If it does, Correct and Declined count the same."


def screen(session: Session, position: int | None) -> Json:
    """With no position, the screen that says all is done."""
    return {
        "mode": session.mode,
        "grader": session.grader,
        "warning": both_passes_warning(session.grader) if session.has_done_other_pass else None,
        "done": len(session.done),
        "total": len(session.items),
        "can_undo": bool(session.undoable),
        "item": None if position is None else _item(session, position),
    }


def _item(session: Session, position: int) -> Json:
    run, item = session.run, session.items[position]
    query, answers = run.query(item.case_id), run.answers(item)
    if session.is_swapped(position):
        answers.reverse()
    given = session.standing(position)
    shown: Json = {
        "position": position,
        **query.model_dump(mode="json", include={"question", "companies", "as_of"}),
        "choices": list(CHOICES[session.mode].items()),
        "chosen": session.as_shown(position, given.choice) if given and given.choice else None,
        "note": given.note if given else "",
    }
    if session.mode != "grade":
        return shown | {"answers": [_with_citations(answer, run.corpus) for answer in answers]}
    return shown | {
        "answers": [{"text": answers[0].text}],
        # The ID can name the trap in a case, so it comes only with the key.
        "case_id": item.case_id,
        "key": _key_lines(run.key(item.case_id)),
        "key_changed": position in session.set_aside,
        "twins": len(session.twins(position)),
    }


def _key_lines(key: Key) -> list[tuple[str, list[str]]]:
    tolerance = []
    if key.tolerance:
        amount = key.tolerance.amount
        tolerance = [f"±{amount * 100:g}% of the figure" if key.tolerance.relative else f"±{amount:,.12g}"]
    lines = {
        "": [_SHOULD_DECLINE] if key.refusal_expected else [],
        "Expected": [] if key.expected is None else [key.expected],
        "Tolerance": tolerance,
        "Must cover": key.points,
        "Must match": key.required_patterns,
        "Must not include": key.must_not_include,
    }
    return [(heading, list(values)) for heading, values in lines.items() if values]


def _with_citations(answer: Answer, corpus: Corpus) -> Json:
    return {"text": answer.text, "citations": [_citation(citation, corpus) for citation in answer.citations]}


def _citation(citation: Citation, corpus: Corpus) -> Json:
    # A chunk ID or label is in its target's own style, and would give the target away.
    shown = citation.model_dump(include={"document_id", "page", "last_page", "excerpt"})
    if document := corpus.documents.get(citation.document_id or ""):
        facts = [
            *document.companies,
            document.document_type,
            f"period to {document.period_end}" if document.period_end else document.fiscal_year,
            document.published_on and f"published {document.published_on}",
        ]
        shown["about"] = " · ".join(str(fact) for fact in facts if fact)
    return shown
