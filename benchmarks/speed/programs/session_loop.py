"""session_loop.py SUITE URL: asks each question, and prints the median seconds of a call."""

import csv
import sys
import time
from pathlib import Path
from statistics import median

import requests

seconds = []
with requests.Session() as session, Path(sys.argv[1]).open(newline="") as suite:
    session.trust_env = False  # Its search for proxies would slow each call, and so flatter us.
    for case in csv.DictReader(suite):
        request = {"question": case["question"], "company_ids": [case["company"]], "top_k": 8}
        started = time.perf_counter()
        response = session.post(sys.argv[2], json=request)
        seconds.append(time.perf_counter() - started)
        response.raise_for_status()
print(median(seconds))
