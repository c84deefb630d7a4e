"""What an archive withholds, and the commands that check it. Each command works in the archive's folder."""

import shlex
from collections.abc import Iterator

from fineval_repro.format import calls, documents, grades, keys, scores
from fineval_repro.format.manifest import PublicExport
from fineval_repro.format.run import Run
from fineval_repro.messages import counted, some
from fineval_repro.report.document import Section
from fineval_repro.versions import BUILT_IN_TARGETS

_IN_WORDS = {
    calls.QUESTIONS.path: "the questions",
    keys.KEYS.path: "the answer keys",
    calls.ANSWERS.path: "the answers with their excerpts and tool calls",
    calls.ANSWER_HASHES.path: "the answers' plain hashes",
    calls.EXCHANGES.path: "the raw requests and replies",
    scores.REASONS.path: "the scorer's reasons",
    scores.ERROR_SIZES.path: "how far off each wrong figure was",
    "score/private/qrels.trec": "the gold passages in TREC's format",
    "score/private/run.trec": "the retrieved passages in TREC's format",
    scores.SCORE_SETTINGS.path: "the scoring settings",
    calls.TARGET_SETTINGS.path: "the targets' settings",
    calls.SYSTEM_DETAILS.path: "the files and variables that the targets used",
    calls.DOCUMENT_MAPS.path: "the targets' own IDs for documents",
    documents.SOURCE_URLS.path: "the documents' addresses",
    grades.GRADE_DETAILS.path: "graders' names and notes",
    grades.JUDGE_EXCHANGES.path: "the judge's requests and replies",
}


def withheld(export: PublicExport) -> str:
    known = [words for path, words in _IN_WORDS.items() if path in export.withheld]
    others = len(export.withheld) - len(known)
    return "; ".join(known + [counted(others, "other file")] * bool(others)) or "nothing"


def checking_sections(run: Run, export: PublicExport) -> list[Section]:
    version = export.versions.get("fineval-repro")
    commit = export.tool_commit(version)
    check = (
        f"Give this command in the archive's own folder, {export.archive_id}. It recomputes every "
        "figure from the cases, offline. An archive does not prove that a target really gave an answer."
    )
    install = f"To check this page too, install the code that drew it: fineval-repro {version}"
    folder = f"~/{shlex.quote(export.archive_id)}"
    lacking = list(_lacking(run, export))
    commands = [f"fineval-repro init {folder} --from ."]
    findings = [f"The archive lacks {what}." for what in lacking]
    if lacking:
        findings.append(
            "Add those where `init` says, and then give `fineval-repro repro` in the new project."
        )
    else:
        commands.append(f"cd {folder} && fineval-repro repro")
    if run.documents:
        findings.append(
            "No archive holds the documents. If you have them, name their folder in FINEVAL_MIRROR first."
        )
    again = (
        "In the same folder, `init` makes a project of all that this archive publishes, and asks before it "
        "enables anything that runs code or reaches out. There `repro` asks the targets again, and compares."
    )
    return [
        Section(
            "checking",
            "Check it",
            findings=[f"{install}, at commit {commit}." if commit else f"{install}."],
            explanation=check,
            commands=["fineval-repro verify ."],
        ),
        Section("again", "Run it again", findings=findings, explanation=again, commands=commands),
    ]


def _lacking(run: Run, export: PublicExport) -> Iterator[str]:
    """By what the archive publishes, not by what `run` has: a private report gives the same commands."""
    if suite := [
        _IN_WORDS[file.path] for file in (calls.QUESTIONS, keys.KEYS) if file.path in export.withheld
    ]:
        yield " and ".join(suite)
    outside = [target.name for target in run.targets if target.kind not in BUILT_IN_TARGETS]
    if len(outside) == len(run.targets):
        yield f"the systems themselves, of which you need at least one: {some(outside, 3)}"
