"""A server that speaks as the Equity Copilot does, faults included. Run as: copilot PORT [STATE_FOLDER]."""

import json
import os
import re
import sys
from datetime import date
from email import message_from_bytes, policy
from pathlib import Path
from uuid import uuid4

from tests.support.servers import Reply, Server

TYPES = (
    "10-k",
    "10-q",
    "8-k",
    "earnings_transcript",
    "investor_presentation",
    "annual_report",
    "manual_note",
    "other",
)
UPLOAD_LIMIT = 10 * 1024 * 1024
CRASH = Reply(500, b"Internal Server Error")
DATA_DIR = "/home/operator/copilot"


def refusal(status, detail):
    return Reply(status, {"detail": detail})


class Copilot:
    def __init__(self, file=None):
        self.file, self.provider = file, "local"
        self.state = {"companies": [], "documents": [], "chats": 0}
        if file and file.exists():
            self.state = json.loads(file.read_text())

    @property
    def titles(self):
        return [document["title"] for document in self.state["documents"]]

    def __call__(self, request):
        reply = self.route(request, *request.path.strip("/").split("/"))
        if self.file:
            self.file.write_text(json.dumps(self.state))
        return reply

    def route(self, request, *path):
        companies, documents = self.state["companies"], self.state["documents"]
        match request.method, path:
            case "GET", ("health",):
                counts = {"companies": len(companies), "documents": len(documents), "chunks": len(documents)}
                return {"status": "ok", "data_dir": DATA_DIR, **counts}
            case "GET", ("companies",):
                return companies
            case "GET", ("companies", company):
                return {"id": company, "documents": [d for d in documents if d["company_id"] == company]}
            case "POST", ("companies",):
                return self.add_company(request.json)
            case "POST", ("companies", company, "documents"):
                return self.upload(company, request)
            case "POST", ("research", "chat" | "retrieve" as action):
                return getattr(self, action)(request.json)
        return refusal(404, "Not Found")

    def add_company(self, fields):
        company = {"ticker": fields["ticker"].upper(), "name": fields["name"], "id": str(uuid4())}
        if any(known["ticker"] == company["ticker"] for known in self.state["companies"]):
            return refusal(409, f"Company ticker '{company['ticker']}' already exists")
        self.state["companies"].append(company)
        return Reply(201, company)

    def upload(self, company, request):
        if all(known["id"] != company for known in self.state["companies"]):
            return refusal(404, "Company not found")
        if len(request.body) > UPLOAD_LIMIT:
            return refusal(413, f"Upload exceeds {UPLOAD_LIMIT} byte limit")
        fields, name, media, content = read_upload(request)
        if not content or not name.endswith((".txt", ".md", ".text", ".pdf")):
            return refusal(422, "Only .txt, .md, .text, .pdf uploads are supported")
        if media not in ("text/plain", "text/markdown", "application/pdf"):
            return refusal(415, f"Unsupported upload content type '{media}'")
        try:
            TYPES.index(fields["document_type"])
            for key in fields.keys() & {"filing_date", "period_end_date"}:
                date.fromisoformat(fields[key])
        except ValueError:
            return CRASH
        is_broken = content.startswith(b"%PDF") and b"%%EOF" not in content
        document = {
            "title": fields["title"],
            "document_type": fields["document_type"],
            "id": str(uuid4()),
            "company_id": company,
            "file_path": f"{DATA_DIR}/{name}",
            "status": "failed" if is_broken else "ready",
        }
        text = "" if media == "application/pdf" else content.decode()
        self.state["documents"].append(document | {"text": text})
        return Reply(201, document)

    def search(self, question, companies, top_k):
        words = set(re.findall(r"\w{4,}", question.lower()))
        ranked = [
            (-len(words & set(re.findall(r"\w+", chunk.lower()))), document["title"], number, chunk, document)
            for document in self.state["documents"]
            if document["company_id"] in companies
            for number, chunk in enumerate(re.findall(r"(?s).{1,2000}", document["text"]))
        ]
        return [
            {
                "document_id": document["id"],
                "chunk_id": f"{document['id']}-{number}",
                "excerpt": chunk[:500],
                "label": f"{title}, p. 1",
                "page_start": 1,
            }
            for score, title, number, chunk, document in sorted(ranked, key=lambda row: row[:3])[:top_k]
            if score
        ]

    def chat(self, fields):
        ids = {company[key]: company["id"] for company in self.state["companies"] for key in ("ticker", "id")}
        if not 1 <= fields.get("top_k", 8) <= 25:
            return refusal(422, [{"loc": ["body", "top_k"]}])
        if unknown := [name for name in fields["company_ids"] if name not in ids]:
            return refusal(404, f"Company ticker '{unknown[0]}' not found")
        self.state["chats"] += 1
        cited = self.search(fields["question"], [ids[name] for name in fields["company_ids"]], 3)
        usage = {
            "model": "local-deterministic-grounded-v1",
            "provider": self.provider,
            "estimated_cost_usd": 0.0,
        }
        return {
            "answer": f"{cited[0]['excerpt']} [1]" if cited else "I do not have enough cited context.",
            "citations": [{key: value for key, value in row.items() if key != "page_start"} for row in cited],
            "message_id": f"{self.state['chats']} {os.getpid()}",
            "usage": usage | {"input_tokens": 40, "output_tokens": 17},
        }

    def retrieve(self, fields):
        if not all(len(company) == 36 for company in fields["company_ids"]):
            return refusal(422, [{"type": "uuid_parsing"}])
        return {"results": self.search(fields["query"], fields["company_ids"], fields.get("top_k", 8))}


def read_upload(request):
    """Its fields, then the file's name, content type and bytes."""
    content_type = request.headers["content-type"]
    if content_type == "application/json":
        return request.json, request.json["filename"], "text/plain", request.json["text"].encode()
    form = message_from_bytes(
        f"Content-Type: {content_type}\r\n\r\n".encode() + request.body, policy=policy.HTTP
    )
    parts = {part.get_param("name", header="content-disposition"): part for part in form.iter_parts()}
    file = parts.pop("file")
    fields = {name: part.get_payload() for name, part in parts.items()}
    return fields, file.get_filename(), file.get_content_type(), file.get_payload(decode=True)


if __name__ == "__main__":
    folder = Path(sys.argv[2]) if sys.argv[2:] else None
    Server(Copilot(folder and folder / "state.json"), int(sys.argv[1])).serve_forever()
