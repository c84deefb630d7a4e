"""Seeded inputs: annual reports, questions about them, and a system's answers with citations."""

import csv
import json
import shutil
from collections.abc import Iterator, Sequence
from itertools import cycle, islice, product
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

COMPANIES = ("Alder", "Birch", "Cedar", "Elm", "Fir", "Hazel", "Larch", "Maple", "Rowan", "Willow")
YEARS = (2023, 2024)
SEGMENTS = tuple(
    f"{region} {line}"
    for region in ("Northern", "Southern", "Eastern", "Western", "Overseas")
    for line in ("Tools", "Freight", "Retail", "Services")
)
METRICS = (
    "revenue", "gross profit", "operating income", "capital expenditure", "depreciation",
    "research spending", "inventory", "order backlog", "interest expense", "free cash flow",
)  # fmt: skip
CAUSES = (
    "higher selling prices, partly offset by lower volumes in the second half",
    "the timing of large customer orders and a weaker dollar",
    "the acquisition completed in the first quarter and the cost of integrating it",
    "changes in product mix and the closure of two older facilities",
)
LABELS = ["region", "metric"]
COLUMNS = ("id", "question", "expected", "company", "kind", "difficulty", "source_doc", "source_page",
           "refusal_expected", *LABELS)  # fmt: skip


class Fact(NamedTuple):
    company: str
    year: int
    segment: str
    metric: str
    millions: int
    cause: str

    @property
    def document_id(self) -> str:
        return f"{self.company}_{self.year}"

    @property
    def page(self) -> int:
        return SEGMENTS.index(self.segment) + 1

    @property
    def paragraph(self) -> str:
        return (
            f"In fiscal {self.year}, {self.metric} of the {self.segment} segment of {self.company} was "
            f"${self.millions:,} million. The change from the prior year was mainly due to {self.cause}. "
            "Management reviews this measure each quarter when it allocates resources."
        )


def write_evaluation(folder: Path, cases: int) -> None:
    """documents/, suite.csv and answers.jsonl. About 75% of answers are right, and 10% are refusals."""
    random = Random(cases)
    facts = [
        Fact(*about, random.randrange(20, 9000), random.choice(CAUSES))
        for about in product(COMPANIES, YEARS, SEGMENTS, METRICS)
    ]
    reports: dict[str, dict[int, list[str]]] = {}
    for fact in facts:
        reports.setdefault(fact.document_id, {}).setdefault(fact.page, []).append(fact.paragraph)
    (folder / "documents").mkdir(parents=True)
    for name, pages in reports.items():
        (folder / f"documents/{name}.txt").write_text("\f".join(map("\n\n".join, pages.values())))
    with (folder / "suite.csv").open("w", newline="") as suite, (folder / "answers.jsonl").open("w") as file:
        table = csv.DictWriter(suite, COLUMNS)
        table.writeheader()
        for number in range(cases):
            place = random.randrange(len(facts))
            case = _case(number, facts[place], random)
            answer = _answer(facts[place], [facts[place - 1], facts[place - 11]], random)
            table.writerow(case)
            print(json.dumps({"id": case["id"], "question": case["question"], **answer}), file=file)


def _case(number: int, fact: Fact, random: Random) -> dict[str, Any]:
    case = {
        "id": f"case-{number}",
        # Numbered, so that no two questions are the same text.
        "question": f"For memo {number}: what was the {fact.metric} of {fact.company}'s {fact.segment} "
        f"segment in fiscal {fact.year}?",
        "company": fact.company,
        "kind": random.choice(("extraction", "arithmetic", "comparison")),
        "difficulty": random.choice(("easy", "medium", "hard")),
        "region": fact.segment.split()[0],
        "metric": fact.metric,
    }
    if random.random() < 0.03:
        return case | {"refusal_expected": "true"}
    expected = f"${fact.millions:,} million"
    return case | {"expected": expected, "source_doc": fact.document_id, "source_page": fact.page}


def _answer(fact: Fact, nearby: list[Fact], random: Random) -> dict[str, Any]:
    luck = random.random()
    if luck < 0.1:
        return {"answer": f"I cannot find the {fact.metric} of that segment in the filings.", "citations": []}
    millions = fact.millions if luck < 0.85 else fact.millions * random.randrange(2, 9)
    return {
        "answer": f"The {fact.segment} segment of {fact.company} reported {fact.metric} of ${millions:,} "
        f"million in fiscal {fact.year}. That is {random.uniform(1, 30):.1f}% more than a year earlier. "
        f"The annual report attributes the change to {fact.cause}.",
        "citations": [
            {"document_id": cited.document_id, "page": cited.page, "excerpt": cited.paragraph}
            for cited in (fact, *nearby)
        ],
    }


def write_copies(folder: Path, originals: Sequence[Path], count: int) -> None:
    """Real PDF or HTML filings, each ending in its own comment, so that no two have the same bytes."""
    folder.mkdir(parents=True)
    for number, original in enumerate(islice(cycle(originals), count)):
        copy = shutil.copyfile(original, folder / f"{original.stem}_{number}{original.suffix}")
        with copy.open("a") as file:
            file.write(f"\n% {number}\n" if original.suffix == ".pdf" else f"\n<!-- {number} -->\n")


def read_rows(path: Path) -> Iterator[dict[str, Any]]:
    with path.open() as lines:
        yield from map(json.loads, lines)
