"""Files that nobody meant to be there give a finding or a clear error. And `check` only reads."""

import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from binaries import library
from test_machines import install_native, install_torch
from workspace import KILTER, Run

COMMANDS = [["check"], ["check", "."], ["check", "train.py", "-c", "import fast"], ["info"], ["why", "lib.so"]]
# Root reads what has no permissions, unless it gives that up.
UNPRIVILEGED = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.geteuid() == 0)
ODD_NAME = "odd\udcff\x1b[2J\u202e"


@pytest.fixture
def stack(broken):
    install_native(broken)
    broken.write("pyproject.toml", "[tool.kilter]\n")
    broken.write(broken.site / "extra.pth", "")
    broken.write("more/other.py", "import hub\n")
    return broken


def assert_survives(stack):
    for command in COMMANDS:
        run = stack.run(*UNPRIVILEGED, KILTER, *command)
        assert run.status in (0, 1, 2), command
        assert re.fullmatch(r"kilter: .+\n", run.stderr) if run.status == 2 else run.stdout, command
        assert "internal error" not in run.stderr
        assert not re.search("[\x1b\u202e]", run.stdout + run.stderr)


def replace(make):
    def damage(path):
        shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
        make(path)

    return damage


DAMAGE = {
    "a link to itself": replace(lambda path: path.symlink_to(path.name)),
    "a link to its folder": replace(lambda path: path.symlink_to(".")),
    "a FIFO": replace(os.mkfifo),
    "a device": replace(lambda path: path.symlink_to("/dev/zero")),
    "a folder": replace(Path.mkdir),
    "unreadable": replace(lambda path: path.touch(0)),
    "an unreadable folder": replace(lambda path: path.mkdir(0)),
    "a terabyte of nothing": replace(lambda path: (path.touch(), os.truncate(path, 1 << 40))),
    "odd bytes": replace(lambda path: path.write_bytes(os.fsencode(f"Name: {ODD_NAME}\n{ODD_NAME},,\n\0"))),
}
PLACES = ["{site}/hub", "{site}/hub/__init__.py", "{site}/fast/lib.so", "{site}/extra.pth", "{site}/hub-2.0.dist-info"]
PLACES += ["{site}/hub-2.0.dist-info/METADATA", "{site}/hub-2.0.dist-info/RECORD", "{site}", ".venv/pyvenv.cfg"]
PLACES += [".venv/bin/python", "pyproject.toml", "train.py", "more"]


@pytest.mark.parametrize("damage", DAMAGE)
def test_anything_may_be_anything(stack, damage):
    saved = shutil.copytree(stack.project, stack.home / "saved", symlinks=True)
    for place in PLACES:
        path = stack.project / place.format(site=stack.site)
        DAMAGE[damage](path)
        assert_survives(stack)
        if not path.is_symlink():
            path.chmod(0o700)
        shutil.rmtree(stack.project)
        shutil.copytree(saved, stack.project, symlinks=True)


@pytest.mark.parametrize("damage", ["a link to itself", "a FIFO", "a device", "a folder", "unreadable"])
@pytest.mark.parametrize("place", ["hub/__init__.py", "fast/lib.so"])
def test_what_stands_in_for_a_module_is_named(stack, damage, place):
    DAMAGE[damage](stack.site / place)
    run = stack.run(*UNPRIVILEGED, KILTER, "check", "--json", "-c", "import fast; from hub import download")
    assert run.codes == [("error", "damaged-file")]
    assert place in run.json["findings"][0]["title"]


def test_a_closed_pipe_keeps_the_verdict(stack):
    reader, writer = os.pipe()
    os.close(reader)
    options = {"cwd": stack.project, "env": stack.variables, "stdout": writer, "stderr": subprocess.PIPE}
    runs = [subprocess.run([KILTER, "check", "-c", f"import {name}"], **options) for name in ("hub", "trainer")]
    os.close(writer)
    assert [(run.returncode, run.stderr) for run in runs] == [(0, b""), (1, b"")]


def test_a_package_writes_no_markup(workspace):
    words = "\x1b]0;title\x07<img src=x>![a](b)```"
    workspace.install("noisy", "1" + words, {"noisy.py": f"raise ImportError({words!r})  # {words}\n"})
    for command in (["check"], ["why", "noisy"]):
        shown = {name: workspace.kilter(*command, "--format", name).stdout for name in ("text", "github", "markdown")}
        assert all("img src" in text and not re.search("[\x1b\x07]", text) for text in shown.values())
        # CommonMark reads nothing inside a fence, which only as many backticks close, nor after a backslash.
        prose = re.sub(r"^(`{3,})text\n.*?^\1$", "", shown["markdown"], flags=re.MULTILINE | re.DOTALL)
        assert not re.search(r"[<>\[\]`]", re.sub(r"\\.", "", prose))


