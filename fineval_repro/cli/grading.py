"""The commands by which rules, people and a model grade answers."""

import getpass
import json
import sys
import threading
import webbrowser
from collections import Counter, defaultdict
from collections.abc import Iterator
from enum import StrEnum
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_args

import typer

from fineval_repro.api import projects
from fineval_repro.cli.options import RUN_HELP
from fineval_repro.errors import InputError
from fineval_repro.messages import counted, say, some

if TYPE_CHECKING:
    from fineval_repro.api import GradedAnswer

_ROWS_PER_TABLE = 2000
_WITH_THE_MODEL, _NO_VERDICT = "Passed, with the model's grades", "The model gave no verdict"
_CITATION_MEASURES = {
    "cite_valid": "Cites a gold document",
    "page_valid": "Cites a gold page",
    "rules_met": "Meets citation rules",
    "sourced_but_wrong": "Sourced but wrong",
}


def grade(
    suite: Annotated[Path, typer.Argument(help="The questions and expected answers.")],
    answers: Annotated[
        Path, typer.Argument(help="A table with the columns id and answer. An id may repeat.")
    ],
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="A model to grade the uncertain verdicts.")
    ] = None,
    url: Annotated[str | None, typer.Option(help="Its API, such as http://127.0.0.1:8080/v1.")] = None,
    key_variable: Annotated[
        str | None, typer.Option(metavar="NAME", help="The variable that holds its key.")
    ] = None,
    every: Annotated[bool, typer.Option("--all", help="Have it grade every answer.")] = False,
    function: Annotated[
        list[str] | None,
        typer.Option(metavar="[NAME=]MODULE:FUNCTION", help="A measure of your own. May be repeated."),
    ] = None,
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="OURS=THEIRS", help="Maps a column of the suite. May be repeated."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON line for each answer.")] = False,
) -> None:
    """Score a file of answers against a suite, with no project."""
    from fineval_repro.api.grading import graded_answers

    grader = {"model": model, "url": url, "key_variable": key_variable, "cases": "all" if every else None}
    named = (each.rpartition("=") for each in function or ())
    functions = {name or where.rpartition(":")[2]: where for name, _, where in named}
    sys.path.append(str(Path.cwd()))
    columns = {ours: theirs for ours, _, theirs in (each.partition("=") for each in column or ())}
    graded = graded_answers(suite, answers, columns, {k: v for k, v in grader.items() if v}, functions)
    if as_json:
        for answer in graded:
            print(_json_line(answer))
    else:
        _print_table(graded)


def _json_line(answer: "GradedAnswer") -> str:
    grading = answer.grading
    fields = ("verdict", "passed", "certain", "method", "direction", "scale_slip", "reason")
    error_size = grading.error_size and grading.error_size.model_dump()
    graded = {name: getattr(grading, name) for name in fields} | {"error_size": error_size}
    cited = {name: getattr(answer, name) for name in _CITATION_MEASURES}
    more: dict[str, Any] = {"values": answer.values} if answer.values else {}
    if answer.model_grade or answer.model_failed:
        more["model"] = answer.model_grade and answer.model_grade._asdict()
    return json.dumps({"id": answer.id, **graded, **cited, "best_passed": answer.best_passed, **more})


def _print_table(graded: Iterator["GradedAnswer"]) -> None:
    from fineval_repro.report.document import Cell, Grid, Row, Section
    from fineval_repro.report.text import print_sections

    totals, doubts, by_model = _Totals(), [], []
    while some_graded := list(islice(graded, _ROWS_PER_TABLE)):
        rows = []
        for answer in some_graded:
            totals.add(answer)
            verdict, passed, certain = answer.grading.verdict, answer.grading.passed, answer.grading.certain
            rows.append(Row(answer.id, [Cell(verdict), Cell(_yes_no(passed)), Cell(_yes_no(certain))]))
            if answer.model_grade:
                by_model.append(f"{answer.id}: {answer.model_grade.verdict}. {answer.model_grade.reason}")
            elif not certain:
                doubts.append(f"{answer.id}: {answer.grading.reason}")
        print_sections([Section("answers", "Answers", [Grid("id", ("verdict", "passed", "certain"), rows)])])
    sections = [
        Section("model", "Verdicts by a model", findings=by_model),
        Section("uncertain", "Uncertain verdicts, for a person to look at", findings=doubts),
        Section("totals", "Totals", findings=list(totals.lines())),
    ]
    print_sections(section for section in sections if not section.is_empty)


def _yes_no(value: bool) -> str:
    return "yes" if value else "no"


