"""Systems under test that count their calls, and a suite to which they know every answer."""

import textwrap
from collections import Counter

from tests.support.servers import Reply

# It writes each question to a file outside the project, so that a clone's calls are counted too.
FUNCTION = """
def answer(question):
    with open({log!r}, "a") as log:
        print(question, file=log)
    return {expression}
"""


def cases(number, first=0):
    return [
        {"id": f"c{n}", "question": f"What is figure {n}", "expected": str(n), "kind": "extraction"}
        for n in range(first, first + number)
    ]


class Api:
    """`respond` for a loopback server. It is right until `is_right` is cleared."""

    def __init__(self, server):
        self.server, self.is_right, self.build = server, True, "one"
        self.instead = lambda question: None
        """Gives a reply to take the place of the usual one, or None."""
        self._counted = 0
        server.respond = self

    def __call__(self, request):
        if request.method == "GET":
            return {"build": self.build} if request.path == "/health" else Reply(404, {})
        question = request.json.get("question") or request.json["messages"][1]["content"]
        text = question.split()[-1] if self.is_right else "987654"
        return self.instead(question) or {
            "answer": text,
            "wrapped": {"text": text},
            "choices": [{"message": {"content": text}}],
            "usage": {"prompt_tokens": 1000, "completion_tokens": 100},
        }

    def target(self, **settings):
        return {"name": "api", "kind": "http", "url": f"{self.server.url}/ask", **settings}

    def new_calls(self):
        """How many questions it has been asked since this was last called."""
        before, self._counted = self._counted, sum(r.method == "POST" for r in self.server.requests)
        return self._counted - before


class Function:
    """system.py in a project."""

    def __init__(self, project, expression="question.split()[-1]", head="", **settings):
        self._log, self._counted = project.root.parent / "questions.log", 0
        self._log.touch()
        source = textwrap.dedent(head) + FUNCTION.format(log=str(self._log), expression=expression)
        (project.root / "system.py").write_text(source)
        project.set_params(
            targets=[{"name": "mine", "kind": "python", "function": "system:answer", **settings}]
        )

    def questions(self):
        return Counter(self._log.read_text().splitlines())

    def new_calls(self):
        before, self._counted = self._counted, self.questions().total()
        return self._counted - before
