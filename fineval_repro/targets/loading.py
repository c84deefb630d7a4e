"""Bringing a server to hold exactly the corpus, with nothing sent twice."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

from fineval_repro.cleaning import Secrets
from fineval_repro.corpus.library import Corpus
from fineval_repro.errors import TargetError
from fineval_repro.format.calls import DocumentMap
from fineval_repro.format.target_settings import (
    Ingestion,
    Listing,
    LoadStep,
    Readiness,
    placeholders,
)
from fineval_repro.messages import counted, say, track
from fineval_repro.targets.expressions import finder, unmet
from fineval_repro.targets.responses import failure_of, is_an_error
from fineval_repro.targets.uploads import (
    Entry,
    Item,
    Kind,
    UploadLog,
    content_of,
    document_values,
    items_to_load,
    step_of,
    upload_body,
)
from fineval_repro.targets.wire import JSON, Wire, as_body, fill, fill_url

_LONGEST_POLL = 2.0
_ADD_FIND = "To use the documents that it holds as they are, add `find` to each step of `ingest`."


@dataclass(frozen=True)
class Loader:
    name: str
    stays_up: bool
    """False for a server that we start, and so can begin afresh."""
    ingestion: Ingestion
    code: Any
    """What stands behind the server. What other code loaded does not count as loaded."""
    corpus: Corpus
    secrets: Secrets
    origin: str
    wire: Wire
    uploaded: UploadLog

    def load(self) -> DocumentMap:
        items = items_to_load(self.ingestion, self.corpus)
        self._catch_up(items)
        self._adopt(items)
        if surplus := self.difference():
            more = [] if self.ingestion.document.find or not self.stays_up else [_ADD_FIND]
            raise self._needs_emptying(f"{surplus}, and it must hold nothing else", *more)
        for item in track(items, f"Loading {self.name}", len(items)):
            if item not in self.uploaded.entries:
                self._send(item)
            self._check(self.uploaded.entries[item])
        if ready := self.ingestion.document.ready:
            for entry in self.uploaded.held("document"):
                self._wait_until(ready, entry)
        if surplus := self.difference():
            raise self._needs_emptying(surplus)
        loaded = self.uploaded.document_map()
        if loaded.not_loaded:
            say(
                f"note: {self.name} already held {counted(loaded.not_loaded, 'document')}, which this run "
                "did not load. Only the names were compared, and the archive says so."
            )
        return loaded

    def difference(self) -> str | None:
        """How the server's own counts differ from what was loaded."""
        for kind, count in self._counts().items():
            if count != (loaded := len(self.uploaded.held(kind))):
                return f"its {kind} count is {count:,} where we have loaded {loaded:,}"
        return None

    def _catch_up(self, items: list[Item]) -> None:
        """Make the upload log true of the server as it is now."""
        counts = self._counts()
        if not any(counts.values()) and any(self.uploaded.held(kind) for kind in counts):
            self.uploaded.forget_all()
        wanted = {item: self._entry(item) for item in items}
        for entry in list(self.uploaded.entries.values()):
            if entry.state != "held" or entry.id is None:
                self._resolve(entry, counts, is_wanted=entry.item in wanted)
            kept = self.uploaded.entries.get(entry.item)
            if kept:
                self._compare(kept, wanted.get(entry.item))
        if not counts and (held := len(self.uploaded.held("document"))):
            say(
                f"note: {self.name} has no `ingest.health`, so it is trusted to hold the "
                f"{counted(held, 'document')} sent before. If it was emptied, change its `revision`."
            )

    def _compare(self, kept: Entry, wanted: Entry | None) -> None:
        """Raise if the server holds something else than what would be sent now."""
        name = kept.item.name
        if wanted and kept.content == wanted.content:
            if kept.sent is None:  # An earlier version wrote this entry.
                self.uploaded.note(kept.model_copy(update={"sent": wanted.sent}))
        elif not wanted or kept.sent != wanted.sent:
            raise self._needs_emptying(
                f"it holds {name} from another corpus, other settings or another commit"
            )
        elif self._step(kept.item).find:
            # Only the code has changed, so `find` decides, as it does for what someone else loaded.
            self.uploaded.note(kept.model_copy(update={"state": "absent"}))
        else:
            raise self._needs_emptying(f"it holds {name} from another commit", _ADD_FIND)

    def _adopt(self, items: list[Item]) -> None:
        """Take as loaded what `find` shows on a server that stays up."""
        if not self.stays_up or (self.ingestion.health and not self.difference()):
            return
        listing = cache(self._listing)
        for item in items:
            find = self._step(item).find
            if not find or item in self.uploaded.entries:
                continue
            if "company_id" in placeholders(find.path) and self._values(item)["company_id"] is None:
                continue  # It lacks the company, and so its documents.
            if found := self._look_up(self._entry(item), find, listing):
                self.uploaded.note(found.model_copy(update={"is_adopted": True}))

    def _look_up(
        self, entry: Entry, find: Listing, listing: Callable[[Listing, str], dict[str, list[Any]]]
    ) -> Entry | None:
        values = self._values(entry.item)
        rows = listing(find, self._url(find.path, values))
        for name in (entry.item.name, values.get("filename", entry.item.name)):
            if named := rows.get(name.casefold()):
                # Each row serves once, since a joint filing has one for each of its companies.
                return self._held(entry.model_copy(update={"is_listed": True}), named.pop(0))
        return None

    def _listing(self, find: Listing, url: str) -> dict[str, list[Any]]:
        """By name, in one letter case."""
        listed = finder(find.items)(get(self.name, self.wire, url, find.path))
        if not isinstance(listed, list):
            raise TargetError(f"{self.name}: the reply to `find` has no list at `{find.items}`.")
        rows: dict[str, list[Any]] = {}
        for row in listed:
            rows.setdefault(str(finder(find.name)(row)).casefold(), []).append(row)
        return rows

    def _resolve(self, entry: Entry, counts: dict[Kind, int], *, is_wanted: bool) -> None:
        """Learn whether the server holds an item to which it gave no reply, or a bad one."""
        item, step = entry.item, self._step(entry.item)
        absent = entry.model_copy(update={"state": "absent"})
        has_reply = entry.state != "in_doubt"
        # The settings by which the reply is read may have been corrected since.
        fault = self._fault(reread := self._held(entry, entry.reply))
        others = sum(each.item != item for each in self.uploaded.held(item.kind))
        if has_reply and not fault:
            self.uploaded.note(reread)
        elif step.find:
            found = self._look_up(entry, step.find, self._listing)
            if found and has_reply and (_refuses(entry.reply) or unmet(step.expect, entry.reply)):
                self._check(reread)  # It kept what it could not read, and its list may not say so.
            self.uploaded.note(found or absent)
        elif step.method == "PUT" and is_wanted:
            self._send(item)
        elif counts.get(item.kind) == others:
            self.uploaded.note(absent)
        elif not has_reply:
            raise self._needs_emptying(
                f"{item.name} was sent and no reply came, so sending it again could make a duplicate",
                f"Or add `ingest.{item.kind}.find`, so that it can be looked up.",
            )
        elif item.kind in counts or (step.id and reread.id is not None and not _refuses(entry.reply)):
            self._check(reread)  # Its count, or the ID that it gave, shows that it kept the item.
        else:
            self.uploaded.note(absent)

    def _send(self, item: Item) -> None:
        step, values = self._step(item), self._values(item)
        if item.kind == "document":
            document = self.corpus.documents[item.name]
            body, content_type = upload_body(self.ingestion.document, document, self.corpus, values)
        else:
            body, content_type = as_body(fill(step.request, values)), JSON
        self.uploaded.note(entry := self._entry(item))
        sent = self.wire.send(step.method, self._url(step.path, values), body, content_type=content_type)
        failed = failure_of(sent)
        if not failed or (sent.failure == "bad_response" and step.id is None):
            self._take_reply(self._held(entry, sent.response))
            return
        # After a timeout or a 5xx, the server may have stored it all the same.
        turned_away = failed.down or 0 < (sent.status or 0) < 500
        state = "absent" if turned_away else "in_doubt"
        self.uploaded.note(entry.model_copy(update={"state": state, "reply": sent.response}))
        raise TargetError(
            f"{self.name} did not take the {item.kind} {item.name}: {failed.problem}.",
            hint=f"Its reply is in {self.uploaded.log.folder}\n"
            "Put it right and run the same command: nothing is sent twice.",
        )

    def _take_reply(self, entry: Entry) -> None:
        fault = self._fault(entry)
        self.uploaded.note(entry.model_copy(update={"state": "refused"}) if fault else entry)
        if fault:
            raise TargetError(
                f"{self.name} did not take a {entry.item.kind}: in its reply to {entry.item.name}, {fault}.",
                hint=f"The reply is in {self.uploaded.log.folder}\n"
                "Put it right and run the same command. If it did take it, first correct `id` or `expect`.",
            )

    def _held(self, entry: Entry, reply: Any) -> Entry:
        where = self._id_place(entry)
        own_id = finder(where)(reply) if where else entry.item.name
        usable = own_id if isinstance(own_id, str | int) and own_id != "" else None
        return entry.model_copy(update={"state": "held", "id": usable, "reply": reply})

    def _id_place(self, entry: Entry) -> str | None:
        step = self._step(entry.item)
        if entry.is_listed and step.find:
            return step.find.id or (step.id if step.id in (None, "id") else f"({step.id}) || id")
        return step.id

    def _fault(self, entry: Entry) -> str | None:
        """What is wrong with the reply, in words that take nothing from it."""
        expect = self._step(entry.item).expect
        if entry.is_listed:  # An item of a list need not have all that the reply to an upload has.
            expect = {where: fact for where, fact in expect.items() if finder(where)(entry.reply) is not None}
        if _refuses(entry.reply):
            return "it reports an error"
        return (
            f"it has no ID at `{self._id_place(entry)}`" if entry.id is None else unmet(expect, entry.reply)
        )

    def _check(self, entry: Entry) -> None:
        if fault := self._fault(entry):
            raise self._needs_emptying(
                f"in its reply to {'`find` for ' * entry.is_listed}{entry.item.name}, {fault}",
                f"The reply is in {self.uploaded.log.folder}",
            )

    def _wait_until(self, ready: Readiness, entry: Entry) -> None:
        deadline, pause = time.monotonic() + self.ingestion.timeout, 0.05
        values = self._values(entry.item) | {"id": entry.id}
        while broken := unmet(ready.expect, reply := self._get(ready.path, values)):
            if ready.failed and not unmet(ready.failed, reply):
                raise self._needs_emptying(f"it failed to process {entry.item.name}")
            if time.monotonic() > deadline:
                raise TargetError(
                    f"{self.name} did not get {entry.item.name} ready in time: {broken}.",
                    hint="Run the same command to wait again, or raise `ingest.timeout`.",
                )
            time.sleep(pause)
            pause = min(2 * pause, _LONGEST_POLL)

    def _counts(self) -> dict[Kind, int]:
        if not (health := self.ingestion.health):
            return {}
        reply = self._get(health.path, self.secrets.values)
        places: dict[Kind, str | None] = {"document": health.documents, "company": health.companies}
        counts = {kind: finder(where)(reply) for kind, where in places.items() if where}
        for kind, count in counts.items():
            if not isinstance(count, int):
                raise TargetError(
                    f"{self.name}: the reply to {health.path} has no count at `{places[kind]}`."
                )
        return counts

    def _get(self, path: str, values: dict[str, Any]) -> Any:
        return get(self.name, self.wire, self._url(path, values), path)

    def _url(self, path: str, values: dict[str, Any]) -> str:
        return self.origin + fill_url(path, values)

    def _step(self, item: Item) -> LoadStep:
        return step_of(self.ingestion, item)

    def _values(self, item: Item) -> dict[str, Any]:
        home = self.uploaded.entries.get(Item("company", item.company or "", item.company))
        values = self.secrets.values | {"company": item.company, "company_id": home and home.id}
        values["document_id"] = item.name
        if item.kind == "document" and item.name in self.corpus.documents:
            values |= document_values(self.ingestion.document, self.corpus.documents[item.name])
        return values

    def _entry(self, item: Item) -> Entry:
        content, sent = (content_of(item, self.ingestion, self.corpus, code) for code in (self.code, None))
        return Entry(item=item, content=content, sent=sent, state="in_doubt")

    def _needs_emptying(self, reason: str, *more: str) -> TargetError:
        emptying = "Empty the server" if self.ingestion.health else "Empty the server, change its `revision`"
        remedy = emptying if self.stays_up else "Put it right"
        return TargetError(
            f"{self.name} cannot be loaded: {reason}.",
            hint="\n".join([f"{remedy} and run the same command.", *more]),
        )


def _refuses(reply: Any) -> bool:
    return is_an_error(finder("[error, error_msg, success == `false`]")(reply))


def get(name: str, wire: Wire, url: str, path: str) -> Any:
    """The response to a GET that a target must answer. `path` is the part of the URL that may be shown."""
    sent = wire.send("GET", url)
    if failed := failure_of(sent):
        raise TargetError(
            f"{name} did not answer GET {path}: {failed.problem}.",
            hint="Check that it is running, and run the same command.",
        )
    return sent.response
