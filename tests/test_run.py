import os
import shlex
import signal

import pytest
from native import compile_library
from workspace import KILTER


def script(workspace, path, first_lines, code):
    workspace.write(path, f"{first_lines}\n{code}\n").chmod(0o755)


def test_run_help(workspace, snapshot):
    snapshot(workspace.kilter("run", "--help"))


def test_it_becomes_the_command(workspace):
    workspace.write("train.py", "import os, sys\nprint(os.getppid(), sys.prefix, sys.argv[1:])\nsys.exit(7)\n")
    arguments = ["[a,b]", "--", "--help", "", "a b"]
    run = workspace.kilter("run", "--", "python", "train.py", *arguments)
    assert (run.status, run.stdout, run.stderr) == (7, f"{os.getpid()} {workspace.prefix} {arguments}\n", "")


@pytest.mark.parametrize(
    "command",
    [
        "python train.py",
        "python -u -W ignore -Xutf8 -- train.py",
        "python -uc 'import trainer'",
        "python -m train",
        "python -Bmtrain",
        "python .",
        ".venv/bin/python3 train.py",
    ],
)
def test_an_error_stops_it(broken, command):
    broken.write("__main__.py", "import trainer")
    run = broken.kilter("run", "--", *shlex.split(command))
    assert (run.status, run.stdout) == (1, "")
    assert "error[missing-name]" in run.stderr
    assert "Traceback" not in run.stderr


@pytest.mark.parametrize(
    "first_lines",
    [
        "#!{}",
        "#!/usr/bin/env python",
        "#!/bin/sh\n'''exec' \"{}\" \"$0\" \"$@\"\n' '''",
        "#!/bin/sh\n'''exec' \"$(dirname -- \"$(realpath -- \"$0\")\")\"/'python' \"$0\" \"$@\"\n' '''",
    ],
)
def test_a_console_script_is_checked(broken, first_lines):
    for module, status in (("trainer", 1), ("hub", 5)):
        script(broken, ".venv/bin/tool", first_lines.format(broken.python), f"import {module}\nraise SystemExit(5)")
        run = broken.kilter("run", "--", "tool")
        assert (run.status, "error[missing-name]" in run.stderr) == (status, status == 1)


def test_the_script_behind_a_launcher_is_checked(broken):
    script(broken, ".venv/bin/torchrun", f"#!{broken.python}", "print('launched')")
    assert broken.kilter("run", "--", "torchrun", "--nproc-per-node", "8", "train.py", "--lr=1").status == 1
    assert broken.kilter("run", "--", "torchrun", "-m", "lint", "train.py").stdout == "launched\n"
    script(broken, ".venv/bin/lint", f"#!{broken.python}", "print('linted')")
    assert broken.kilter("run", "--", "lint", "train.py").stdout == "linted\n"


def test_the_interpreters_options_count(workspace):
    workspace.write("extra/only_here.py", "")
    for option, status in (("-u", 0), ("-E", 1), ("-I", 1)):
        run = workspace.kilter("run", "--", "python", option, "-c", "import only_here", PYTHONPATH="extra")
        assert (run.status, "error[missing-module]" in run.stderr) == (status, status == 1)


def test_a_silenced_error_does_not_stop_it(broken):
    assert "Traceback" in broken.kilter("run", "--ignore", "missing-name", "--", "python", "train.py").stderr


def test_another_program_runs_unchecked(workspace):
    run = workspace.kilter("run", "--", "sh", "-c", "kill -PIPE $$")
    assert run.status == -signal.SIGPIPE
    assert "nothing was checked" in run.stderr
    workspace.kilter("run", "--strict", "--", "sh", "-c", ":").assert_refused("cannot tell")


@pytest.mark.parametrize("source", ["-", "/dev/stdin", ""])
def test_code_on_standard_input_is_left_for_python(workspace, source):
    assert workspace.run("sh", "-c", f"echo 'print(3)' | {KILTER} run -- python {source}").stdout == "3\n"


@pytest.fixture
def unreachable(workspace, tmp_path):
    """engine needs two libraries that are installed where the loader does not look."""
    for name in ("one", "two"):
        library = compile_library(tmp_path / f"lib{name}.so", f"int {name};")
        workspace.install(name, "1.0", {f"{name}'s libs/lib{name}.so": library})
    core = compile_library(tmp_path / "libcore.so", "", "-Wl,--no-as-needed", f"-L{tmp_path}", "-lone", "-ltwo")
    loader = "import ctypes\nctypes.CDLL(__path__[0] + '/libcore.so')\n"
    workspace.install("engine", "1.0", {"engine/__init__.py": loader, "engine/libcore.so": core}, ["one", "two"])
    workspace.write("train.py", "import engine, os\nprint(os.environ['LD_LIBRARY_PATH'])\n")
    assert "libone.so" in workspace.run(workspace.python, "train.py").stderr
    return workspace


def test_errors_that_variables_mend_do_not_stop_it(unreachable):
    expected = f"{unreachable.site}/two's libs:{unreachable.site}/one's libs:/mine\n"
    run = unreachable.kilter("run", "--", "python", "train.py", LD_LIBRARY_PATH="/mine")
    assert (run.status, run.stdout) == (0, expected)
    assert "export LD_LIBRARY_PATH=" in run.stderr
    shell = f'eval "$({KILTER} run --print-env -- python train.py)" && python train.py'
    assert unreachable.run("sh", "-c", shell, LD_LIBRARY_PATH="/mine").stdout == expected


def test_variables_that_do_not_mend_it_are_not_set(unreachable):
    run = unreachable.kilter("run", "--print-env", "--", "python", "-c", "import engine, absent")
    assert (run.status, run.stdout) == (1, "")
    assert "error[missing-library]" in run.stderr


def test_a_fall_to_the_cpu_is_made_fatal_unless_the_user_chose(workspace):
    def exported(*options, **variables):
        run = workspace.kilter("run", "--print-env", *options, "--", ".venv/bin/python", "-c", "print(1)", **variables)
        assert run.status == 0, run.stderr
        return run.stdout

    workspace.install("jax", "0.7.2", {})
    workspace.install("torch-xla", "2.9.0", {})
    assert exported("--gpu", "H100") == exported("--tpu", "v5e") == ""
    workspace.install("jax-cuda12-pjrt", "0.7.2", {})
    workspace.install("libtpu", "0.0.23", {"libtpu/__init__.py": "", "libtpu/libtpu.so": ""})
    assert exported("--gpu", "none") == ""
    assert exported("--gpu", "H100") == "export JAX_PLATFORMS=cuda,cpu\n"
    assert exported("--tpu", "v5e") == "export JAX_PLATFORMS=tpu,cpu\nexport PJRT_DEVICE=TPU\n"
    assert exported("--tpu", "v5e", JAX_PLATFORMS="", PJRT_DEVICE="CPU") == ""
    assert exported("--gpu", "H100", JAX_PLATFORM_NAME="cpu") == ""


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "after --"),
        (["--"], "after --"),
        (["python", "train.py"], "put --"),
        (["--", "no-such-command"], "not on PATH"),
        (["--", ""], "not on PATH"),
        (["--", "./absent"], "not an executable"),
        (["--", "python", "absent.py"], "absent.py"),
        (["--python", "/no/such", "--", "python"], "/no/such"),
    ],
)
def test_bad_input(workspace, arguments, cause):
    workspace.kilter("run", *arguments).assert_refused(cause)
