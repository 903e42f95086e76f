import pytest
from binaries import library
from workspace import KILTER, ROOT


@pytest.mark.parametrize("output_format", ["text", "json", "markdown"])
@pytest.mark.parametrize(
    ("question", "status"),
    [(["-c", "import hub"], 0), (["-c", "import trainer"], 1), (["-m", "trainer"], 1), (["train.py"], 1)],
)
def test_the_status_is_that_of_python(broken, question, status, output_format):
    assert broken.run(broken.python, *question).status == status
    run = broken.check(*question, "--format", output_format)
    assert (run.status, run.stderr) == (status, "")


def test_a_failing_script(broken, snapshot):
    snapshot(broken.check("train.py"))


def test_a_working_import(broken, snapshot):
    snapshot(broken.check("-c", "import hub"))


def test_the_whole_environment(broken, snapshot):
    snapshot(broken.check())


def test_questions_keep_their_order_and_share_a_cause(broken):
    run = broken.check("-c", "import trainer", "train.py", "-m", "hub", "-c", "import os", "--json")
    questions = [answer["question"] for answer in run.json["answers"]]
    assert all(name in asked for name, asked in zip(["trainer", "train.py", "hub", "os"], questions, strict=True))
    (finding,) = [finding for finding in run.json["findings"] if finding["code"] == "missing-name"]
    assert finding["affects"] == questions[:2]


def test_nothing_is_executed(workspace):
    workspace.install("eager", "1.0", {"eager.py": "open('ran', 'w').close()\n"})
    assert workspace.check("-c", "import eager").status == 0
    assert not (workspace.project / "ran").exists()


def test_it_says_how_the_environment_was_chosen(workspace):
    def chosen_by(*arguments, **variables):
        environment = workspace.check("--json", "-c", "pass", *arguments, **variables).json["environment"]
        assert environment["prefix"] == str(workspace.prefix)
        return environment["chosen_by"]

    assert chosen_by(VIRTUAL_ENV=str(workspace.prefix)) == "VIRTUAL_ENV"
    assert chosen_by(KILTER_PYTHON=str(workspace.python), VIRTUAL_ENV="/absent") == "KILTER_PYTHON"
    assert chosen_by("--python", ".venv", KILTER_PYTHON="/absent") == "--python"


def test_no_environment(workspace):
    workspace.prefix.rename(workspace.home / "elsewhere")
    workspace.check(PATH="/absent").assert_refused("--python")


def test_a_file_that_is_no_interpreter(workspace):
    workspace.check("--python", workspace.write("notes.txt", "hello\n")).assert_refused("notes.txt")


def test_a_question_that_cannot_be_read(workspace):
    workspace.check("absent.py").assert_refused("absent.py")
    workspace.check("-c", "import (").assert_refused("-c")
    workspace.check(workspace.write("bad.py", "def f(:\n")).assert_refused("bad.py")


def test_a_malformed_file_does_not_stop_the_check(broken):
    broken.install("native", "1.0", {"native.so": b"\x7fELF cut short"})
    assert {("error", "damaged-file"), ("error", "missing-name")} <= set(broken.check("--json").codes)


@pytest.mark.parametrize(
    ("rule", "silenced"),
    [("missing-name", True), ("missing-name:Hub", True), ("missing-name:other", False), ("numpy-abi", False)],
)
def test_ignore(broken, rule, silenced):
    run = broken.check("train.py", "--json", "--ignore", rule)
    expected = (0, "ok", 1) if silenced else (1, "error", 0)
    assert (run.status, run.json["verdict"], run.json["silenced"]) == expected
    assert run.json["answers"][0]["verdict"] == run.json["verdict"]


def test_ignore_in_pyproject(broken):
    broken.write(broken.home / "pyproject.toml", '[tool.kilter]\nignore = ["missing-name:trainer"]\n')
    run = broken.check("train.py")
    assert run.status == 0
    assert "1 silenced" in run.stdout


def test_a_mistake_in_pyproject(workspace):
    workspace.write("pyproject.toml", "[tool.kilter]\nignore = [\n")
    workspace.check().assert_refused("pyproject.toml:2")