class _Totals:
    def __init__(self) -> None:
        self._verdicts = Counter[str]()
        self._rates: dict[str, Counter[bool | None]] = defaultdict(Counter)
        self._values: dict[str, list[float]] = defaultdict(list)

    def add(self, answer: "GradedAnswer") -> None:
        grading, should_decline = answer.grading, answer.should_decline
        self._verdicts[grading.verdict] += 1
        rates = {
            _WITH_THE_MODEL: answer.best_passed,
            "Passed": grading.passed,
            "Declined when it should": grading.passed if should_decline else None,
            "Declined when it should not": None if should_decline else grading.verdict == "refused",
            "Uncertain": not grading.certain,
            _NO_VERDICT: answer.model_failed if answer.model_grade or answer.model_failed else None,
        }
        for title, value in rates.items():
            self._rates[title][value if grading.method else None] += 1
        for measure, title in _CITATION_MEASURES.items():
            self._rates[title][getattr(answer, measure)] += 1
        for name, own in (answer.values or {}).items():
            self._values[name] += [] if own is None else [own]

    def lines(self) -> Iterator[str]:
        from fineval_repro.format.scores import Verdict

        verdicts = self._verdicts
        counts = ", ".join(f"{verdicts[each]:,} {each}" for each in get_args(Verdict) if each in verdicts)
        yield f"{counted(verdicts.total(), 'answer')}: {counts}"
        known = {title: rate[True] + rate[False] for title, rate in self._rates.items()}
        for title, rate in self._rates.items():
            if known[title] and (title != _WITH_THE_MODEL or known[_NO_VERDICT]):
                yield f"{title}: {rate[True]:,} of {known[title]:,} ({rate[True] / known[title]:.1%})"
        for name, values in self._values.items():
            if values:
                yield f"{name}: {sum(values) / len(values):.4g}, the mean of {len(values):,}"


if TYPE_CHECKING:
    from fineval_repro.format.grades import Mode
    from fineval_repro.review.importing import Imported, Outcome
    from fineval_repro.review.session import Session
    from fineval_repro.review.settling import Doubt

PAGE, IMPORT = "The page", "Importing"


class Pass(StrEnum):
    ONE = "1"
    TWO = "2"
    PAIRS = "pairs"
    DISPUTES = "disputes"
    MODEL = "model"


class By(StrEnum):
    PERSON = "person"
    MODEL = "model"


_LISTED = 50
_WHOSE = {"person": "people's", "model": "a model's", "imported": "another harness's"}
_MODES: "dict[Pass | None, Mode]" = {Pass.TWO: "review", Pass.PAIRS: "preference"}
_DOUBTS: "dict[Pass | None, Doubt]" = {Pass.DISPUTES: "disputes", Pass.MODEL: "model"}
_OUTCOMES: "dict[Outcome, str]" = {
    "new": "Stored {grades}.",
    "changed": "Stored {grades} in place of the same grader's earlier ones.",
    "known": "Found {grades} stored already.",
    "outdated": "Left out {grades} that the same grader has since changed, or gave on the page. "
    "--replace stores them all the same.",
    "set_aside": "Found {grades} stored already, under a key that has since changed; they do not count. "
    "Once they are checked against the new key, import them with a new time.",
    "blank": "Left out {rows} with no grade.",
    "unknown_case": "Left out {rows} about cases that this run lacks.",
    "no_answer": "Left out {grades} of calls that failed; those stay errors.",
}


