"""The review page's server. It listens on the loopback address, and answers only its own page."""

import logging
import secrets
import socket
import threading
from collections.abc import Callable
from functools import wraps
from importlib.resources import files
from typing import Any

from flask import Blueprint, Flask, Response, abort, request
from pydantic import Field, ValidationError
from werkzeug.exceptions import HTTPException
from werkzeug.serving import BaseWSGIServer, make_server

from fineval_repro.corpus.library import Corpus
from fineval_repro.errors import FinevalError, InputError
from fineval_repro.format.base import Record
from fineval_repro.format.calls import Answer, Citation
from fineval_repro.format.grades import NOTE_CHARACTERS, Choice
from fineval_repro.format.keys import Key
from fineval_repro.parsing import explain
from fineval_repro.review.markdown import Element, rendered
from fineval_repro.review.session import CHOICES, Session, both_passes_warning
from fineval_repro.review.sources import page_picture, source_page

Json = dict[str, Any]

_LOOPBACK = "127.0.0.1"
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self' data:; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
# By name, with the package that holds it and its type.
_ASSETS = {
    "page.html": ("review", "text/html"),
    "review.css": ("review", "text/css"),
    "base.css": ("report", "text/css"),
    **dict.fromkeys(["review.js", "source.js", "note.js", "shared.js"], ("review", "text/javascript")),
}


class Change(Record):
    seen: int = 0
    """The version that the tab shows. It may change only what it has seen."""

    def check(self, version: int) -> None:
        if self.seen != version:
            abort(409, "Another tab or an import has changed your grades. This is how they stand now.")


class Noted(Change):
    note: str = Field(max_length=NOTE_CHARACTERS)


class Chosen(Noted):
    choice: Choice


def open_server(session: Session, port: int) -> tuple[BaseWSGIServer, str]:
    """A server that listens already, and the one link that opens its page. Port 0 is any free one."""
    token = secrets.token_urlsafe(24)
    # Its log of requests would repeat the token on every line.
    logging.getLogger("werkzeug").setLevel(logging.WARNING)
    try:
        # Bound here, since Werkzeug ends the process if the port is taken.
        listener = socket.create_server((_LOOPBACK, port))
    except OSError as error:
        raise InputError(
            f"Cannot listen on port {port}: {error.strerror}.", hint="Leave out --port."
        ) from error
    with listener:
        server = make_server(_LOOPBACK, port, build_app(session, token), threaded=True, fd=listener.fileno())
        return server, f"http://{_LOOPBACK}:{listener.getsockname()[1]}/{token}/"


def build_app(session: Session, token: str) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = 16 * NOTE_CHARACTERS
    app.before_request(lambda: _admit(token))
    app.after_request(_with_headers)
    for kind in (FinevalError, OSError, ValidationError, HTTPException):
        app.register_error_handler(kind, _explained)
    app.register_blueprint(_Pages(session).routes(), url_prefix=f"/{token}")
    return app


def _admit(token: str) -> None:
    # The Host check stops a site that points its own name at this machine. Any port will do, for SSH tunnels.
    if request.headers.get("Host", "").partition(":")[0] not in (_LOOPBACK, "localhost"):
        abort(403, "This page answers only at 127.0.0.1 and localhost.")
    # Browsers leave Origin out of a page's own reads, and never out of a write.
    if (request.origin or request.method != "GET") and request.origin != f"http://{request.host}":
        abort(403, "This request did not come from the review page.")
    if not secrets.compare_digest(request.path.split("/")[1].encode(), token.encode()):
        abort(403, "This link is not current. Open the one that `fineval-repro review` printed last.")


def _with_headers(response: Response) -> Response:
    response.headers.update(_HEADERS)
    return response


