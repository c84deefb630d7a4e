"""many_runs.py COUNT: archives so many revisions of this project's target, in one process to save time."""

import json
import sys
from pathlib import Path

from fineval_repro.api.projects import run_stage
from fineval_repro.files import STAGES

path = Path("params.yaml")
params = json.loads(path.read_text())
for revision in range(int(sys.argv[1])):
    params["targets"][0]["revision"] = revision
    path.write_text(json.dumps(params))
    for stage in ("plan", "ingest", "run", "score", "export") if revision else STAGES:
        run_stage(stage)
