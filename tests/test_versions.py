"""Caches, archives and reproductions trust these versions, so no output may change under one.

When one of these fails, raise the number in versions.py and add a line here. Never change a line.
"""

import hashlib
from itertools import product

import pytest

from fineval_repro import versions
from fineval_repro.corpus.library import Corpus
from fineval_repro.format.calls import ANSWERS, Answer, CallId
from fineval_repro.graders.scoring import score_call
from fineval_repro.pipeline.scaffold import make_project
from fineval_repro.store.runs import StoredRun
from tests.support.projects import Workspace

OUTPUTS = {
    ("extractor", "1"): "0815366d4e34ad2d",
    ("extractor", "2"): "0815366d4e34ad2d",
    ("scorer", "1"): "2fe3620f5cb37980",
    ("scorer", "2"): "12c9c4ef6c7ab163",
    ("lexical", "1"): "bbf69b9aa2de43a3",
    ("bm25", "1"): "cde1d1bc9b0aec81",
}
FRAMES = (
    "{}", "It was about {}, up from $12.5 million in 2019.", "No, it was not {}.", "Yes: **{}** [1]",
    "Either {} or 7%.", "({}) thousand", "The filing does not say, but it may be {}.",
)  # fmt: skip
OTHER_FORMATS = {
    "notes.md": "# Notes\n\n| Year | Sales |\n|---|---|\n| 2024 | 1,577 |\r\nCafé ﬁgures\fPage two",
    "filing.txt": "<SEC-DOCUMENT>0001.txt\n<SEC-HEADER>\nCONFORMED SUBMISSION TYPE: 10-K\n</SEC-HEADER>\n"
    "<DOCUMENT>\n<TYPE>10-K\n<TEXT>\nSales rose.\n<PAGE>\nCosts fell.\n</TEXT>\n</DOCUMENT>\n<DOCUMENT>\n"
    "<TYPE>EX-21\n<TEXT>\n<html><body><p>One&nbsp;<b>subsidiary</b></p></body></html>\n</TEXT>\n</DOCUMENT>\n",
}


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    make_project(folder / "project", "demo")
    return StoredRun.behind(
        Workspace(folder / "project", folder / "store").run_until("score").api.result("score")
    )


def check(part, version, outputs):
    assert hashlib.sha256("\n".join(outputs).encode()).hexdigest()[:16] == OUTPUTS.get((part, version))


def test_the_extractors_output_is_that_of_its_version(demo, project):
    for name, text in OTHER_FORMATS.items():
        (project.root / name).write_text(text)
    project.command("pin", *OTHER_FORMATS)
    documents = [*demo.documents, *project.run_until("normalize").api.context.corpus.documents.values()]
    assert {document.media for document in documents} == {"html", "pdf", "text", "markdown", "edgar"}
    check("extractor", versions.EXTRACTOR, (f"{d.text_sha256} {d.pin_text_sha256}" for d in documents))


@pytest.mark.parametrize("baseline", versions.BUILT_IN_TARGETS)
def test_a_baselines_output_is_that_of_its_version(demo, baseline):
    answers = (line.value for line in demo.openings(ANSWERS) if line.address[2].startswith(baseline))
    check(baseline, versions.BUILT_IN_TARGETS[baseline], (answer.model_dump_json() for answer in answers))


def test_the_scorers_output_is_that_of_its_version(demo):
    """Each case, with its own key and with four others as the answer, in several wordings."""
    corpus, cases = Corpus(demo.documents, demo.store.get), demo.roster.cases
    keys = [demo.key(case_id) for case_id in cases]
    outputs = []
    for (place, case_id), shift, frame in product(enumerate(cases), range(5), FRAMES):
        other = keys[(place + shift) % len(keys)]
        cited = [{"document_id": e.document_id, "page": e.page, "excerpt": e.snippet} for e in other.evidence]
        answer = Answer(text=frame.format(other.expected or " ".join(other.points)), citations=cited)
        scored = score_call(CallId(case_id, "t", 1), demo.query(case_id), keys[place], answer, corpus, 3)
        outputs.append(scored.score.model_dump_json() + scored.reason.text)
    check("scorer", versions.SCORER, outputs)
