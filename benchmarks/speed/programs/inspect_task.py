"""The same evaluation in Inspect: ask the API, keep the answer with its citations, and score it."""

import httpx
from inspect_ai import Task, task
from inspect_ai.dataset import Sample, csv_dataset
from inspect_ai.model import ModelOutput
from inspect_ai.scorer import includes
from inspect_ai.solver import Generate, Solver, TaskState, solver


def sample(row: dict[str, str]) -> Sample:
    labels = {name: row[name] for name in ("company", "kind", "difficulty", "region", "metric")}
    return Sample(id=row["id"], input=row["question"], target=row["expected"] or "cannot", metadata=labels)


@solver
def ask(url: str) -> Solver:
    client = httpx.AsyncClient(trust_env=False)

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        request = {"question": state.input_text, "company_ids": [state.metadata["company"]], "top_k": 8}
        reply = (await client.post(url, json=request)).raise_for_status().json()
        state.output = ModelOutput.from_content("system", reply["answer"])
        state.metadata["citations"] = reply["citations"]
        return state

    return solve


@task
def evaluation(suite: str, url: str) -> Task:
    return Task(dataset=csv_dataset(suite, sample), solver=ask(url), scorer=includes())
