"""What the import model makes of the files around the code: scripts, notebooks, rival copies and libraries."""

import json
import sysconfig
import zipfile

import pytest
from native import compile_library
from oracle import known_bug


def agreed(workspace, *question, **variables):
    """Checks a question, after running it to see that the status is the same."""
    python = workspace.run(workspace.python, *question, **variables)
    run = workspace.check("--json", *question, **variables)
    assert run.status == python.status, python.stderr + run.stdout + run.stderr
    return run


def blame(run):
    (error,) = [finding for finding in run.json["findings"] if finding["severity"] == "error"]
    return error["code"], set(error["packages"])


def places(run):
    return [(finding["severity"], finding["chain"][0]["line"]) for finding in run.json["findings"]]


def notebook(*cells):
    made = [{"cell_type": "code", "metadata": {}, "outputs": [], "source": cell.splitlines(True)} for cell in cells]
    return json.dumps({"cells": made, "metadata": {}, "nbformat": 4, "nbformat_minor": 5})


@pytest.fixture
def stack(workspace):
    workspace.install("hub", "2.0", {"hub/__init__.py": "def download(): pass\n", "hub/errors.py": ""})
    workspace.install("trainer", "1.0", {"trainer/__init__.py": "from hub import download\n"}, ["hub"])
    return workspace


@pytest.mark.parametrize("rival", ["hub.py", "hub/__init__.py"])
def test_the_working_directory_shadows_a_package(stack, rival):
    stack.write(rival, "")
    assert blame(agreed(stack, "-c", "import trainer")) == ("shadowed-package", {"hub", "trainer"})
    assert agreed(stack, "-c", "import trainer", PYTHONSAFEPATH="1").status == 0
    assert agreed(stack, stack.write("scripts/train.py", "import trainer\n")).status == 0


def test_a_folder_of_data_shadows_nothing(stack):
    stack.write("hub/weights.bin", "")
    assert agreed(stack, "-c", "import trainer").codes == []


def test_pythonpath_shadows_a_package(stack):
    folder = stack.write("old/hub.py", "").parent
    run = agreed(stack, "-c", "import trainer", PYTHONPATH=str(folder))
    assert blame(run)[0] == "shadowed-package"
    assert "PYTHONPATH" in run.json["findings"][0]["advice"][0]["command"]


def test_advice_keeps_the_rest_of_pythonpath(stack):
    stack.write("old/hub.py", "")
    stack.write("mine/helpers.py", "")
    run = agreed(stack, "-c", "import helpers, trainer", PYTHONPATH="old:mine")
    command = run.json["findings"][0]["advice"][0]["command"]
    script = command + '; "$0" -c "import helpers, trainer"'
    assert stack.run("sh", "-c", script, stack.python, PYTHONPATH="old:mine").status == 0


def test_a_file_shadows_the_standard_library(stack):
    stack.write("random.py", "")
    assert blame(agreed(stack, "-c", "import tempfile"))[0] == "shadowed-package"


def test_a_file_cannot_shadow_what_python_has_loaded(stack):
    for name in ("os", "sys", "time", "abc", "encodings"):
        stack.write(f"{name}.py", "import absent\n")
    assert agreed(stack, "-c", "import os, sys, time, abc, encodings").codes == []


def test_a_script_that_is_named_after_its_import(stack):
    stack.write("hub.py", "import hub\nhub.download()\n")
    assert blame(agreed(stack, "hub.py"))[0] == "shadowed-package"


def test_an_overwritten_file(stack):
    stack.install("hub-fork", "1.0", {"hub/__init__.py": ""})
    assert blame(agreed(stack, "-c", "import trainer")) == ("overwritten-files", {"hub", "hub-fork", "trainer"})


@pytest.mark.parametrize("contents", [None, b"", b"def downl", b"\0" * 21], ids=["gone", "empty", "cut", "zeros"])
def test_a_damaged_file(stack, contents):
    path = stack.site / "hub" / "__init__.py"
    path.unlink()
    if contents is not None:
        path.write_bytes(contents)
    assert blame(agreed(stack, "-c", "import trainer")) == ("damaged-file", {"hub", "trainer"})


def test_modules_without_source(stack):
    make = "import py_compile, zipfile; py_compile.compile('a.txt', 'a.pyc')\n"
    make += "zipfile.ZipFile('b.zip', 'w').write('a.txt', 'b.py')"
    stack.write("a.txt", "x = 1\n")
    assert stack.run(stack.python, "-c", make).status == 0
    assert agreed(stack, "-c", "from a import x").status == 0
    assert agreed(stack, "-c", "from b import x", PYTHONPATH="b.zip").status == 0
    assert agreed(stack, "-c", "import sys; sys.path.append('b.zip'); from b import x").status == 0


