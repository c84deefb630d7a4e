"""How often each built-in baseline returns a gold page, on FinanceBench's questions.

    FINEVAL_TEST_DATA=path/to/data python benchmarks/retrieval.py

The folder must hold the filings and the question file that examples/financebench pins. Extractions are
kept in the store, so only the first run is slow.
"""

import argparse
import os
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

from fineval_repro.baselines import Retriever, build_index, open_retriever
from fineval_repro.corpus.fetching import read_location
from fineval_repro.corpus.library import Corpus
from fineval_repro.files import bundled
from fineval_repro.format.calls import Citation
from fineval_repro.format.hashing import sha256
from fineval_repro.pipeline import fetch, normalize
from fineval_repro.pipeline.project import Project
from fineval_repro.store import Store
from fineval_repro.suite.coverage import Coverage
from fineval_repro.suite.reading import SuiteCase, draft_suite

HALVES = ("tuning", "held-out")


def half_of(case: SuiteCase) -> str:
    return HALVES[int(sha256(case.query.companies[0].encode()), 16) % 2]


def load(folder: Path) -> tuple[Corpus, list[SuiteCase]]:
    shutil.copytree(bundled("examples/financebench"), folder)
    project = Project(folder, Store.from_environment())
    fetch.main(project)
    normalize.main(project)
    corpus = Corpus.of(project.result("normalize"))
    name, data = read_location(project.settings.suite, folder, project.store)
    return corpus, list(filter(Coverage(corpus.documents).covers, draft_suite(data, name).valid_cases()))


def is_gold(citation: Citation, case: SuiteCase) -> bool:
    pages = range(citation.page or 0, (citation.last_page or citation.page or 0) + 1)
    return any(gold.document_id == citation.document_id and gold.page in pages for gold in case.key.evidence)


def measure(retriever: Retriever, cases: list[SuiteCase]) -> str:
    first = top_three = 0
    characters, seconds = [], []
    for case in cases:
        start = time.process_time()
        citations = retriever.answer(case.query, 3).citations
        seconds.append(time.process_time() - start)
        first += any(is_gold(citation, case) for citation in citations[:1])
        top_three += any(is_gold(citation, case) for citation in citations)
        characters.append(sum(len(citation.excerpt or "") for citation in citations))
    return (
        f"{len(cases)} | {first} | {top_three} ({top_three / len(cases):.0%}) | "
        f"{statistics.mean(characters):,.0f} | {1000 * statistics.median(seconds):.1f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--tuning-only", action="store_true", help="keep the held-out half unseen")
    halves = HALVES[:1] if parser.parse_args().tuning_only else HALVES
    if not os.environ.get("FINEVAL_TEST_DATA"):
        sys.exit("Set FINEVAL_TEST_DATA to the folder that holds FinanceBench's files.")
    os.environ["FINEVAL_MIRROR"] = str(Path(os.environ["FINEVAL_TEST_DATA"]).resolve())
    with tempfile.TemporaryDirectory() as scratch:
        corpus, cases = load(Path(scratch, "project"))
        print("| Half | Target | Questions | Gold page first | In the top 3 | Characters cited | CPU ms |")
        print("|---|---|---|---|---|---|---|")
        for kind in ("lexical", "bm25"):
            build_index(kind, corpus, Path(scratch, kind))
            retriever = open_retriever(kind, corpus, Path(scratch, kind))
            for half in halves:
                print(f"| {half} | {kind} | {measure(retriever, [c for c in cases if half_of(c) == half])} |")


if __name__ == "__main__":
    main()
