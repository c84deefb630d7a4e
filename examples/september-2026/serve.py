"""Start the Copilot empty, as the published run did: by the report's own script, in a new folder."""

import signal
import subprocess
import sys
import tempfile

COPILOT, REPORT = "../ai-equity-research-copilot", "../eval-harness-report"

# The Copilot gets the signal too. This process stays, to remove the folder once the Copilot has stopped.
signal.signal(signal.SIGTERM, lambda *_: None)
with tempfile.TemporaryDirectory() as folder:
    options = ["--copilot", COPILOT, "--state", f"{folder}/state", "--port", sys.argv[1]]
    sys.exit(subprocess.call([sys.executable, f"{REPORT}/benchmark/serve.py", *options]))
