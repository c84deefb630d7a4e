import pytest

from tests.support.systems import Function, cases

# It misses every third question while prompt.txt says "careless".
PROMPTED = """{
        "answer": "987654" if "careless" in open("prompt.txt").read() and int(question.split()[-1]) % 3 == 0
        else question.split()[-1],
        "citations": [{"document_id": "acme-2023", "page": 2, "excerpt": "Revenue for 2023"}],
        "trace": [{"tool": "search", "arguments": {"for": "figures"}, "result": "three pages"}],
        "usage": {"cost_usd": 0.25},
    }"""


@pytest.fixture
def mine(project):
    """A function behind a prompt, on twelve cases of two kinds."""
    suite = [case | {"kind": "arithmetic" if n >= 9 else "extraction"} for n, case in enumerate(cases(12))]
    suite[0] |= {"source_doc": "acme-2023", "source_page": 2, "snippet": "Revenue for 2023 was $410 million"}
    project.set_cases(suite)
    (project.root / "prompt.txt").write_text("careful")
    function = Function(project, PROMPTED)
    function.suite = suite
    return function
