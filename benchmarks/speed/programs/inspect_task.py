"""The same evaluation in Inspect: ask the API, keep the answer with its citations, and score it."""

import httpx
from inspect_ai import Task, task
from inspect_ai.dataset import Sample, csv_dataset
from inspect_ai.model import ModelAPI, ModelOutput, get_model, modelapi
from inspect_ai.scorer import includes
from inspect_ai.solver import Generate, Solver, TaskState, generate, solver


def sample(row: dict[str, str]) -> Sample:
    labels = {name: row[name] for name in ("company", "kind", "difficulty", "region", "metric")}
    return Sample(id=row["id"], input=row["question"], target=row["expected"] or "cannot", metadata=labels)


@solver
def ask(url: str) -> Solver:
    client = httpx.AsyncClient(trust_env=False, timeout=600, limits=httpx.Limits())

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


@modelapi("api")
class Api(ModelAPI):
    """Inspect caches only the calls of a model, so here the API stands for one."""

    def __init__(self, model_name: str, base_url: str, **_: object) -> None:
        super().__init__(model_name, base_url)
        self.client = httpx.AsyncClient(trust_env=False)

    async def generate(self, input: list, *_: object, **named: object) -> ModelOutput:  # noqa: A002
        reply = await self.client.post(self.base_url, json={"question": input[-1].text})
        return ModelOutput.from_content("system", reply.raise_for_status().json()["answer"])


@task
def cached(suite: str, url: str) -> Task:
    model = get_model("api/system", base_url=url)
    return Task(
        dataset=csv_dataset(suite, sample), solver=generate(cache=True), scorer=includes(), model=model
    )