def review(
    grader: Annotated[
        str | None, typer.Option(help="Who grades; never published. On the page, the default is your login.")
    ] = None,
    target: Annotated[
        list[str] | None,
        typer.Option(help="Only this target; may be repeated. In a file, the target of its rows."),
    ] = None,
    run: Annotated[str | None, typer.Option(help=f"{RUN_HELP} Default: the last run.")] = None,
    which: Annotated[
        Pass | None,
        typer.Option(
            "--pass",
            help="1 (default): against the key. 2: against the sources. pairs: side by side. "
            "disputes: decide where people differ. model: check a model's grades.",
            rich_help_panel=PAGE,
        ),
    ] = None,
    uncertain: Annotated[
        bool,
        typer.Option("--uncertain", help="Only what the scorer is not certain of.", rich_help_panel=PAGE),
    ] = False,
    sample: Annotated[
        int | None,
        typer.Option(
            min=1,
            metavar="N",
            help="A random sample of cases, from which the report estimates the rest.",
            rich_help_panel=PAGE,
        ),
    ] = None,
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="0 is any free port.", rich_help_panel=PAGE)
    ] = 0,
    browser: Annotated[
        bool, typer.Option("--open", help="Open the link in your browser.", rich_help_panel=PAGE)
    ] = False,
    file: Annotated[
        Path | None,
        typer.Option(
            "--import", help="Store the grades in a CSV, XLSX or JSON Lines file.", rich_help_panel=IMPORT
        ),
    ] = None,
    by: Annotated[
        By | None,
        typer.Option(help="What gave the grades, for rows that do not say.", rich_help_panel=IMPORT),
    ] = None,
    time: Annotated[
        str | None, typer.Option(help="When they were given, for rows with no time.", rich_help_panel=IMPORT)
    ] = None,
    skip_unknown: Annotated[
        bool,
        typer.Option("--skip-unknown", help="Leave out cases that the run lacks.", rich_help_panel=IMPORT),
    ] = False,
    replace: Annotated[
        bool,
        typer.Option(
            "--replace", help="Let rows replace newer grades, and the page's.", rich_help_panel=IMPORT
        ),
    ] = False,
) -> None:
    """Grade a run's answers in your browser, or import grades that were given elsewhere."""
    targets = target or []
    if file:
        from fineval_repro.review.importing import import_grades

        if which or uncertain or sample or port or len(targets) > 1:
            raise InputError(
                "--import takes one --target, and no --pass, --uncertain, --sample or --port.",
                hint="The file's columns say which pass it holds: verdict, decision or preferred.",
            )
        options = {"grader": grader, "time": time, "by": by and by.value, "target": next(iter(targets), None)}
        defaults = {name: value for name, value in options.items() if value}
        _tell(import_grades(*projects.stored_run(run), file, defaults, skip_unknown, replace=replace))
    else:
        from fineval_repro.review.session import Selection, Session

        if time or skip_unknown or by or replace:
            raise InputError("--by, --time, --replace and --skip-unknown go with --import.")
        selection = Selection(_MODES.get(which, "grade"), targets, uncertain, sample, _DOUBTS.get(which))
        stored = projects.graded_run(run) if selection.settle else projects.stored_run(run)
        session = Session(*stored, selection, _grader(grader))
        if not session.items:
            doubted = "disputes" if which == Pass.DISPUTES else "grades by a model"
            say(f"Nothing to decide: this run has no open {doubted}.")
            return
        _serve(session, port, browser)
    export = f"fineval-repro export {Path(run).name.removesuffix('.zip')}" if run else "fineval-repro repro"
    say(f"Run `{export}` to put the grades in the next archive. Names and notes stay private.")


def _grader(typed: str | None) -> str:
    from fineval_repro.store.grades import grader_name

    try:
        return grader_name(getpass.getuser() if typed is None else typed)
    except (KeyError, OSError, ValueError) as error:
        raise InputError(f"Cannot tell who grades: {error}.", hint="Give a name with --grader.") from None


def _serve(session: "Session", port: int, browser: bool) -> None:
    from fineval_repro.review.server import open_server
    from fineval_repro.review.session import both_passes_warning

    server, link = open_server(session, port)
    if session.sample:
        say(f"The sample is fixed: {some(session.sample, 200)}. It gives an estimate once all is graded.")
    if session.settle:
        for position, item in sorted(enumerate(session.items), key=lambda each: each[1].case_id)[:_LISTED]:
            grades = ", ".join(f"{grade.name} says {grade.verdict}" for grade in session.earlier(position))
            say(f"  {item.case_id} (item {position + 1}): {grades}")
        if len(session.items) > _LISTED:
            say(f"  and {len(session.items) - _LISTED:,} more")
    say(_progress(session))
    if session.set_aside:
        say(f"note: offering {counted(len(session.set_aside), 'answer')} again, as the key has changed.")
    if session.has_done_other_pass:
        say(f"warning: {both_passes_warning(session.grader)}")
    say("Each grade is saved at once. Open this link, and press Ctrl-C here to stop:")
    print(link, flush=True)
    if browser:
        # A browser that runs in the terminal would block until it is closed.
        threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()
    server.serve_forever()  # It returns on Ctrl-C.
    say(f"\n{_progress(session)}")


def _progress(session: "Session") -> str:
    return f"{session.grader} has done {len(session.done):,} of {counted(len(session.items), 'item')}."


def _tell(imported: "Imported") -> None:
    from fineval_repro.review.session import both_passes_warning

    for outcome, message in _OUTCOMES.items():
        if number := imported.outcomes[outcome]:
            print(message.format(grades=counted(number, "grade"), rows=counted(number, "row")))
    whose = " and ".join(
        f"{counted(number, 'grade')} to be {_WHOSE[by]}" for by, number in imported.by.items()
    )
    other = (
        " If a model gave them, import them again with `--by model`."
        if set(imported.by) == {"person"}
        else ""
    )
    say(f"Took {whose}.{other}")
    for name in imported.in_both_passes:
        say(f"warning: {both_passes_warning(name)}")


def judge() -> None:
    """Have a model compare the last run's targets, pair by pair and in both orders."""
    from fineval_repro.report.sections import judge_section
    from fineval_repro.report.text import print_sections

    print_sections([judge_section(projects.judge())])
    say("\n`fineval-repro repro` puts these verdicts in a new archive, and calls no target.")
