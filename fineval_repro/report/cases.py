"""Cases with their private text, as sections: one in full, a trial's, and those that flipped."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from fineval_repro.analysis.cases import CallDetails, CaseDetails, GivenGrade, case_details, exchange_of
from fineval_repro.analysis.comparison import Flip
from fineval_repro.analysis.summary import summary_of
from fineval_repro.format.calls import CallId, Citation
from fineval_repro.format.keys import Key
from fineval_repro.format.run import Run
from fineval_repro.format.scores import Score
from fineval_repro.messages import counted, some
from fineval_repro.report.document import Section

Field = tuple[str, str]
# Where several cases are shown, a longer text loses its middle. `show` has all.
_LONGEST_BRIEF = 400
_LONGEST_REPLY = 6000


def case_sections(case: CaseDetails) -> Iterator[Section]:
    fields = [("Context", case.context or "")]
    fields += [(f"Earlier, {turn.role}", turn.content) for turn in case.history]
    fields += _question(case)
    fields += [("Labels", ", ".join(f"{label}={value}" for label, value in case.labels.items()))]
    fields += [("Source", _passage(each.document_id, each.page, each.snippet)) for each in case.key.evidence]
    yield Section("case", case.case_id, fields=fields)
    for call in case.calls:
        fields = [("Answer", call.answer or ""), ("Failed", call.error or ""), ("Reason", call.reason)]
        fields += [(f"Cites {rank}", _cited(each)) for rank, each in enumerate(call.citations, 1)]
        for number, step in enumerate(call.trace or (), 1):
            fields += [
                (f"Tool {number}", f"{step.tool} {_text(step.arguments)}"),
                ("  gave", _text(step.result)),
            ]
        fields += [("Grade", _grade(grade)) for grade in call.grades]
        fields += [(name, f"{value:g}") for name, value in call.values.items()]
        whose = " by the rules, and graded since" if call.grades else ""
        yield Section("call", f"{_name(case, call)}: {_verdict(call)}{whose}", fields=fields)


def trial_sections(run: Run, before: Mapping[CallId, Score], last: str | None) -> Iterator[Section]:
    """`before` has the scores that the same calls had in the archive named `last`."""
    flips: dict[tuple[str, str], list[str]] = {}
    for case_id in run.roster.cases:
        case = case_details(run, case_id)
        fields = [(label, _brief(text)) for label, text in _question(case)]
        for call in case.calls:
            was, flip = before.get(CallId(case_id, call.target, call.repeat)), ""
            if was and was.method and call.passed is not None and was.passed != call.passed:
                flips.setdefault((call.target, "up" if call.passed else "down"), []).append(case_id)
                flip = f", and was {was.verdict}"
            fields += _in_brief(_name(case, call), call, flip)
        if len(run.roster.cases) == 1:
            yield from case_sections(case)
            yield from (_wire(run, CallId(case_id, t.name, 1)) for t in run.targets if t.kind in _MAPPED)
        else:
            yield Section("case", case_id, fields=fields)
    findings = [_total(run, target) for target in run.roster.targets]
    findings += [f"{target} went {way} on {some(cases, 30)}." for (target, way), cases in flips.items()]
    if before:
        findings.append(f"Flips are since {last}." if flips else f"Nothing flipped since {last}.")
    yield Section("trial", f"Tried {counted(len(run.roster.cases), 'case')}", findings=findings)


_MAPPED = ("http", "openai", "python")


def _wire(run: Run, call: CallId) -> Section:
    """What went over the wire, beside what the mapping made of it."""
    exchange, answer, capture = exchange_of(run, call), run.answer(call), run.captures[run.row(call)]
    last = exchange.responses[-1]
    read = answer.model_dump(mode="json", exclude_none=True) | capture.usage.model_dump(exclude_none=True)
    read["answer"] = read.pop("text", None)
    fields = [
        ("Sent", _brief(_text(exchange.request), _LONGEST_REPLY)),
        ("Reply", _brief(_by_field(last.get("body") if isinstance(last, dict) else last), _LONGEST_REPLY)),
        *((f"Read {name}", _brief(json.dumps(read[name], ensure_ascii=False))) for name in sorted(read)),
    ]
    return Section("wire", f"{call.target}: the raw reply, and what `response:` read from it", fields=fields)


def _total(run: Run, target: str) -> str:
    figures = summary_of(run).total.figures[target]
    graded, failed = figures.get("best_passed") or figures.get("passed"), round(figures["errors"].total)
    passed = f"{graded.total:,.0f} of {graded.n:,} passed" if graded else "no answer is graded"
    return f"{target}: {passed}" + (f", and {counted(failed, 'call')} failed." if failed else ".")


def flip_section(flip: Flip) -> Section:
    fields = [(label, _brief(text)) for label, text in _question(flip.after)]
    if (old_key := expected_in_words(flip.before.key)) != expected_in_words(flip.after.key):
        fields.append(("Old key", _brief(old_key)))
    for label, case in (("Old", flip.before), ("New", flip.after)):
        fields += [field for call in case.calls for field in _in_brief(label, call)]
    title = f"{flip.after.case_id} went {flip.way} for {flip.after.calls[0].target}"
    return Section("flip", title, fields=fields)


def _question(case: CaseDetails) -> list[Field]:
    return [
        ("Question", case.question),
        ("As of", str(case.as_of or "")),
        ("Key", expected_in_words(case.key)),
    ]


def expected_in_words(key: Key) -> str:
    return "\n".join([*key.in_words(), *(f"Also right: {other}" for other in key.also_right)])


def _in_brief(label: str, call: CallDetails, remark: str = "") -> list[Field]:
    said = call.answer or "; ".join(_passage(c.document_id, c.page, None) for c in call.citations)
    return [
        (label, _brief(" ".join(said.split())) or "(no answer)"),
        ("", f"-> {_verdict(call)}{remark}: {_brief(call.error or call.reason)}"),
        *(("", f"-> {_brief(_grade(grade))}") for grade in call.grades),
        ("", ", ".join(f"{name} {value:g}" for name, value in call.values.items())),
    ]


def _grade(grade: GivenGrade) -> str:
    who = grade.name if grade.by == "person" else f"{grade.name} ({grade.by})"
    return f"{grade.choice}, by {who}" + (f": {grade.note}" if grade.note else "")


def _name(case: CaseDetails, call: CallDetails) -> str:
    return call.target + (f", repeat {call.repeat}" if case.calls[-1].repeat > 1 else "")


def _verdict(call: CallDetails) -> str:
    rightly = " rightly" if call.passed and call.verdict == "refused" else ""
    return f"{call.verdict}{rightly}{'' if call.certain else ' (uncertain)'}"


def _cited(citation: Citation) -> str:
    return _passage(citation.document_id, citation.page, citation.excerpt)


def _passage(document_id: str | None, page: int | None, words: str | None) -> str:
    place = (document_id or "(no document of the corpus)") + (f", page {page}" if page else "")
    return f"{place}\n{' '.join(words.split())}" if words else place


def _text(value: Any) -> str:
    return (value or "") if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _by_field(body: Any) -> str:
    """As JSON, with a line for each field at the top."""
    if not isinstance(body, dict):
        return _text(body)
    return "{" + ",\n".join(_text({name: value})[1:-1] for name, value in body.items()) + "}"


def _brief(text: str, most: int = _LONGEST_BRIEF) -> str:
    return text if len(text) <= most else f"{text[: most // 2]} [...] {text[-most // 2 :]}"