@pytest.mark.parametrize(
    ("module", "status"), [("app", 0), ("app.good", 0), ("app.bad", 1), ("app.gone", 1), ("absent", 1), ("hub", 1)]
)
def test_a_module_run_as_main(stack, module, status):
    stack.write("app/__init__.py", "")
    stack.write("app/__main__.py", "from . import bad\n")
    stack.write("app/good.py", "from .bad import x\nif __name__ != '__main__':\n    import absent\n")
    stack.write("app/bad.py", "x = 1\nif __name__ == '__main__':\n    import absent\n")
    assert agreed(stack, "-m", module).status == status


@pytest.mark.parametrize(
    ("script", "found"),
    [
        pytest.param("def main():\n    hub.gone()\nmain()", [("error", 4)], id="called"),
        pytest.param("def later():\n    hub.download()\n    hub.gone()", [("warning", 4)], id="uncalled"),
        pytest.param("class A:\n    def f(self):\n        hub.gone", [("warning", 4)], id="method"),
        pytest.param("async def later():\n    hub.gone", [("warning", 3)], id="coroutine"),
        pytest.param("def later():\n    import absent", [("warning", 3)], id="import"),
        pytest.param("if sys.argv[1:]:\n    hub.gone", [("warning", 3)], id="unknown-condition"),
        pytest.param("def later(hub):\n    hub.gone", [], id="parameter"),
        pytest.param("def later():\n    if hasattr(hub, 'gone'):\n        hub.gone", [], id="tested"),
        pytest.param(
            "def later():\n    try:\n        hub.gone\n    except AttributeError:\n        pass", [], id="caught"
        ),
        pytest.param("def patch():\n    hub.gone = 1\ndef later():\n    hub.gone", [], id="patched"),
        pytest.param("def later():\n    import hub.errors\n    hub.errors", [], id="submodule"),
        pytest.param("sys.exit(0)\nimport absent", [], id="exit"),
        pytest.param("if not sys.argv[1:]:\n    sys.exit()\nhub.download()", [], id="possible-exit"),
        pytest.param("import os\nif not os.getenv('TRAIN'):\n    sys.exit(0)", [], id="exit-on-a-variable"),
        pytest.param("def main(): pass\nif __name__ == '__main__':\n    sys.exit(main())", [], id="exit-with-main"),
        pytest.param("import os\nos.system('touch made.py')\nimport made\nos.remove('made.py')", [], id="subprocess"),
        pytest.param("raise SystemExit(0)", [], id="raised-exit"),
        pytest.param("exit()\nimport absent", [], id="builtin-exit"),
        pytest.param("import os\nos.execv('/bin/true', ['true'])\nimport absent", [], id="exec"),
        pytest.param(
            "from . import sibling", [("error", 2)], id="relative-import", marks=known_bug("it is left undecided")
        ),
    ],
)
def test_a_script(stack, script, found):
    assert places(agreed(stack, stack.write("train.py", f"import hub, sys\n{script}\n"))) == found


SCRIPT = "import hub\nif hub:\n    label = 'é'\n    hub.gone\n"


@pytest.mark.parametrize(
    "contents",
    [
        pytest.param(SCRIPT.replace("\n", "\r\n").encode(), id="crlf"),
        pytest.param(SCRIPT.replace("\n", "\r").encode(), id="cr"),
        pytest.param(SCRIPT.encode("utf-8-sig"), id="bom"),
        pytest.param(SCRIPT.replace("    ", "\t").rstrip().encode(), id="tabs"),
        pytest.param(("# coding: latin-1\n" + SCRIPT).encode("latin-1"), id="latin-1"),
    ],
)
def test_files_as_people_save_them(stack, contents):
    stack.write("mes données/modèle.py", contents)
    stack.write("mes données/l'essai 1.py", "import modèle\n")
    for name in ("modèle.py", "l'essai 1.py"):
        run = agreed(stack, f"mes données/{name}")
        assert blame(run) == ("missing-name", {"hub"})
        last = run.json["findings"][0]["chain"][-1]
        assert (last["line"], last["text"]) == (len(contents.splitlines()), "hub.gone")


