"""A wheel has no git history, so it carries the commit that it was built from."""

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CommitHook(BuildHookInterface):
    def initialize(self, version, build_data):
        self._scratch = TemporaryDirectory()
        if version == "editable" or not Path(self.root, ".git").exists():
            return
        commit, changes = (
            subprocess.run(
                ["git", *arguments], cwd=self.root, capture_output=True, text=True, check=False
            ).stdout
            for arguments in (["rev-parse", "HEAD"], ["status", "--porcelain", "fineval_repro"])
        )
        note = Path(self._scratch.name, "commit")
        note.write_text(f"{commit.strip()} {'dirty' if changes else 'clean'}")
        build_data["force_include"][str(note)] = "fineval_repro/bundled/commit"
