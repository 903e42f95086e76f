"""Finds the kilter executable that was installed with this package."""

from importlib.metadata import files
from pathlib import Path


def executable() -> Path:
    """The installer's record knows where the scripts went, whichever scheme it used."""
    for file in files("kilter") or []:
        if file.name == "kilter":
            path = Path(str(file.locate())).resolve()
            if path.is_file():
                return path
    raise FileNotFoundError("the kilter executable is missing; reinstall the package")