def test_a_notebook(stack):
    cells = ["%matplotlib inline\n!ls\nimport hub", "%%bash\nimport absent", "files = !ls\nhub.download?\ndisplay(1)"]
    assert stack.check(stack.write("good.ipynb", notebook(*cells)), "--json").codes == []
    run = stack.check(stack.write("bad.ipynb", notebook(*cells, "%%time\nhub.gone")), "--json")
    step = run.json["findings"][0]["chain"][0]
    assert blame(run) == ("missing-name", {"hub"})
    assert (step["file"].rpartition("/")[2], step["line"]) == ("bad.ipynb:cell 4", 2)


@pytest.mark.parametrize("first", ["%cd tools", "%env FAST=1", "%pip install helpers"])
def test_a_magic_that_changes_what_imports(stack, first):
    stack.write("tools/helpers.py", "")
    cell = "import os\nif not os.getenv('FAST'):\n    import helpers"
    assert stack.check(stack.write("run.ipynb", notebook(first, cell))).status == 0


def test_a_notebook_with_its_extension_in_capitals(stack):
    assert stack.check(stack.write("RUN.IPYNB", notebook("import absent"))).status == 1


def test_a_folder(stack):
    stack.write("src/app/__init__.py", "")
    stack.write("src/app/good.py", "from . import other\nimport app.other\n")
    stack.write("src/app/other.py", "import trainer\n")
    stack.write("src/app/bad.py", "from hub import gone\n")
    stack.write("src/.hidden/skipped.py", "import absent\n")
    run = stack.check("src", "--json")
    assert [answer["question"] for answer in run.json["answers"] if answer["verdict"] != "ok"] == ["src/app/bad.py"]
    assert blame(run) == ("missing-name", {"hub"})


@pytest.mark.parametrize(
    ("path", "code"),
    [
        pytest.param("app/__main__.py", "from . import core", id="main"),
        pytest.param("app/__main__.py", "import app.core", id="main-by-name"),
        pytest.param("app/plugins/one.py", "from app import core", id="no-init"),
    ],
)
def test_a_folder_holds_modules_that_are_no_scripts(stack, path, code):
    for name, contents in {"app/__init__.py": "", "app/core.py": "", path: code}.items():
        stack.write(name, contents)
    assert stack.run(stack.python, "-m", path.removesuffix(".py").replace("/", ".")).status == 0
    assert stack.check("app", "--json").codes == []


def test_one_bad_file_does_not_stop_a_folder(stack):
    stack.write("src/legacy.py", "print 'hello'\n")
    stack.write("src/train.py", "import absent\n")
    run = stack.check("src", "--json")
    assert run.status == 1
    assert ("error", "missing-module") in run.codes


@pytest.fixture
def libraries(workspace, tmp_path):
    """libops.so needs libcore.so, and cannot find it unaided. libloose.so uses it without saying so."""
    core = tmp_path / "libcore.so"
    user = "int answer(); int twice() { return 2 * answer(); }"
    workspace.install("core", "1.0", {"core/libcore.so": compile_library(core, "int answer() { return 21; }")})
    files = {
        "ops/__init__.py": "",
        "ops/libops.so": compile_library(tmp_path / "libops.so", user, core),
        "ops/libloose.so": compile_library(tmp_path / "libloose.so", user),
    }
    workspace.install("ops", "1.0", files)
    return workspace


def loading(workspace, code):
    start = f"from ctypes import *\nimport os\ncore, ops = '{workspace.site}/core/', '{workspace.site}/ops/'\n"
    return agreed(workspace, workspace.write("load.py", start + code))


def test_preloads(libraries):
    expected = {
        "CDLL(core + 'libcore.so'); CDLL(ops + 'libops.so')": [],
        "CDLL(core + 'libcore.so', RTLD_GLOBAL); cdll.LoadLibrary(ops + 'libloose.so')": [],
        "CDLL(core + 'libcore.so'); CDLL(core + 'libcore.so', RTLD_GLOBAL); CDLL(ops + 'libloose.so')": [],
        "import time\nif time.time(): CDLL(core + 'libcore.so')\nCDLL(ops + 'libops.so')": [],
        "CDLL(core + 'libcore.so'.swapcase().swapcase()); CDLL(ops + 'libops.so')": [],
        "try: CDLL('libabsent.so.1')\nexcept OSError: pass": [],
        "CDLL(ops + 'libops.so')": [("error", "missing-library")],
        "os.environ['LD_LIBRARY_PATH'] = core; CDLL(ops + 'libops.so')": [("error", "missing-library")],
        "CDLL(core + 'libcore.so'); CDLL(ops + 'libloose.so')": [("error", "undefined-symbol")],
        "try: CDLL(ops + 'libops.so')\nexcept OSError: pass": [("warning", "missing-library")],
        "try: CDLL(ops + 'libops.so')\nexcept ImportError: pass": [("error", "missing-library")],
    }
    assert {code: loading(libraries, code).codes for code in expected} == expected


