"""Runs every kilter command that the manual shows, in a project of stand-ins and without a network."""

import json
import os
import re
import subprocess
import sys

import pytest
from binaries import library
from native import OFFLINE
from test_flags import add_tensorflow, add_torch
from test_machines import install_jax, install_torch
from workspace import KILTER, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# These need an index, a registry, an image or a wheel, and their own tests give them one. Here they must be understood.
NEEDS_MORE = re.compile(r"kilter (lock|install|fix|dockerfile|runtime add)\b|--(with|image|root)\b|macos-wheel")
NOT_UNDERSTOOD = re.compile(
    r"does not take '|kilter --help|^kilter: (--[\w-]+|[A-Z]+): |command not found", re.MULTILINE
)
offline = pytest.mark.skipif(subprocess.run([*OFFLINE, "true"]).returncode != 0, reason="needs a network namespace")


def commands_of(page):
    """Those in its shell blocks, and those after a prompt in the sessions that it shows."""
    blocks = re.findall(r"^```sh\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
    lines = "".join(blocks).replace("\\\n", "").splitlines() + re.findall(r"^\$ (.+)", page.read_text(), re.MULTILINE)
    return [line for line in lines if re.search(r"(^|\$\(|^\w+=\S+ )kilter ", line)]


@pytest.fixture
def project(workspace):
    install_torch(workspace)
    install_jax(workspace)
    add_torch(workspace, workspace.site)
    workspace.write(workspace.site / "torch/__init__.py", "")
    workspace.write(workspace.site / "jaxlib/include/xla/ffi/api/c_api.h", "")
    cells = [{"cell_type": "code", "source": "import torch"}]
    for name, contents in {
        "train.py": "import torch\n",
        "src/model.py": "import jax\n",
        "notebook.ipynb": json.dumps({"nbformat": 4, "cells": cells}),
        "requirements.txt": "torch\n",
        "op.cc": "",
        "my_op.so": library("my_op.so", images="sm_90"),
        "libtpu.so": library("libtpu.so"),
        "cuda/include/cuda_runtime_api.h": "#define CUDART_VERSION 12080\n",
        "cuda/lib64/libcudart.so": "",
    }.items():
        workspace.write(name, contents)
    for name in ("torchrun", "nvcc"):
        workspace.write(workspace.python.with_name(name), f"#!{workspace.python}\n").chmod(0o755)
    for folder in (
        ".local/share/bash-completion/completions",
        ".zfunc",
        ".config/fish/completions",
        ".local/share/man/man1",
    ):
        (workspace.home / folder).mkdir(parents=True)
    folders = [KILTER.parent, workspace.python.parent, os.path.dirname(sys.executable), os.defpath]
    workspace.variables |= {
        "PATH": ":".join(map(str, folders)),
        "CUDA_HOME": str(workspace.project / "cuda"),
        "UV_OFFLINE": "1",
    }
    return workspace


def assert_all_run(project, commands):
    for command in commands:
        run = project.run(*OFFLINE, "bash", "-o", "pipefail", "-c", command)
        if NEEDS_MORE.search(command):
            assert run.status in (0, 1, 2), command
            assert not NOT_UNDERSTOOD.search(run.stderr), (command, run.stderr)
        else:
            assert run.status in (0, 1), (command, run.stderr)
            assert not re.search("^kilter: (?!export )", run.stderr, re.MULTILINE), (command, run.stderr)


@offline
@pytest.mark.parametrize("page", [page for page in PAGES if commands_of(page)], ids=lambda page: page.name)
def test_the_commands_of_a_page(project, page):
    assert_all_run(project, commands_of(page))


@offline
def test_the_examples_in_the_help(project):
    # The man page has the examples of every command, each indented and apart from its comment.
    page = re.sub(
        ".\b", "", project.run("mandoc", "-Tascii", project.write("kilter.1", project.kilter("man").stdout)).stdout
    )
    examples = [re.split("  +", line)[0] for line in re.findall(r"^ {8,}(kilter .+)", page, re.MULTILINE)]
    assert "kilter why libcudnn.so.9" in examples
    add_tensorflow(project, project.site)
    project.kilter("info", "--save", "node.json")
    assert_all_run(project, examples)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!\w+:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
