"""Compares whole outputs with the files in snapshots/. UPDATE_SNAPSHOTS=1 rewrites them: read the diff afterwards."""

import os
import re
import sys
from pathlib import Path

from workspace import Run, Workspace

# What differs between runs and machines. The counts depend on the standard library's release.
VARYING = {
    r"Followed \d+ modules? and \d+ librar(y|ies) in \d+ ms": "Followed <modules> and <libraries> in <time>",
    r"Python 3\.\d+(\.\d+)?": "Python <version>",
    r"python3\.\d+": "python<version>",
    r"on this machine \(.*\)": "on this machine (<machine>)",
    r"kilter \d+\.\d+\.\d+": "kilter <version>",
}


def normalise(text: str, workspace: Workspace) -> str:
    text = text.replace(str(workspace.home), "<home>").replace(f"{sys.base_prefix}/lib/python", "<base>/lib/python")
    for pattern, placeholder in VARYING.items():
        text = re.sub(pattern, placeholder, text)
    return text


def assert_snapshot(name: str, run: Run, workspace: Workspace) -> None:
    actual = normalise(f"status: {run.status}\n--- stdout\n{run.stdout}--- stderr\n{run.stderr}", workspace)
    path = Path(__file__).parent / "snapshots" / f"{name}.txt"
    if os.environ.get("UPDATE_SNAPSHOTS") == "1":
        path.write_text(actual)
    assert path.exists(), f"there is no {path.name}: record it with UPDATE_SNAPSHOTS=1"
    assert actual == path.read_text()