def test_strict_fails_on_a_warning(workspace):
    workspace.install("hub", "2.0", {"hub.py": ""})
    workspace.install("trainer", "1.0", {"trainer.py": "import hub\n"}, ["hub<2"])
    run = workspace.check("--json")
    assert (run.status, run.codes) == (0, [("warning", "unmet-requirement")])
    assert workspace.check("--strict").status == 1
    assert workspace.check("--strict", "--ignore", "unmet-requirement").status == 0


def test_require_checks_only_versions(broken):
    broken.install("core", "2.10", {"core.py": ""})
    assert broken.check("--require", "core>=2.9").status == 0
    run = broken.check("--require", "core==2.1", "--json")
    assert (run.status, run.codes) == (1, [("error", "unmet-requirement")])


@pytest.mark.parametrize(("pins", "status"), [("", 0), ("hub==2.0  # pinned\n", 0), ("hub\nabsent\n", 1)])
def test_a_requirements_file(broken, pins, status):
    broken.write("pins/inner.txt", pins)
    broken.write("pins/outer.txt", "-r inner.txt\n")
    assert broken.check("-r", "pins/outer.txt").status == status


def test_a_project_that_is_its_own_environment(broken):
    broken.write(".venv/job.py", "import trainer\n")
    assert broken.check(".venv", "--json").codes == [("error", "missing-name")]


def test_a_missing_module_may_mean_the_wrong_environment(workspace):
    def last_advice():
        return workspace.check("-c", "import absent", "--json").json["findings"][0]["advice"][-1]["text"]

    assert "--python" not in last_advice()
    workspace.prefix.rename(workspace.home / "elsewhere")
    assert "--python" in last_advice()


def test_a_console_script_is_named_and_no_stranger_is_advised(workspace):
    scripts = "[console_scripts]\ntrace = tools.trace:main\nview = core.view:main\n"
    files = {"core/__init__.py": "", "core/view.py": "import plots", "core-1.0.dist-info/entry_points.txt": scripts}
    workspace.install("core", "1.0", files)
    unshipped, optional = workspace.check("--json").json["findings"]
    assert unshipped["title"] == "core 1.0 does not contain tools.trace, which its command needs"
    assert [advice["command"] for advice in unshipped["advice"]] == [None]
    assert {"label": "it stops", "text": "the command view of core 1.0"} in optional["evidence"]


def test_a_package_that_was_installed_into_the_working_directory(workspace):
    workspace.install("hub", "1.0", {"hub.py": ""})
    for name in ("hub.py", "hub-1.0.dist-info"):
        (workspace.site / name).rename(workspace.project / name)
    workspace.install("hub", "2.0", {"hub.py": "download = 1\n"})
    run = workspace.check("-c", "from hub import download", "--json", PYTHONPATH=str(workspace.project))
    assert run.codes == [("error", "shadowed-package")]
    assert run.json["findings"][0]["title"].startswith(
        f"hub 1.0 in {workspace.project} is imported in place of hub 2.0"
    )


def test_a_linked_environment_shows_short_paths(workspace):
    loader = "import ctypes, os\nctypes.CDLL(os.path.join(os.path.dirname(os.path.realpath(__file__)), 'lib.so'))\n"
    workspace.install("fast", "1.0", {"fast/__init__.py": loader, "fast/lib.so": library("lib.so", needs=("libx.so",))})
    workspace.prefix.symlink_to(workspace.prefix.rename(workspace.home / "elsewhere"))
    assert "\n  fast/lib.so " in workspace.check("-c", "import fast").stdout


def test_builds_for_several_releases_of_a_system_library_are_one_warning(workspace):
    files = {f"media/lib{n}.so": library(f"lib{n}.so", needs=(f"libavutil.so.{n}",)) for n in (1, 2)}
    files["media/__init__.py"] = """import ctypes, os
for name in ("lib1.so", "lib2.so"):
    try: ctypes.CDLL(os.path.join(os.path.dirname(__file__), name))
    except OSError: pass
"""
    workspace.install("media", "1.0", files)
    assert workspace.check("-c", "import media", "--json").codes == [("warning", "missing-library")]


def test_the_example(workspace):
    run = workspace.run(ROOT / "examples" / "broken-extension.sh", KILTER=str(KILTER))
    assert run.status == 0, run.stderr
    python, kilter = run.stdout.split("$ kilter")
    assert "42.0" in python
    assert "undefined symbol" in python
    assert "error[undefined-symbol]" in kilter
    assert "core::twice(double)" in kilter
