"""Real headless Chromium, as fixtures that conftest.py gives to every test."""

import os
import shutil
from pathlib import Path

import pytest

PROGRAMS = ("chromium", "chromium-browser", "google-chrome")


# One for each module: while Playwright runs its event loop in this thread, no other test can start one.
@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, PROGRAMS)), None)
    if program is None:
        pytest.skip("needs a browser: put chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=program)
        yield chromium
        chromium.close()


@pytest.fixture
def page(browser):
    """A fresh tab. An uncaught error in the page's script fails the test."""
    from playwright.sync_api import expect

    expect.set_options(timeout=30_000)
    context = browser.new_context(viewport={"width": 1280, "height": 800})
    tab = context.new_page()
    errors = []
    tab.on("pageerror", errors.append)
    yield tab
    context.close()
    assert not errors


@pytest.fixture
def serious_faults(page):
    """A function that gives what axe-core finds serious or critical in the open page."""
    script = os.environ.get("FINEVAL_TEST_AXE")
    if not script:
        pytest.skip("needs axe-core: set FINEVAL_TEST_AXE to its axe.min.js")

    def faults():
        page.evaluate(Path(script).read_text("utf-8"))
        return [
            (found["id"], found["nodes"][0]["html"])
            for found in page.evaluate("axe.run({resultTypes: ['violations']})")["violations"]
            if found["impact"] in ("serious", "critical")
        ]

    return faults