def test_a_load_that_is_retried_after_a_preload(libraries):
    code = "try: CDLL(ops + 'libops.so')\nexcept OSError: CDLL(core + 'libcore.so'); CDLL(ops + 'libops.so')"
    assert loading(libraries, code).codes == []


def stub(path, *strings, calls="PyImport_ImportModule"):
    """An extension module that only imports the first of its strings, as those of mypyc and cffi do at their start."""
    source = f"""
    #include <Python.h>
    const char* strings[] = {{{json.dumps(strings)[1:-1]}}};
    void* called = (void*){calls};
    static PyModuleDef definition{{PyModuleDef_HEAD_INIT, "stub"}};
    PyMODINIT_FUNC PyInit_{path.stem}() {{
      return PyImport_ImportModule(strings[0]) ? PyModule_Create(&definition) : 0;
    }}
    """
    return compile_library(path, source, f"-I{sysconfig.get_path('include')}")


def test_a_module_of_mypyc_needs_its_library_and_what_its_source_imports(stack, tmp_path):
    compiled = stub(tmp_path / "fast.so", "0a__mypyc", "0a__mypyc.init_fast")
    stack.install("fast", "1.0", {"fast.so": compiled, "fast.py": "import hub.errors\nimport absent"})
    assert blame(agreed(stack, "-c", "import fast")) == ("missing-module", {"fast"})
    stack.write(stack.site / "0a__mypyc.py", "")
    assert agreed(stack, "-c", "import fast").codes == []
    (answer,) = stack.check("--json", "--list-files", "-c", "import fast").json["answers"]
    assert str(stack.site / "hub" / "errors.py") in answer["module_files"]


def test_a_module_of_cffi_needs_the_backend(stack, tmp_path):
    compiled = stub(
        tmp_path / "bound.so", "_cffi_backend", "_init_cffi_1_0_external_module", calls="PyLong_FromVoidPtr"
    )
    stack.install("bound", "1.0", {"bound.so": compiled})
    run = agreed(stack, "-c", "import bound")
    assert blame(run) == ("missing-module", {"bound"})
    assert "install cffi" in run.stdout


def test_zip_files_on_the_path(stack):
    with zipfile.ZipFile(stack.project / "bundle.zip", "w") as bundle:
        bundle.writestr("hub.py", "newer = 1")
        bundle.writestr("lib/inner/__init__.py", "")
    assert agreed(stack, "-c", "from hub import newer", PYTHONPATH="bundle.zip").codes == []
    assert agreed(stack, "-c", "import inner", PYTHONPATH="bundle.zip/lib").codes == []
    assert agreed(stack, "-c", "from hub import newer", PYTHONPATH="bundle.zip/lib").status == 1


def test_optimised_python_skips_assertions(stack):
    stack.install("fussy", "1.0", {"fussy.py": "import sys\nassert sys.version_info < (3, 5)"})
    assert agreed(stack, "-c", "import fussy", PYTHONOPTIMIZE="0").status == 1
    assert agreed(stack, "-c", "import fussy", PYTHONOPTIMIZE="1").status == 0
    assert stack.kilter("run", "--", stack.python, "-Oc", "import fussy").status == 0


def test_a_function_that_has_gained_a_required_argument(stack):
    stack.install("frames", "3.0", {"frames.py": "def deprecate(kind, old, new, *, when=None): return lambda f: f"})
    stack.install("models", "1.0", {"models.py": "import frames\n@frames.deprecate('a', 'b')\ndef plot(): pass"})
    assert blame(agreed(stack, "-c", "import models")) == ("import-raises", {"models", "frames"})
    assert agreed(stack, "-c", "import frames; frames.deprecate('a', 'b', new='c')").codes == []
    assert agreed(stack, "-c", "from frames import deprecate as d; d.__defaults__ = (1,); d('a', 'b')").codes == []


def test_constants_that_are_copied_from_an_enumeration(stack):
    code = """
import enum, sys
class Resampling(enum.IntEnum):
    NEAREST = 0
    CLOSEST = 0
    LANCZOS = 1
    def describe(self): pass
for item in Resampling:
    setattr(sys.modules[__name__], item.name, item.value)
"""
    stack.install("image", "10.0", {"image.py": code})
    assert agreed(stack, "-c", "from image import NEAREST, LANCZOS").codes == []
    for name in ("ANTIALIAS", "CLOSEST"):
        assert blame(agreed(stack, "-c", f"from image import {name}")) == ("missing-name", {"image"})
