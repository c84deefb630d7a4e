"""`normalize`, against plain loops over the usual libraries."""

import shutil
from pathlib import Path

from benchmarks.speed.bench import PROGRAMS, Bench
from benchmarks.speed.inputs import write_copies
from benchmarks.speed.processes import Cost, Costs, require
from benchmarks.speed.project import Project

PDFS, HTML = "financebench/pdfs/*.pdf", "edgar/*.htm"


def pdfs(bench: Bench) -> Costs:
    project = with_filings(bench, PDFS, count := bench.scaled(74))
    documents = project.root / "documents"
    first = _normalize(project, cached=0)
    loop = bench.run(bench.peer("python"), PROGRAMS / "pdfium_loop.py", documents)
    pages = sum(row["pages"] for row in project.rows("normalize", "documents.jsonl"))
    require(pages == int(loop.output), f"We read {pages} pages, and the loop {loop.output}")
    # The filing of median size. It lacks the comment that the copies end in, so its bytes are new.
    by_size = sorted(bench.data(PDFS), key=lambda path: path.stat().st_size)
    shutil.copy(by_size[len(by_size) // 2], documents)
    return {"ours": first, "pdfium": loop.cost, "again": _normalize(project, cached=count)}


def html(bench: Bench) -> Costs:
    project = with_filings(bench, HTML, bench.scaled(36))
    ours = _normalize(project, cached=0)
    loop = bench.run(bench.peer("python"), PROGRAMS / "soup_loop.py", project.root / "documents")
    hashes = [row["pin_text_sha256"] for row in project.rows("normalize", "documents.jsonl")]
    require(sorted(hashes) == sorted(loop.output.split()), "BeautifulSoup made other pin texts than ours.")
    return {"ours": ours, "soup": loop.cost}


def with_filings(bench: Bench, pattern: str, count: int) -> Project:
    name = f"{Path(pattern).suffix[1:]}-{count}"
    filings = bench.made_once(name, lambda folder: write_copies(folder, bench.data(pattern), count))
    project = Project(bench)
    shutil.copytree(filings, project.root / "documents")
    return project


def _normalize(project: Project, cached: int) -> Cost:
    project.list_documents()
    project.stages(last="fetch")
    return project.command("stage", "normalize", says=f"({cached:,} of the documents from the cache)")