def test_names_that_are_not_utf8(stack):
    for name in (f"{ODD_NAME}.py", f"{ODD_NAME}-1.dist-info/METADATA", f"hub/{ODD_NAME}.so"):
        stack.write(stack.site / name, "")
    stack.write(f"{ODD_NAME}/{ODD_NAME}.py", "import absent\n")
    assert_survives(stack)
    for output_format in ("text", "markdown", "github", "json"):
        run = stack.check(ODD_NAME, "--format", output_format)
        assert run.status == 1
        assert "[2J" in run.stdout
        assert not re.search("[\x1b\u202e]", run.stdout)
    assert json.loads(run.stdout)["findings"][0]["code"] == "missing-module"


def interrupted(stack, arguments, call, path, change):
    """Checks, and makes a change just after the first system call of that name on `path`."""
    tracer = ["strace", "-f", "-P", path, "-e", f"trace={call}", "-e", f"inject={call}:signal=STOP:when=1"]
    options = {"cwd": stack.project, "env": stack.variables, "text": True, "start_new_session": True}
    command = [*tracer, KILTER, "check", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options) as run:
        assert any("stopped by SIGSTOP" in line for line in run.stderr)
        change()
        os.killpg(run.pid, signal.SIGCONT)
        errors = ""
        for line in run.stderr:
            errors += line
            # The tracer counts each thread's calls apart.
            if "stopped by SIGSTOP" in line:
                os.killpg(run.pid, signal.SIGCONT)
        output = run.stdout.read()
    return Run(run.returncode, output, errors)


@pytest.mark.skipif(KILTER.parent.name == "build-sanitize", reason="LeakSanitizer does not run under a tracer")
class TestUnderStrace:
    def test_a_library_that_is_cut_short_while_it_is_mapped(self, stack):
        path = stack.write(stack.site / "fast/lib.so", library("lib.so", "int data[100000] = {1};"))
        run = interrupted(stack, ["-c", "import fast"], "mmap", path, lambda: os.truncate(path, 0))
        assert run.status == 2
        assert "kilter: a file shrank" in run.stderr

    @pytest.mark.parametrize("moment", ["", "hub-2.0.dist-info/RECORD", "trainer/__init__.py", "fast/lib.so"])
    @pytest.mark.parametrize("change", ["removed", "upgraded"])
    def test_an_environment_that_changes_meanwhile(self, stack, moment, change):
        def reinstall():
            shutil.rmtree(stack.site)
            if change == "upgraded":
                stack.install("hub", "3.0", {"hub.py": ""})
                stack.install("fast", "2.0", {"fast/lib.so/__init__.py": ""})

        run = interrupted(stack, ["--json"], "openat", stack.site / moment, reinstall)
        assert (run.status, run.json["verdict"]) in [(0, "ok"), (0, "undecided"), (1, "error")]

    @pytest.mark.parametrize("question", [[], ["train.py", "."], ["-c", "import torch, fast", "--gpu=H100"]])
    def test_check_only_reads(self, stack, question):
        install_torch(stack)
        run = stack.run("strace", "-f", "-qq", "-o", stack.home / "calls", KILTER, "check", *question)
        assert run.status in (0, 1)
        calls = re.findall(r"^\d+ +(\w+)\((.*)", (stack.home / "calls").read_text(), re.MULTILINE)
        files = "openat read pread64 getdents64 newfstatat fstat statx readlink readlinkat access faccessat faccessat2"
        own = """arch_prctl brk clone clone3 close execve exit exit_group fcntl futex getcwd geteuid getpid getrandom
            gettid getuid ioctl lseek madvise mmap mprotect mremap munmap prlimit64 rseq rt_sigaction rt_sigprocmask
            sched_getaffinity sched_yield set_robust_list set_tid_address sysinfo uname write clock_gettime"""
        assert {name for name, _ in calls} - {*files.split(), *own.split()} == set()
        arguments = {name: [text for each, text in calls if each == name] for name, _ in calls}
        assert len(arguments["execve"]) == 1
        assert all("CLONE_THREAD" in text for name in ("clone", "clone3") for text in arguments.get(name, []))
        assert all("O_RDONLY" in text and not re.search("O_CREAT|O_TRUNC", text) for text in arguments["openat"])
        assert all(text.startswith("1,") for text in arguments["write"])
        assert not any("PROT_EXEC" in text or "PROT_WRITE, MAP_SHARED" in text for text in arguments["mmap"])
