import re
import signal
import subprocess

import pytest
from workspace import KILTER, ROOT


def test_version_heads_the_changelog(workspace):
    run = workspace.kilter("--version")
    assert (run.status, run.stderr) == (0, "")
    newest = re.search(r"^## (\d\S*)", (ROOT / "CHANGELOG.md").read_text(), re.MULTILINE)[1]
    assert run.stdout == f"kilter {newest}\n"


def test_help(workspace, snapshot):
    snapshot(workspace.kilter("--help"))


def test_check_help(workspace, snapshot):
    snapshot(workspace.check("--help"))


def test_the_manual_has_every_option(workspace):
    options = workspace.check("--help").stdout.partition("Examples:")[0]
    names = set(re.findall(r"(?<![\w-])--?[a-z][a-z-]*", options)) - {"-h", "--help"}
    manual = (ROOT / "docs" / "check.md").read_text()
    assert "--strict" in names
    assert [name for name in names if not re.search(f"`{name}[` ]", manual)] == []


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "no command"),
        (["chekc"], "does not take 'chekc'; did you mean `kilter check`?"),
        (["frobnicate"], "see `kilter --help`"),
        (["completions", "csh"], "bash, zsh or fish"),
        (["\033[2J\n"], r"\x1b[2J\n"),
        (["check", "--jsno"], "did you mean `kilter check --json`?"),
        (["check", "--verb"], "`kilter check --verbose`"),
        (["help"], "did you mean `kilter --help`?"),
        (["help", "check"], "did you mean `kilter check --help`?"),
        (["train.py"], "did you mean `kilter check train.py`?"),
        (["--json", "check"], "--json must follow the command"),
        (["check", "-c"], "-c: the value is missing"),
        (["check", "-c", "torch"], "did you mean -c 'import torch'?"),
        (["check", "-c", "import", "torch"], "put the code in quotes"),
        (["check", "torch"], "use -c 'import torch'"),
        (["check", "import torch"], "use -c 'import torch'"),
        (["check", "requirements.txt"], "`kilter check -r requirements.txt`"),
        (["check", "pyproject.toml"], "is not a script or notebook"),
        (["check", ".venv"], "use --python .venv"),
        (["check", "--driver", "new"], "is not a driver's version"),
        (["check", "--driver", "12.4"], "is a version of CUDA; the driver that came with it is 550"),
        (["explain", "error[numpy-abi]"], "did you mean numpy-abi?"),
        (["explain", "missing_module"], "did you mean missing-module?"),
        (["check", "-m", ""], "-m"),
        (["check", "[a,b]"], "square brackets"),
        (["check", "--python", ""], "--python"),
        (["check", "--format", "yaml"], "yaml"),
        (["check", "--ignore", "no-such-code"], "no-such-code"),
        (["check", "--ignore", "numpy-abi:"], "CODE:PACKAGE"),
        (["check", "--require", "numpy=>2"], "--require"),
        (["check", "-r", "absent.txt"], "absent.txt"),
        (["check", "--python", "/no/such/python"], "/no/such/python"),
        (["explain", "no-such-code"], "no-such-code"),
    ],
)
def test_a_usage_error_is_one_line(workspace, arguments, cause):
    workspace.kilter(*arguments).assert_refused(cause)


def test_explain_prints_the_manual(workspace):
    sections = re.split(r"\n## ", (ROOT / "data" / "codes.md").read_text())[1:]
    listed = [line.split()[0] for line in workspace.kilter("explain").stdout.splitlines()]
    assert sorted(listed) == sorted(section.split()[0] for section in sections)
    for section in sections:
        code, text = section.split("\n\n", 1)
        assert workspace.kilter("explain", code).stdout == f"{code}: {text}"


def test_a_full_disk_is_a_failure():
    with open("/dev/full", "w") as full:
        done = subprocess.run([KILTER, "explain"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 2
    assert done.stderr == "kilter: cannot write the output: No space left on device\n"


def test_a_bus_error_is_reported():
    # More output than a pipe holds keeps kilter waiting until the signal comes.
    command = [KILTER, "explain", *["numpy-abi"] * 3000]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        process.stdout.read(1)
        process.send_signal(signal.SIGBUS)
        assert process.wait(timeout=60) == 2
        assert "a file shrank" in process.stderr.read()


def complete_in_bash(workspace, line):
    script = f'source <("$0" completions bash); COMP_WORDS=({line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); _kilter'
    return workspace.run("bash", "-c", script + '; printf "%s\\n" "${COMPREPLY[@]}"', KILTER).stdout.split()


def test_completions_in_bash(workspace):
    assert complete_in_bash(workspace, "kilter ver") == ["verify"]
    assert complete_in_bash(workspace, "kilter check --gl") == ["--glibc"]
    assert complete_in_bash(workspace, "kilter run -- python --gl") == []


def test_completions_in_fish(workspace):
    script = "$argv[1] completions fish | source; complete -C 'kilter ver'; complete -C 'kilter check --gl'"
    lines = workspace.run("fish", "--no-config", "-c", script, KILTER).stdout.splitlines()
    assert [line.split("\t")[0] for line in lines] == ["verify", "--glibc"]


def test_completions_in_zsh(workspace):
    workspace.write("functions/_kilter", workspace.kilter("completions", "zsh").stdout)
    # Only a line editor completes, so this types into a second shell.
    script = """
        zmodload zsh/zpty; zpty shell zsh -fi
        zpty -w shell 'fpath+=($PWD/functions); autoload compinit; compinit -Du; kilter() { echo "<$*>" }'
        zpty -w shell $'kilter chec\\t--gl\\t2.28 --ignor\\tx'
        zpty -r shell shown '*<check*>*'; print -r -- $shown"""
    assert "<check --glibc 2.28 --ignore x>" in workspace.run("zsh", "-fc", script).stdout


def test_the_man_page_has_every_command_and_option(workspace):
    page = workspace.write("kilter.1", workspace.kilter("man").stdout)
    assert workspace.run("mandoc", "-Tlint", "-Werror", page).status == 0
    shown = re.sub(".\b", "", workspace.run("mandoc", "-Tascii", page).stdout)
    commands = re.findall(r"^  ([a-z]+)  ", workspace.kilter("--help").stdout, re.MULTILINE)
    assert "check" in commands
    for command in commands:
        section = re.split(r"\n   kilter ", shown.split(f"\n   kilter {command}\n")[1])[0]
        options = set(re.findall(r"--[a-z-]+", workspace.kilter(command, "--help").stdout)) - {"--help"}
        assert [option for option in options if option not in section] == []