def _explained(error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return Response(error.description, error.code, mimetype="text/plain")
    message = "; ".join(explain(error)) if isinstance(error, ValidationError) else str(error)
    return Response(
        message, 400 if isinstance(error, InputError | ValidationError) else 500, mimetype="text/plain"
    )


class _Pages:
    def __init__(self, session: Session) -> None:
        self._session = session
        # Threads only keep a browser's idle connections from blocking the server; the work is done in turn.
        self._turn = threading.Lock()

    def routes(self) -> Blueprint:
        routes = Blueprint("review", __name__)
        routes.get("/", defaults={"name": "page.html"}, endpoint="page")(_asset)
        routes.get("/assets/<name>")(_asset)
        routes.get("/next")(self._in_turn(self.next_open))
        routes.get("/items/<int:position>")(self._in_turn(self.item))
        routes.post("/items/<int:position>")(self._in_turn(self.choose))
        routes.post("/items/<int:position>/note")(self._in_turn(self.note))
        routes.post("/undo")(self._in_turn(self.undo))
        if self._session.mode == "review":
            routes.get("/items/<int:position>/sources/<int:index>")(self._in_turn(self.source))
            routes.get("/items/<int:position>/sources/<int:index>/<int:page>.png")(
                self._in_turn(self.picture)
            )
        return routes

    def next_open(self) -> Json:
        return screen(self._session, self._session.next_open(request.args.get("after", -1, type=int)))

    def item(self, position: int) -> Json:
        return screen(self._session, position)

    def choose(self, position: int) -> Json:
        chosen = Chosen.model_validate_json(request.get_data())
        chosen.check(self._session.version(position))
        self._session.choose(position, chosen.choice, chosen.note)
        return screen(self._session, self._session.next_open(position))

    def note(self, position: int) -> Json:
        noted = Noted.model_validate_json(request.get_data())
        noted.check(self._session.version(position))
        self._session.write_note(position, noted.note)
        return {"version": self._session.version(position)}

    def undo(self) -> Json:
        Change.model_validate_json(request.get_data()).check(self._session.steps)
        return screen(self._session, self._session.undo())

    def source(self, position: int, index: int) -> Json:
        document_id, citation = self._cited(position, index)
        page, search = request.args.get("page", type=int), request.args.get("search", "")
        return source_page(self._session.corpus, document_id, citation, page, search)

    def picture(self, position: int, index: int, page: int) -> Response:
        pdf = self._session.corpus.original(self._cited(position, index)[0])
        return Response(page_picture(pdf, page), mimetype="image/png")

    def _cited(self, position: int, index: int) -> tuple[str, Citation]:
        cited = self._session.items[position].answers(self._session.run)[0].citations
        citations = [*cited, *_filings(self._session, position)]
        if index >= len(citations) or (document_id := citations[index].document_id) is None:
            abort(404, "This citation names no document of the corpus.")
        return document_id, citations[index]

    def _in_turn(self, view: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(view)
        def checked(**parts: int) -> Any:
            if parts.get("position", 0) >= len(self._session.items):
                abort(404, "There is no such item.")
            with self._turn:
                self._session.catch_up()
                return view(**parts)

        return checked


def _asset(name: str) -> Response:
    if name not in _ASSETS:
        abort(404)
    package, kind = _ASSETS[name]
    return Response((files(f"fineval_repro.{package}") / "assets" / name).read_bytes(), mimetype=kind)


_SHOULD_DECLINE = "The answer should decline. If it does, Correct and Declined count the same."


def screen(session: Session, position: int | None) -> Json:
    """With no position, the screen that says all is done."""
    return {
        "mode": session.mode,
        "settle": session.settle,
        "steps": session.steps,
        "grader": session.grader,
        "warning": both_passes_warning(session.grader) if session.has_done_other_pass else None,
        "done": len(session.done),
        "total": len(session.items),
        "can_undo": bool(session.undoable),
        "item": None if position is None else _item(session, position),
    }


def _item(session: Session, position: int) -> Json:
    run, item = session.run, session.items[position]
    query, answers = run.query(item.case_id), item.answers(run)
    if session.is_swapped(position):
        answers.reverse()
    given = session.standing(position)
    shown: Json = {
        "position": position,
        **query.model_dump(mode="json", include={"question", "companies", "as_of"}),
        "choices": list(CHOICES[session.mode].items()),
        "chosen": session.as_shown(position, given.choice) if given and given.choice else None,
        "note": session.note(position),
        "version": session.version(position),
        "context": query.context and rendered(query.context),
        "history": [(turn.role, rendered(turn.content)) for turn in query.history],
    }
    if session.mode == "review":
        shown["filings"] = [_citation(filing, session.corpus) for filing in _filings(session, position)]
    if session.mode != "grade":
        return shown | {"answers": [_with_citations(answer, session.corpus) for answer in answers]}
    return shown | {
        "answers": [{"text": _text(answers[0])}],
        "earlier": [grade._asdict() for grade in session.earlier(position)],
        # The ID can name the trap in a case, so it comes only with the key.
        "case_id": item.case_id,
        "key": _key_lines(run.key(item.case_id)),
        "key_changed": position in session.set_aside,
        "twins": len(session.twins(position)),
    }


def _key_lines(key: Key) -> list[tuple[str, list[str]]]:
    tolerance = []
    if key.tolerance:
        amount = key.tolerance.amount
        tolerance = [f"±{amount * 100:g}% of the figure" if key.tolerance.relative else f"±{amount:,.12g}"]
    lines = {
        "No answer expected": [_SHOULD_DECLINE] if key.refusal_expected else [],
        "Expected": [] if key.expected is None else [key.expected],
        "Also right": key.also_right,
        "Tolerance": tolerance,
        "Must cover": key.points,
        "Must match": key.required_patterns,
        "Must not include": key.must_not_include,
    }
    return [(heading, list(values)) for heading, values in lines.items() if values]


def _filings(session: Session, position: int) -> list[Citation]:
    """For an answer that cites no document: all that its case may use, since the gold ones are in the key."""
    item = session.items[position]
    if any(citation.document_id for citation in item.answers(session.run)[0].citations):
        return []
    query = session.run.query(item.case_id)
    return [
        Citation(document_id=document.document_id)
        for document in session.corpus.documents.values()
        if document.is_about(query.companies) and document.is_known_by(query.as_of)
    ]


def _text(answer: Answer) -> list[Element | str] | None:
    return None if answer.text is None else rendered(answer.text)


def _with_citations(answer: Answer, corpus: Corpus) -> Json:
    return {
        "text": _text(answer),
        "citations": [_citation(citation, corpus) for citation in answer.citations],
    }


def _citation(citation: Citation, corpus: Corpus) -> Json:
    # A chunk ID or label is in its target's own style, and would give the target away.
    shown = citation.model_dump(include={"document_id", "page", "last_page", "excerpt"})
    if document := corpus.documents.get(citation.document_id or ""):
        facts = [
            *document.companies,
            document.document_type,
            f"period to {document.period_end}" if document.period_end else document.fiscal_year,
            document.published_on and f"published {document.published_on}",
        ]
        shown["about"] = " · ".join(str(fact) for fact in facts if fact)
    return shown
