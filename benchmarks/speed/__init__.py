"""Speed and memory: against peers, and as the job grows. `python -m benchmarks.speed --help` says how."""
