"""Writes the inputs that each fuzzer starts from, and its dictionary, under the folder that is named."""

import builtins
import io
import json
import keyword
import re
import struct
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Sequence
from pathlib import Path

from oracle import TABLES

ROOT = Path(__file__).parent.parent

LIBRARY = """
#include <string>
extern "C" { int missing(); extern int weak __attribute__((weak)); }
std::string shown(const std::string& text) { return text + char(missing() + weak); }
struct { const char* name; void* start; } PyImport_Inittab_table[] = {{"sys", 0}, {0, 0}}, *PyImport_Inittab;
extern const unsigned long Py_Version = 0x030c01f0;
"""
METADATA = [
    "Metadata-Version: 2.1\r\nName: Seed_a\r\nVersion: 1!2.0rc1.post2.dev3+cu121\r\nProvides-Extra: gpu\r\n"
    "Requires-Dist: b[c] (>=1,\r\n <2) ; extra == 'gpu'\r\n\r\nText",
    "a>=1\n\n[gpu:sys_platform == 'linux']\nb\n",
    "[console_scripts]\nseed = seed.cli:Main.run [gpu]\n",
    'seed/a.py,sha256=47DEQpj8HBSa-_TImW-5JCeuQeRkm5NMpJWZG3hSuFU,0\r\n"seed/a,""b.py",,\n',
    "seed-1.0-1-cp312.cp39-abi3-manylinux_2_17_x86_64.manylinux2014_x86_64.whl",
]
REQUIREMENTS = (
    "# comment\n--index-url http://localhost/simple\n-f wheels\n-e ./a#egg=a\nb[c,d]~=1.2,!=1.3.*,===x \\\n"
    "  --hash=sha256:00ff\ne @ file:///e.whl ; (python_version < '3.9' or 'a' not in os_name) and extra == \"x\"\n"
)


def programs() -> list[str]:
    tables = "".join((TABLES / f"{name}.txt").read_text() for name in ("working", "failing", "neighbours"))
    lines = [line.replace("; ", "\n") for line in (TABLES / "values.txt").read_text().splitlines()]
    cases = [*re.split(r"(?m)^== .*\n", tables), *lines]
    return [case.replace("PKG", "seed").replace("expect ", "assert ") for case in cases if len(case) < 2000]


def python_words() -> list[str]:
    """The names that the interpreter and its models know, which a fuzzer would seldom spell by chance."""
    sources = "".join(path.read_text() for path in (ROOT / "src" / "imports").rglob("*.cpp"))
    models = "".join(path.read_text() for path in (ROOT / "data" / "models").glob("*.py"))
    known = re.findall(r'"(\w+)"_(?:hash|name)', sources) + re.findall(r"(?:def|class) (\w+)", models)
    return sorted({*known, *keyword.kwlist, *keyword.softkwlist, *dir(builtins)})


def notebook(code: str) -> str:
    cell = {"cell_type": "code", "source": ["%pip install a\n", "x = !ls \\\n a\n", code]}
    return json.dumps({"nbformat": 4, "metadata": {}, "cells": [cell, {**cell, "source": "%%time\n" + code}]})


def library(folder: Path, *flags: str) -> bytes:
    (folder / "versions.map").write_text("V1 { global: *; };")
    linking = "-Wl,-soname,libseed.so.1,--version-script=versions.map,-z,noseparate-code,-z,norelro,-rpath,$ORIGIN"
    command = ["g++", "-xc++", "-", "-Os", "-s", "-shared", "-fPIC", "-o", "libseed.so.1", linking, *flags]
    subprocess.run(command, input=LIBRARY, text=True, cwd=folder, check=True)
    return (folder / "libseed.so.1").read_bytes()


def loader_cache(root: Path, layout: str) -> bytes:
    for folder in ("lib", "lib/glibc-hwcaps/x86-64-v3"):
        (root / folder).mkdir(parents=True, exist_ok=True)
        library(root / folder)
    subprocess.run(["/sbin/ldconfig", "-r", root, "-C", "/cache", "-f", "/none", "-c", layout, "/lib"], check=True)
    return (root / "cache").read_bytes()


def fatbin(kinds: list[int]) -> bytes:
    entries = b"".join(struct.pack("<HHIQ8xHHI48x", kind, 0x101, 72, 8, 4, 8, 90) for kind in kinds)
    return struct.pack("<QQ", 0x00100001BA55ED50, len(entries)) + entries


def archive(compression: int, wide_above: int) -> bytes:
    vars(zipfile)["ZIP64_LIMIT"] = wide_above
    with zipfile.ZipFile(written := io.BytesIO(), "w", compression) as members:
        members.writestr("a/b.py", "import c\n" * 9)
        members.writestr("d.so", "1")
    return written.getvalue()


def seeds(scratch: Path) -> dict[str, Sequence[str | bytes]]:
    linkings = ["--hash-style=gnu", "--hash-style=sysv,--disable-new-dtags,-z,now,-z,x86-64-v2,-f,libother.so.2"]
    return {
        "source": [*programs(), notebook("import a"), "# coding: latin-1\r\nx = f'{a!r:{b}}' t'\\N{BULLET}'\r\n"],
        "interpreter": programs(),
        "library": [library(scratch, f"-Wl,{flags}") for flags in linkings],
        "fatbin": [fatbin([1]), fatbin([2, 1]) + bytes(8) + fatbin([2]) * 5],
        "ld_cache": [loader_cache(scratch, layout) for layout in ("new", "compat")],
        "zip": [archive(method, limit) for method in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for limit in (0, 999)],
        "metadata": METADATA,
        "requirements": [REQUIREMENTS, REQUIREMENTS.encode("utf-16"), "-r other.txt\n"],
    }


if __name__ == "__main__":
    output = Path(sys.argv[1])
    with tempfile.TemporaryDirectory() as scratch:
        for target, inputs in seeds(Path(scratch)).items():
            (output / target).mkdir(parents=True, exist_ok=True)
            for number, seed in enumerate(inputs):
                (output / target / f"seed-{number}").write_bytes(seed if isinstance(seed, bytes) else seed.encode())
            words = python_words() if target in ("source", "interpreter") else ["seed"]
            (output / f"{target}.dict").write_text("".join(f'"{word}"\n' for word in words))
