"""A `python` target that costs next to nothing: it quotes the start of a company's report."""

from typing import Any


def answer(question: str, companies: list[str], corpus: Any) -> dict[str, Any]:
    document_id = f"{companies[0]}_2024"
    excerpt = corpus.pages(document_id)[0][:250]
    return {
        "answer": f"You asked: {question} The annual report says this. {excerpt}",
        "citations": [{"document_id": document_id, "page": 1, "excerpt": excerpt}],
    }
