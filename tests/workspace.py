"""A small, real environment for kilter to check, and a way to run kilter and Python in it."""

import base64
import hashlib
import json
import os
import re
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
KILTER = Path(os.environ.get("KILTER", ROOT / "build" / "kilter")).resolve()
USER = "ada"


@dataclass
class Run:
    status: int
    stdout: str
    stderr: str

    @property
    def json(self) -> Any:
        return json.loads(self.stdout)

    @property
    def codes(self) -> list[tuple[str, str]]:
        """The severity and code of each finding in JSON output."""
        return [(finding["severity"], finding["code"]) for finding in self.json["findings"]]

    def assert_refused(self, cause: str) -> None:
        """kilter could not do its job, and said why in one line."""
        assert (self.status, self.stdout) == (2, "")
        assert re.fullmatch(r"kilter: .+\n", self.stderr)
        assert cause in self.stderr


class Workspace:
    """A user's home directory, with a project folder in it, and an empty virtual environment in that."""

    def __init__(self, folder: Path) -> None:
        self.home = folder.resolve() / USER
        self.project = self.home / "project"
        self.prefix = self.project / ".venv"
        self.python = self.prefix / "bin" / "python"
        self.site = self.prefix / "lib" / f"python3.{sys.version_info.minor}" / "site-packages"
        self.variables = {"HOME": str(self.home), "USER": USER, "PATH": os.defpath, "PYTHONDONTWRITEBYTECODE": "1"}
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", self.prefix], check=True)

    def write(self, name: str | Path, contents: str | bytes) -> Path:
        """Writes a file, by default in the project folder."""
        path = self.project / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return path

    def install(self, name: str, version: str, files: Mapping[str, str | bytes], requires: Sequence[str] = ()) -> None:
        """Does what an installer would with a wheel that holds `files`."""
        info = f"{name.replace('-', '_')}-{version}.dist-info"
        headers = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
        headers += [f"Requires-Dist: {requirement}" for requirement in requires]
        record = []
        for path, contents in {**files, f"{info}/METADATA": "\n".join(headers) + "\n"}.items():
            written = self.write(self.site / path, contents).read_bytes()
            digest = base64.urlsafe_b64encode(hashlib.sha256(written).digest()).rstrip(b"=").decode()
            record.append(f"{path},sha256={digest},{len(written)}\n")
        self.write(self.site / info / "RECORD", "".join(record) + f"{info}/RECORD,,\n")

    def run(self, *command: str | Path, **variables: str) -> Run:
        done = subprocess.run(
            command,
            cwd=self.project,
            env=self.variables | variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
        )
        return Run(done.returncode, done.stdout, done.stderr)

    def kilter(self, *arguments: str | Path, **variables: str) -> Run:
        return self.run(KILTER, *arguments, **variables)

    def check(self, *arguments: str | Path, **variables: str) -> Run:
        return self.kilter("check", *arguments, **variables)
