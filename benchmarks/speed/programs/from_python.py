"""from_python.py ANSWERS: prints the seconds that each function of the API takes in this project."""

import json
import sys
import time

from fineval_repro import api

CALLS = {
    "load": lambda: api.load().figure().n,
    "load, rows": lambda: api.load().rows(),
    "compare": lambda: api.compare("latest", "latest"),
    "verify": lambda: api.verify(),
    "status": lambda: api.status(),
    "try_cases": lambda: api.try_cases(limit=5).rows(),
    "evaluate": lambda: api.evaluate(lambda question: "$410 million", "suite.csv").figure().n,
    "grade_files": lambda: api.grade_files("suite.csv", sys.argv[1]),
}
seconds = {}
for name, call in CALLS.items():
    started = time.perf_counter()
    if not call():
        sys.exit(f"{name} gave nothing.")
    seconds[f"api: {name}"] = time.perf_counter() - started
print(json.dumps(seconds))
