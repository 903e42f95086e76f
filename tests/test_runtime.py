"""`kilter runtime`, with stand-ins for libtpu on an index that the test serves."""

import functools
import http.server
import os
import shutil
import subprocess
import sys
import threading
import zipfile
from pathlib import Path

import pytest
from native import OFFLINE, compile_library, corpus_environment
from workspace import KILTER

# It says where it was loaded from, and ends the process when a real framework starts to use it.
LIBTPU = r"""
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>
extern "C" void* GetPjrtApi() { _exit(42); }
__attribute__((constructor)) static void announce() {
  Dl_info info;
  dladdr((void*)announce, &info);
  dprintf(1, "%s\n", info.dli_fname);
}
"""
PACKAGE = """import os
__version__ = "{}"
def get_library_path(): return os.path.join(os.path.dirname(__file__), "libtpu.so")
os.environ.setdefault("TPU_LIBRARY_PATH", get_library_path())
"""
FRAMEWORK = "import os\ndef runtime(): return os.environ.get('TPU_LIBRARY_PATH')\n"
UV_FOLDER = Path(sys.executable).parent


class QuietHandler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="module")
def libtpu(tmp_path_factory):
    return compile_library(tmp_path_factory.mktemp("library") / "libtpu.so", LIBTPU)


@pytest.fixture(scope="module")
def index(tmp_path_factory, libtpu):
    folder = tmp_path_factory.mktemp("index")
    (folder / "libtpu").mkdir()
    for version in ("0.0.9", "0.0.21", "0.0.23", "0.0.24"):
        info = f"libtpu-{version}.dist-info"
        with zipfile.ZipFile(folder / f"libtpu/libtpu-{version}-py3-none-any.whl", "w") as wheel:
            wheel.writestr("libtpu/__init__.py", PACKAGE.format(version))
            if version != "0.0.9":
                wheel.writestr("libtpu/libtpu.so", libtpu)
            wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: libtpu\nVersion: {version}\n")
            wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
            wheel.writestr(f"{info}/RECORD", "".join(f"{name},,\n" for name in [*wheel.namelist(), f"{info}/RECORD"]))
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(QuietHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def served(workspace, index):
    workspace.variables |= {"UV_DEFAULT_INDEX": index, "UV_NO_CONFIG": "1", "PATH": f"{UV_FOLDER}:{os.defpath}"}
    return workspace


@pytest.fixture
def tpu(served):
    install(served, "jax", "0.7.2", "libtpu==0.0.23")
    install(served, "torch_xla", "2.9.0", "libtpu==0.0.21")
    return served


def install(workspace, name, version, pin):
    for old in workspace.site.glob(f"{name}-*.dist-info"):
        shutil.rmtree(old)
    workspace.install(name, version, {f"{name}/__init__.py": FRAMEWORK}, [f'{pin}; extra == "tpu"'])


def runtime(workspace, *arguments, **variables):
    run = workspace.kilter("runtime", "--json", *arguments, **variables)
    assert run.status == 0, run.stderr
    return {framework["name"]: framework for framework in run.json["frameworks"]}


def python(workspace, code, **variables):
    run = workspace.run(workspace.python, "-c", code, **variables)
    assert (run.status, run.stderr) == (0, "")
    return run.stdout.strip()


def opened_by(workspace, module, **variables):
    return python(workspace, f"import {module}; print({module}.runtime())", **variables)


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*") if not path.is_symlink()}


def test_runtime_help(workspace, snapshot):
    snapshot(workspace.kilter("runtime", "--help"))


def test_runtime_add(tpu, snapshot):
    snapshot(tpu.kilter("runtime", "add", "jax", "torch-xla"))


def test_each_framework_gets_the_runtime_that_it_pins(tpu):
    listed = runtime(tpu, "add")
    assert opened_by(tpu, "jax") == listed["jax"]["library"]
    assert opened_by(tpu, "torch_xla") == listed["torch-xla"]["library"]
    assert python(tpu, "import jax, libtpu; print(libtpu.__version__)") == "0.0.23"
    assert python(tpu, "import torch_xla, libtpu; print(libtpu.__version__)") == "0.0.21"
    assert python(tpu, "import os; print(os.environ.get('TPU_LIBRARY_PATH'))") == "None"


def test_a_child_gets_the_runtime_of_its_own_framework(tpu):
    listed = runtime(tpu, "add")
    start = "import jax, subprocess, sys; subprocess.run([sys.executable, '-c', 'import {0}; print({0}.runtime())'])"
    assert python(tpu, start.format("jax")) == listed["jax"]["library"]
    assert python(tpu, start.format("torch_xla")) == listed["torch-xla"]["library"]
    runtime(tpu, "remove", "torch-xla")
    assert python(tpu, start.format("torch_xla")) == "None"


def test_the_users_variable_wins(tpu):
    runtime(tpu, "add")
    assert opened_by(tpu, "jax", TPU_LIBRARY_PATH="/mine.so") == "/mine.so"
    code = "import os; os.environ['TPU_LIBRARY_PATH'] = '/mine.so'; import jax, torch_xla; print(jax.runtime())"
    assert python(tpu, code) == "/mine.so"
    assert tpu.check("--strict", "-c", code).status == 0


def test_the_libtpu_package_is_not_taken_for_the_user(tpu, libtpu):
    tpu.install("libtpu", "0.0.24", {"libtpu/__init__.py": PACKAGE.format("0.0.24"), "libtpu/libtpu.so": libtpu})
    listed = runtime(tpu, "add", "jax")
    assert python(tpu, "import libtpu, jax; print(jax.runtime())") == listed["jax"]["library"]


def test_asking_whether_a_framework_is_there_chooses_nothing(tpu):
    listed = runtime(tpu, "add")
    probe = "assert importlib.util.find_spec('torch_xla').origin"
    code = f"import importlib.util; {probe}; import jax; {probe}; print(jax.runtime())"
    assert python(tpu, code) == listed["jax"]["library"]
    assert tpu.check("--strict", "-c", code).status == 0


@pytest.mark.parametrize("code", ["import jax, torch_xla", "import torch_xla, jax"])
def test_both_in_one_process_need_a_shared_runtime(tpu, code):
    runtime(tpu, "add")
    assert "kilter runtime add --shared" in tpu.run(tpu.python, "-c", code).stderr
    run = tpu.check("--json", "-c", code)
    assert (run.codes, run.json["findings"][0]["packages"]) == ([("error", "tpu-runtime")], ["jax", "torch-xla"])

    advice = run.json["findings"][0]["advice"][0]["command"]
    assert tpu.run("sh", "-c", advice.replace("kilter", str(KILTER), 1)).status == 0
    assert "libtpu-0.0.21" in python(tpu, f"{code}; print(jax.runtime())")
    assert [path.name for path in (tpu.site / "_kilter_runtime/runtimes").iterdir()] == ["libtpu-0.0.21"]
    assert tpu.check("--strict", "-c", code).status == 0


def test_check_is_not_disturbed_by_the_hook(tpu):
    tpu.install("tries", "1.0", {"tries.py": "import torch_xla\ntry:\n  import jax\nexcept ImportError:\n  pass\n"})
    runtime(tpu, "add")
    python(tpu, "import tries")
    for question in ([], ["-c", "import jax"], ["-c", "import tries"], ["-c", "import torch_xla, libtpu"]):
        run = tpu.check("--json", *question)
        assert (run.json["verdict"], run.codes) == ("ok", [])
    assert tpu.check("--json", "-c", "from jax import absent").codes == [("error", "missing-name")]


def test_an_upgrade_makes_it_stale(tpu):
    runtime(tpu, "add")
    install(tpu, "jax", "0.7.3", "libtpu==0.0.23.*")
    assert tpu.check("--json").codes == []
    install(tpu, "jax", "0.8.0", "libtpu==0.0.24.*")
    assert tpu.check("--json").codes == [("warning", "tpu-runtime")]
    assert runtime(tpu, "add", "jax")["jax"]["release"] == "libtpu 0.0.24"
    assert tpu.check("--json").codes == []


def test_a_given_file_needs_no_uv_and_may_vanish(tpu, libtpu):
    library = tpu.write("my libs/é.so", libtpu)
    runtime(tpu, "add", "jax", "--library", "my libs/é.so", PATH="")
    assert opened_by(tpu, "jax") == str(library)
    library.unlink()
    assert tpu.check("--json").codes == [("warning", "tpu-runtime")]
    assert "is gone" in tpu.run(tpu.python, "-c", "import jax").stderr


def test_remove_restores_the_environment_exactly(tpu):
    before = contents(tpu.prefix)
    runtime(tpu, "add")
    assert before.items() < contents(tpu.prefix).items()
    runtime(tpu, "remove", "jax")
    assert opened_by(tpu, "jax") == "None"
    runtime(tpu, "remove", "torch_xla")
    assert contents(tpu.prefix) == before


@pytest.mark.parametrize(("pin", "cause"), [("libtpu==0.0.1", "cannot install"), ("libtpu==0.0.9", "has no libtpu/")])
@pytest.mark.parametrize("has_hook", [False, True])
def test_a_failure_changes_nothing(tpu, pin, cause, has_hook):
    if has_hook:
        runtime(tpu, "add", "torch-xla")
    install(tpu, "torch_xla", "3.0", pin)
    before = contents(tpu.prefix)
    run = tpu.kilter("runtime", "add")
    assert (run.status, run.stdout) == (2, "")
    assert cause in run.stderr.splitlines()[-1]
    assert contents(tpu.prefix) == before


def test_a_kill_loses_nothing(tpu):
    before = contents(tpu.prefix)
    library = runtime(tpu, "add", "jax")["jax"]["library"]
    tpu.write("bin/uv", f'#!/bin/sh\n{UV_FOLDER}/uv "$@"\nkill -KILL $PPID\n').chmod(0o755)
    assert tpu.run(shutil.copy(KILTER, tpu.project / "bin"), "runtime", "add").status == -9
    assert (opened_by(tpu, "jax"), opened_by(tpu, "torch_xla")) == (library, "None")
    assert runtime(tpu, "add")["torch-xla"]["release"] == "libtpu 0.0.21"
    runtime(tpu, "remove")
    assert contents(tpu.prefix) == before


def test_damaged_state_stops_no_import(tpu):
    runtime(tpu, "add")
    tpu.write(tpu.site / "_kilter_runtime/state.tsv", "format\t2\n")
    assert tpu.run(tpu.python, "-c", "import jax").status == 0
    assert tpu.check("--json").codes == [("warning", "tpu-runtime")]
    tpu.kilter("runtime", "add").assert_refused("newer kilter")
    assert runtime(tpu, "remove")["jax"]["rule"] == "none"


def test_the_start_file_names_the_same_function(tpu):
    runtime(tpu, "add")
    module, function = (tpu.site / "_kilter_runtime.start").read_text().strip().split(":")
    assert (tpu.site / "_kilter_runtime.pth").read_text() == f"import {module}; {module}.{function}()\n"


def test_a_start_reads_only_compiled_code(tpu):
    runtime(tpu, "add")
    lines = tpu.run(tpu.python, "-vc", "pass").stderr.splitlines()
    (read,) = [line for line in lines if line.startswith("# code object from") and "_kilter_runtime" in line]
    assert "__pycache__/__init__" in read


def test_uv_is_found_beside_kilter_or_reported(tpu):
    kilter = shutil.copy(KILTER, tpu.project)
    assert "uv is neither beside kilter nor on PATH" in tpu.run(kilter, "runtime", "add", PATH="/none").stderr
    (tpu.project / "uv").symlink_to(UV_FOLDER / "uv")
    assert tpu.run(kilter, "runtime", "add", PATH="/none").status == 0


def test_an_index_can_be_named(tpu, index):
    arguments = ["add", "jax", "--find-links", f"{index}/libtpu/"]
    assert runtime(tpu, *arguments, UV_DEFAULT_INDEX=f"{index}/empty")["jax"]["release"] == "libtpu 0.0.23"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "add, list or remove"),
        (["install"], "install"),
        (["add", "mxnet"], "mxnet"),
        (["add", "tensorflow"], "tensorflow-tpu is not installed"),
        (["add", "jax", "--library", "absent.so"], "absent.so"),
        (["add", "jax", "--library", ".venv/pyvenv.cfg"], "not a shared library"),
        (["list", "--shared"], "only with"),
    ],
)
def test_bad_input(tpu, arguments, cause):
    tpu.kilter("runtime", *arguments).assert_refused(cause)


