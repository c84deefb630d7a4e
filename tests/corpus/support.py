"""A loopback file server, and small documents of each kind."""

import hashlib
import json
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from fineval_repro.corpus.extractors.job import read_texts
from fineval_repro.corpus.media import document_media
from tests.support.projects import read_rows

REPORT = b"<html><head><title>Report</title></head><body><p>Revenue was $410 million.</p></body></html>"
LOGIN_PAGE = (
    b'<html><body><form><input name="user"><input type="password"><p>Welcome</p></form></body></html>'
)
BLOCK_PAGE = b"<html><body><h1>Your Request Originates from an Undeclared Automated Tool</h1></body></html>"


def sha256(data):
    return hashlib.sha256(data).hexdigest()


class Request(NamedTuple):
    path: str
    headers: dict
    at: float


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(
            Request(self.path, {k.lower(): v for k, v in self.headers.items()}, time.monotonic())
        )
        replies = self.server.replies.get(self.path, [(404, {}, b"")])
        reply = replies.pop(0) if len(replies) > 1 else replies[0]
        if callable(reply):
            return reply(self)
        status, headers, body = (200, {}, reply) if isinstance(reply, bytes) else reply
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        return self.wfile.write(body)

    def log_message(self, *_):
        pass


class FileServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.replies, self.requests = {}, []

    def serve(self, path, *replies, host="127.0.0.1"):
        """Each reply is a body, (status, headers, body) or a function of the handler. The last repeats."""
        self.replies[path] = list(replies)
        return f"http://{host}:{self.server_port}{path}"


@contextmanager
def file_server():
    with FileServer() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def list_sources(project, *entries):
    (project.root / "sources.yaml").write_text(json.dumps({"documents": entries}))


def add_files(project, files):
    """Make these, by name, the project's only documents."""
    for name, data in files.items():
        (project.root / name).write_bytes(data)
    entries = [{"document_id": n.split(".")[0], "path": n, "sha256": sha256(d)} for n, d in files.items()]
    list_sources(project, *entries)


def rows_of(project, stage):
    return read_rows(project.api.result(stage).folder / "documents.jsonl")


def pages(data, name="document"):
    return read_texts(data, document_media(data, name)).pages


def pdf(*pages, password=None):
    """Each page is a list of lines, and a line a list of cells."""
    from fpdf import FPDF

    document = FPDF()
    document.set_font("Helvetica", size=10)
    if password is not None:
        document.set_encryption(owner_password="owner", user_password=password)
    for lines in pages:
        document.add_page()
        for cells in lines:
            for cell in cells:
                document.cell(50, 8, cell)
            document.ln()
    return bytes(document.output())


def endless_pdf():
    """A small PDF in which each of 12 forms draws the next one ten times."""
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Kids[3 0 R]/Count 1>>",
        b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 99 99]/Contents 4 0 R/Resources<</XObject<</F 5 0 R>>>>>>",
    ]
    for number in range(4, 17):
        inner = b"/Resources<</XObject<</F %d 0 R>>>>" % (number + 1)
        draw = b"/F Do " * 10 if number < 16 else b"q Q " * 5000
        form = b"<</Subtype/Form/BBox[0 0 9 9]%s/Length %d>>stream\n%s\nendstream"
        objects.append(form % (inner, len(draw), draw))
    return _pdf_of(objects)


def drawn_pdf(*contents, annotations=(), page="", catalog=""):
    """Each page is a content stream, with the font /F, the picture /Scan and the form /Wrapped around it.

    The annotations are on every page, and are the objects from number 6 on.
    """
    first = 6 + len(annotations)
    kids = " ".join(f"{first + 2 * number} 0 R" for number in range(len(contents)))
    notes = " ".join(f"{number} 0 R" for number in range(6, first))
    resources = "/Resources<</Font<</F 3 0 R>>/XObject<</Scan 4 0 R/Wrapped 5 0 R>>>>"
    objects = [
        f"<</Type/Catalog/Pages 2 0 R{catalog}>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(contents)}>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Courier/Encoding/WinAnsiEncoding>>",
        _stream("x", "/Subtype/Image/Width 1/Height 1/ColorSpace/DeviceGray/BitsPerComponent 8"),
        _stream("/Scan Do", "/Subtype/Form/BBox[0 0 1 1]/Resources<</XObject<</Scan 4 0 R>>>>"),
        *(f"<</Type/Annot{annotation}>>" for annotation in annotations),
    ]
    for content in contents:
        own = f"/Contents {len(objects) + 2} 0 R/Annots[{notes}]{page}"
        objects += f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]{resources}{own}>>", _stream(content)
    return _pdf_of([each.encode("cp1252") for each in objects])


def written(text, x=72, y=700, size=10):
    """Each character is 0.6 of the size wide."""
    return f"BT /F {size} Tf {x} {y} Td ({text}) Tj ET\n"


def _stream(content, entries=""):
    return f"<<{entries}/Length {len(content)}>>stream\n{content}\nendstream"


def _pdf_of(objects):
    body = b"".join(b"%d 0 obj\n%s\nendobj\n" % pair for pair in enumerate(objects, 1))
    return b"%PDF-1.4\n" + body + b"trailer<</Root 1 0 R>>\n%%EOF\n"
