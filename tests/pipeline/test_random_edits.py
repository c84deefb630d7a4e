"""Random edits, kills and resumes, against a deterministic target."""

import random
import threading
from collections import Counter

import pytest

from tests.support.projects import read_rows, small_project
from tests.support.servers import HANG_UP, Reply
from tests.support.systems import cases
from tests.targets.driving import stage_process

STEPS = 10


class Model:
    """The suite and settings, with the edits that a user might make."""

    def __init__(self, chance, url):
        self.chance, self.url, self.names = chance, url, iter(range(100, 999))
        self.cases, self.run = cases(4), {}
        self.targets = [self.new_target()]

    def new_target(self):
        return {"name": f"t{next(self.names)}", "kind": "http", "url": self.url, "revision": 1, "top_k": 1}

    def edit(self):
        pick, name = self.chance.choice, next(self.names)
        case, target = pick(self.cases), pick(self.targets)
        edits = [
            lambda: self.cases.extend(cases(1, first=name)),
            lambda: self.cases.append(case | {"id": f"twin{name}"}),
            lambda: len(self.cases) > 1 and self.cases.remove(case),
            lambda: self.chance.shuffle(self.cases),
            lambda: case.update(question=f"What is figure {pick(range(8))}"),
            lambda: case.update(id=f"c{name}"),
            lambda: case.update(expected=str(pick(range(8)))),
            lambda: len(self.targets) < 3 and self.targets.insert(0, self.new_target()),
            lambda: len(self.targets) > 1 and self.targets.remove(target),
            lambda: target.update(name=f"t{name}"),
            lambda: target.update(top_k=pick([1, 2])),
            lambda: target.update(response={"answer": pick(["answer", "doubled"])}),
            lambda: self.run.update(repeats=pick([1, 2, 3])),
            lambda: self.run.update(timeout=pick([30, 60]), retries=pick([0, 2])),
        ]
        pick(edits)()

    def write(self, project):
        project.set_cases(self.cases)
        return project.set_params(targets=self.targets, run=self.run)

    def needs(self):
        """For each request, which twin target, twin question and repeat the run needs an answer for."""
        questions, systems = (
            Counter(c["question"] for c in self.cases),
            Counter(t["top_k"] for t in self.targets),
        )
        return {
            ((question, top_k), twin, copy, repeat)
            for top_k, twins in systems.items()
            for question, copies in questions.items()
            for twin in range(twins)
            for copy in range(copies)
            for repeat in range(self.run.get("repeats", 1))
        }


class Deterministic:
    """Counts the answers that it gave. At a chosen call it gives none, and stops or kills the run."""

    def __init__(self):
        self.given, self.calls_left, self.stop = Counter(), None, None

    def __call__(self, request):
        if self.calls_left == 0:
            return self.stop()
        self.calls_left = self.calls_left and self.calls_left - 1
        question, top_k = request.json["question"], request.json["top_k"]
        self.given[question, top_k] += 1
        figure = int(question.split()[-1]) + top_k - 1
        return {"answer": str(figure), "doubled": str(2 * figure)}


def interrupt(project, target, chance):
    started, target.calls_left = threading.Event(), chance.randrange(5)
    kill = lambda: (started.wait(60), process.kill(), process.wait(), HANG_UP)[-1]  # noqa: E731
    target.stop = chance.choice([kill, lambda: Reply(401, {})])
    with stage_process(project.run_until("ingest"), "run") as process:
        started.set()
        process.wait(60)
    target.calls_left = None


def scores(project):
    return read_rows(project.run_until("score").api.result("score").folder / "scores.jsonl")


@pytest.mark.parametrize("seed", range(6))
def test_the_result_is_always_a_fresh_runs_and_no_stored_answer_is_asked_for_twice(
    project, server, tmp_path, seed
):
    chance, needed = random.Random(seed), set()
    model, target = Model(chance, server.url), Deterministic()
    for step in range(STEPS):
        server.respond = target
        for _ in range(chance.randrange(1, 4)):
            model.edit()
            needed |= model.needs()
            if chance.random() < 0.3:
                interrupt(model.write(project), target, chance)
            else:
                model.write(project).run_until("run")
        found = scores(project)
        assert target.given <= Counter(request for request, *_ in needed)
        server.respond = Deterministic()
        assert found == scores(model.write(small_project(tmp_path / f"fresh-{step}")))