def linked_copy(workspace, case):
    original, copy = corpus_environment(case), workspace.project / case
    can_link = original.stat().st_dev == workspace.project.stat().st_dev
    subprocess.run(["cp", "-al" if can_link else "-a", original, copy], check=True)
    return copy


@pytest.mark.slow
def test_real_jax_and_torch_xla_each_open_their_own(served):
    prefix = linked_copy(served, "torch-xla-jax-tpu")
    listed = runtime(served, "add", "--python", prefix)
    assert (listed["jax"]["release"], listed["torch-xla"]["release"]) == ("libtpu 0.0.23", "libtpu 0.0.21")
    run = functools.partial(served.run, *OFFLINE, prefix / "bin/python", "-c", PJRT_DEVICE="TPU")
    for name, code in {"jax": "import jax; jax.devices()", "torch-xla": "import torch_xla; torch_xla.device()"}.items():
        done = run(code)
        assert (done.status, done.stdout) == (42, listed[name]["library"] + "\n"), done.stderr
        checked = served.check("--python", prefix, "--json", "-c", code)
        assert (checked.json["verdict"], checked.codes) == ("ok", [])

    both = "import jax, torch_xla; jax.devices()"
    assert "--shared" in run(both).stderr
    assert served.check("--python", prefix, "--json", "-c", both).codes == [("error", "tpu-runtime")]
    listed = runtime(served, "add", "--shared", "--python", prefix)
    assert run(both).stdout == listed["torch-xla"]["library"] + "\n"


@pytest.mark.slow
def test_real_tensorflow_opens_its_own(served):
    prefix = linked_copy(served, "stack-tensorflow")
    for change in (["uninstall", "tensorflow"], ["install", "--no-deps", "--no-cache", "tensorflow-tpu==2.20.0"]):
        subprocess.run([UV_FOLDER / "uv", "pip", *change, "-q", "--python", prefix], check=True)
    listed = runtime(served, "add", "--python", prefix)["tensorflow-tpu"]
    assert listed["release"] == "libtpu 0.0.24"
    # The variable skips a lock that the whole machine shares. The import then aborts, for want of real functions.
    done = served.run(*OFFLINE, prefix / "bin/python", "-c", "import tensorflow", TPU_LOAD_LIBRARY="1")
    assert done.stdout == listed["library"] + "\n", done.stderr
