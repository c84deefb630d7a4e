"""The september-2026 example, as far as the real data at hand goes."""

import json
import shutil
import sys
from pathlib import Path

import yaml
from urllib3 import encode_multipart_formdata

from fineval_repro.files import bundled
from fineval_repro.format.documents import DOCUMENTS
from fineval_repro.format.settings import parse_settings
from fineval_repro.web import Client
from tests.support.projects import command, read_rows
from tests.targets.copilot import Copilot
from tests.targets.driving import answers, captures, errors

EXAMPLE = bundled("examples/september-2026/params.yaml")


def recorded(real_data):
    return {path.stem: json.loads(path.read_text()) for path in sorted(real_data.glob("copilot-wire/[0-9]*"))}


def test_the_example_pins_what_the_published_run_recorded(real_data):
    settings = parse_settings(EXAMPLE.read_bytes())
    config = json.loads((real_data / "september-run/archive-partial/config.json").read_text())
    assert (settings.suite.sha256, settings.sources.sha256) == (
        config["suite_sha256"],
        config["evidence_manifest_sha256"],
    )
    assert all(config["harness"]["head"] in location.url for location in (settings.suite, settings.sources))


def test_the_example_starts_the_copilot_by_the_reports_script_in_a_new_folder(project, tmp_path):
    script = tmp_path / "eval-harness-report/benchmark/serve.py"
    script.parent.mkdir(parents=True)
    script.write_text(
        f"import os, sys\nsys.path.insert(0, {str(Path(__file__).parents[2])!r})\n"
        "from tests.targets.copilot import Copilot, Server\n"
        "given = dict(zip(sys.argv[1::2], sys.argv[2::2]))\n"
        "os.mkdir(given['--state']); open('state-was', 'w').write(given['--state'])\n"
        "Server(Copilot(), int(given['--port'])).serve_forever()"
    )
    shutil.copy(EXAMPLE.with_name("serve.py"), project.root)
    target = yaml.safe_load(EXAMPLE.read_text())["targets"][0]
    project.set_params(targets=[target | {"start": [sys.executable, *target["start"][1:]], "checkout": None}])
    assert errors(project.run_until("run")) == [None] * 4
    assert not Path((project.root / "state-was").read_text()).exists()


def test_our_copilot_server_replies_as_the_real_one_did(real_data, server):
    server.respond = copilot = Copilot()
    exchanges = recorded(real_data)
    del exchanges["16-chunks"]  # Nothing of ours asks for it.
    real_id = exchanges["02-create-company"]["response"]["body"]["id"]
    with Client() as client:
        for name, exchange in exchanges.items():
            request, real = exchange["request"], exchange["response"]
            body, content_type = json.dumps(request.get("json")).encode(), "application/json"
            if file := request.get("multipart_file"):
                content = (b"%PDF" if "corrupt" in name else b"").ljust(file["bytes"], b"x")
                upload = (file["filename"], content, file["content_type"])
                body, content_type = encode_multipart_formdata(request["multipart_fields"] | {"file": upload})
            reply = client.send(
                request["method"], server.url + request["path"], timeout=30, body=body,
                headers={"Content-Type": content_type},
            )  # fmt: skip
            assert reply.status == real["status"], name
            if reply.ok:
                ours = json.loads(reply.body)
                assert ours.keys() <= real["body"].keys(), name
                for fact in ("status", "documents", "companies"):
                    assert ours.get(fact) == real["body"].get(fact), name
            for company in copilot.state["companies"]:
                company["id"] = real_id


def test_the_example_reads_the_real_copilots_replies(real_data, project, server):
    replies = [
        exchange["response"]["body"] for name, exchange in recorded(real_data).items() if "-chat-0" in name
    ]
    server.respond = lambda _: replies[len(server.requests) - 1]
    target = yaml.safe_load(EXAMPLE.read_text())["targets"][0]
    target["response"]["page"] = "label"
    project.set_params(targets=[target | {"url": server.url, "start": [], "checkout": None, "ingest": None}])
    project.run_until("run")
    assert [answer.text for answer in answers(project)] == [reply["answer"] for reply in replies[:4]]
    first = answers(project)[0].citations[0]
    assert (first.page, first.last_page, captures(project)[0].usage.input_tokens) == (36, 37, 6254)
    assert errors(project) == [None] * 4


def test_the_four_filings_and_the_cases_they_cover_reach_a_verified_archive(
    real_data, project, server, monkeypatch
):
    server.respond = Copilot()
    monkeypatch.setenv("FINEVAL_MIRROR", str(real_data / "september-run/filings"))
    for name in ("pins.yaml", "suite-v1.yaml"):
        shutil.copy(real_data / "september-run" / name, project.root)
    params = yaml.safe_load(EXAMPLE.read_text())
    params["targets"][0] |= {"url": f"{server.url}/research/chat", "start": [], "checkout": None}
    project.set_params(
        **params | {"sources": "pins.yaml", "suite": {"path": "suite-v1.yaml", "only_covered": True}}
    )
    project.run_until()
    assert len(read_rows(project.archive / DOCUMENTS.path)) == len(server.respond.titles) == 4
    assert errors(project) == [None] * 2 * 19
    for published in ("queries/private/questions.jsonl", "run/private/answer_hashes.jsonl"):
        assert (project.archive / published).is_file()
    assert json.loads(command("verify", project.archive, "--json").stdout)["level"] == "full"
