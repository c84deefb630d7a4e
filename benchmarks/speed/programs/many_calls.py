"""many_calls.py COUNT: stores calls of nine other systems, and of an earlier round of the present one."""

import os
import sys

from fineval_repro.store import Store
from fineval_repro.store.calls import Attempt, Generations, call_address

store = Store.from_environment()
systems = [*(folder.name for folder in store.root.glob("calls/*")), *(os.urandom(32).hex() for _ in range(9))]
attempt = Attempt(
    request={"question": "What was revenue?"}, response={"answer": "So much. " * 30}, latency_us=1
)
for system in systems:
    generation = Generations(store, system).get_or_add("earlier", 0)
    generation.note("another project")
    for number in range(int(sys.argv[1]) // len(systems)):
        generation.calls.add(call_address(f"{number:032x}.1"), attempt, "a budget", settled=True)
