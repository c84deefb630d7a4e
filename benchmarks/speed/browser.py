"""How long a person waits for each page, in Chromium."""

import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Page, sync_playwright

from benchmarks.speed.processes import Cost, Costs, MemoryWatch, require
from benchmarks.speed.project import Project


def pages(project: Project, cases: int) -> Costs:
    with _tab() as page:
        return {"review: first screen": _review(page, project), **_report(page, project, cases)}


@contextmanager
def _tab() -> Iterator[Page]:
    require(program := shutil.which("chromium"), "Put chromium on PATH.")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program) as chromium:
        page = chromium.new_page()
        page.set_default_timeout(300_000)
        yield page


def _review(page: Page, project: Project) -> Cost:
    """From the command to the first answer on the screen. The memory is the server's."""
    started = time.perf_counter()
    with subprocess.Popen(
        ["fineval-repro", "review", "--grader", "benchmark"],
        cwd=project.root,
        env=project.bench.environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    ) as server:
        try:
            with MemoryWatch(server.pid) as watch:
                link = server.stdout.readline().strip() if server.stdout else ""
                require(link, "`review` printed no link.")
                page.goto(link)
                _await_text(page, ".answer > .prose", "segment")
                return Cost(time.perf_counter() - started, watch.peak_mib)
        finally:
            server.terminate()


def _report(page: Page, project: Project, cases: int) -> Costs:
    started = time.perf_counter()
    page.goto((project.archive / "report.html").as_uri())
    _await_text(page, "#count", f"{cases:,} of {cases:,} cases")
    opened = time.perf_counter()
    page.fill("#search", f"case-{cases - 1}")
    _await_text(page, "#count", f"1 of {cases:,} cases")
    searched = time.perf_counter()
    return {"report.html: open": Cost(opened - started), "report.html: filter": Cost(searched - opened)}


def _await_text(page: Page, selector: str, text: str) -> None:
    page.locator(selector, has_text=text).first.wait_for()
