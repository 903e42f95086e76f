"""What researchers' own scripts, folders and notebooks do before they import, none of which is an error."""

import json

import pytest

GIVEN = "import argparse, json, os, sys\ngiven = vars(argparse.Namespace(backend='json'))\n"
OVERRIDES = {
    "update": "c = {'backend': 'absent'}; c.update(given); chosen = c['backend']",
    "keywords": "c = {'backend': 'absent'}; c.update(**given); chosen = c['backend']",
    "display": "chosen = {'backend': 'absent', **given}['backend']",
    "union": "c = {'backend': 'absent'}; c |= given; chosen = c['backend']",
    "loop": "c = {'backend': 'absent'}\nfor key in given: c[key] = given[key]\nchosen = c['backend']",
    "globals": "backend = 'absent'; globals().update(given); chosen = backend",
    "variables": "os.environ['backend'] = 'absent'; os.environ.update(given); chosen = os.getenv('backend')",
    "class": "class C: backend = 'absent'\nfor key in given: setattr(C, key, given[key])\nchosen = C.backend",
    "module": "import settings\nfor key in given: setattr(settings, key, given[key])\nchosen = settings.backend",
    "namespace": "class C: pass\nc = C(); c.backend = 'absent'\np = argparse.ArgumentParser()\n"
    "p.add_argument('backend'); p.parse_args(['json'], namespace=c); chosen = c.backend",
}
PREPARATIONS = {
    "chdir": "from os import chdir; chdir('third')",
    "command": "from subprocess import check_call; check_call(['cp', 'third/late.py', '.'])",
    "copy": "import shutil; shutil.copy('third/late.py', '.')",
    "walk": "import os, sys; [sys.path.append(root) for root, _, _ in os.walk('third')]",
    "dispatch": "import os, sys\ndef setup(): sys.path.append('third')\n{'Linux': setup}[os.uname()[0]]()",
}


def assert_starts(workspace, code):
    assert workspace.check("--json", "-c", code).json["verdict"] != "error"
    run = workspace.run(workspace.python, "-c", code)
    assert run.status == 0, run.stderr


@pytest.mark.parametrize("name", OVERRIDES)
def test_a_default_that_is_overridden(workspace, name):
    workspace.write("settings.py", "backend = 'absent'")
    assert_starts(workspace, f"{GIVEN}{OVERRIDES[name]}\nif chosen == 'absent': import absent")


def test_a_default_that_stands_is_followed(workspace):
    assert workspace.check("-c", f"{GIVEN}c = {{**given, 'backend': 'absent'}}; __import__(c['backend'])").status == 1


@pytest.mark.parametrize("name", PREPARATIONS)
def test_a_module_that_the_script_brings_within_reach(workspace, name):
    workspace.write("third/late.py", "")
    assert_starts(workspace, f"{PREPARATIONS[name]}\nimport late")


def test_a_placeholder_until_the_package_is_set_up(workspace):
    code = """
def placeholder(name):
    def refuse(): raise RuntimeError("call init() before " + name)
    return refuse
log = placeholder("log")
def init():
    import threading
    thread = threading.Timer(0, eval("__import__('tracker.later').later.start")); thread.start(); thread.join()
"""
    later = "import tracker\ndef start(): tracker.log = print"
    workspace.install("tracker", "1.0", {"tracker/__init__.py": code, "tracker/later.py": later})
    assert_starts(workspace, "import tracker; tracker.init(); tracker.log()")


def test_what_compiled_code_adds_to_torch(workspace):
    workspace.install("torch", "2.9", {"torch/__init__.py": "from . import cuda", "torch/cuda/__init__.py": ""})
    assert workspace.check("-c", "import torch; torch.cuda.FloatTensor").status == 0
    assert workspace.check("-c", "import torch; torch.cuda.absent").status == 1


@pytest.mark.parametrize(
    "code",
    [
        "def f(x):\n try: return x.dumps\n except AttributeError: return json.absent",
        "def test(self):\n with self.assertRaises(AttributeError): json.absent",
    ],
)
def test_a_failure_that_is_meant_gets_no_warning(workspace, code):
    assert workspace.check("--json", "-c", f"import json\n{code}").codes == []
    assert workspace.check("--json", "-c", "import json\ndef f(x): json.absent").codes == [("warning", "missing-name")]


def test_files_in_a_folder_import_from_its_root(workspace):
    files = {"util.py": "", "models/net.py": "import util", "src/own/__init__.py": "", "tests/test_a.py": "import own"}
    for name, code in files.items():
        workspace.write(name, code)
    assert workspace.check("--json", ".").codes == []
    assert workspace.check("models/net.py").status == 1


@pytest.mark.parametrize(
    ("cell", "verdict"),
    [
        ("cd third", "undecided"),
        ("get_ipython().run_line_magic('cd', 'third')", "undecided"),
        ("import sys\n%time sys.path.append('third')", "ok"),
        (">>> import sys\n>>> if True:\n...     sys.path.append('third')", "ok"),
        ("import sys\ntry: get_ipython\nexcept NameError: import absent\nsys.path.append('third')", "ok"),
        ("%time import json", "error"),
    ],
)
def test_what_ipython_understands(workspace, cell, verdict):
    workspace.write("third/late.py", "")
    cells = [{"cell_type": "code", "source": source} for source in (cell, "import late")]
    workspace.write("a.ipynb", json.dumps({"nbformat": 4, "cells": cells}))
    assert workspace.check("--json", "a.ipynb").json["verdict"] == verdict
