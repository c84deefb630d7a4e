"""A real LangServe app with no model behind it. Run as: langserve_app PORT."""

import sys

import uvicorn
from fastapi import FastAPI
from langchain_core.documents import Document
from langchain_core.runnables import RunnableGenerator, RunnableLambda, RunnablePassthrough
from langserve import add_routes


def retrieve(_):
    return [
        Document("Revenue for 2023 was $410 million", metadata={"source": "data/acme-2023.pdf", "page": 1})
    ]


async def write(inputs):
    asked = {}
    async for part in inputs:
        asked |= part
    yield "$410"
    if asked["question"] == "fail":
        raise RuntimeError("the model is down")
    yield f" million, after {len(asked['chat_history'])} turns"


if __name__ == "__main__":
    app = FastAPI()
    chain = RunnablePassthrough.assign(context=RunnableLambda(retrieve)).assign(
        answer=RunnableGenerator(write)
    )
    add_routes(app, chain.with_types(input_type=dict, output_type=dict), path="/rag")
    uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[1]), log_level="critical")
