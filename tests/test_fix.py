"""`kilter fix`, `kilter install` and `kilter check --with`, against an index on loopback."""

import json
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from binaries import library
from index import NATIVE
from releases import LOADER, add_hub_and_trainer, add_torches
from workspace import KILTER


def put(workspace, *requirements):
    """Installs just these, as a user's installer would."""
    run = workspace.run("uv", "pip", "install", "--no-deps", "--python", workspace.python, *requirements)
    assert run.status == 0, run.stderr


def versions(workspace):
    names = (info.name.removesuffix(".dist-info").split("-") for info in workspace.site.glob("*.dist-info"))
    return dict(names)


def contents(workspace):
    return {
        path: os.readlink(path) if path.is_symlink() else path.is_file() and (path.read_bytes(), path.stat().st_mode)
        for path in workspace.prefix.rglob("*")
    }


def works(workspace, code):
    return workspace.run(workspace.python, "-c", code).status == 0


def fix(workspace, *arguments):
    run = workspace.kilter("fix", "--yes", *arguments)
    assert run.status == 0, run.stdout + run.stderr
    return versions(workspace)


def declines(workspace, *arguments):
    before = contents(workspace)
    run = workspace.kilter("fix", "--yes", *arguments)
    assert (run.status, contents(workspace)) == (1, before), run.stdout + run.stderr
    return run.stdout


@pytest.fixture
def drifted(workspace, index):
    add_hub_and_trainer(index)
    put(workspace, "trainer==2.0", "hub==2.1")
    return workspace


def test_fix_help(workspace, snapshot):
    snapshot(workspace.kilter("fix", "--help"))


def test_install_help(workspace, snapshot):
    snapshot(workspace.kilter("install", "--help"))


def test_a_repair(drifted, snapshot):
    snapshot(drifted.kilter("fix", "--yes", "-c", "import trainer"))
    assert works(drifted, "import trainer")
    assert drifted.kilter("fix").stdout == "There is nothing to repair.\n"


@pytest.mark.parametrize(("answer", "status"), [("y\n", 0), ("n\n", 1), ("", 1)])
def test_it_asks_first(drifted, answer, status):
    options = {"cwd": drifted.project, "env": drifted.variables, "capture_output": True, "text": True}
    run = subprocess.run([KILTER, "fix"], input=answer, **options)
    assert "downgrade hub 2.1 -> 1.2" in run.stdout
    assert (run.returncode, works(drifted, "import trainer")) == (status, status == 0)


def test_a_dry_run_changes_nothing(drifted):
    assert "downgrade hub 2.1 -> 1.2" in declines(drifted, "--dry-run")


def test_the_least_movement_wins(drifted, index):
    index.add("trainer", "2.1", "from hub import download\n", ["hub"], day="2026-03-20")
    index.add("trainer", "9.0", "from hub import download\n", ["hub"], day="2026-12-01")
    assert fix(drifted) == {"hub": "2.1", "trainer": "2.1"}


def test_the_fewest_packages_win(workspace, index):
    add_hub_and_trainer(index)
    for name in ("one", "two", "three"):
        index.add(name, "1.0", "from hub import cached_download\n", ["hub"])
        index.add(name, "1.0.1", "from hub import download\n", ["hub"])
    put(workspace, "one==1.0", "two==1.0", "three==1.0", "hub==2.1")
    assert fix(workspace) == {"hub": "1.2", "one": "1.0", "two": "1.0", "three": "1.0"}


def test_an_asker_does_not_go_back_to_before_it_had_the_need(drifted, index):
    index.add("trainer", "1.9", "", ["hub"], day="2026-03-09")
    assert fix(drifted) == {"hub": "1.2", "trainer": "2.0"}


def test_a_choice_that_turns_out_dearer_is_taken_back(drifted, index):
    index.add("setuptools", "80", {"pkg_resources/__init__.py": ""})
    index.add("trainer", "2.0.1", "import pkg_resources\n", ["hub"])
    assert fix(drifted) == {"hub": "1.2", "trainer": "2.0"}


def test_of_equally_few_the_package_that_is_out_of_step_with_many_moves(workspace, index):
    for version in ("1.0", "2.0", "2.1", "2.2"):
        index.add("arrays", version, "new = 1\n" if version > "1.0" else "")
    index.add("dtypes", "0.9", "", ["arrays"])
    index.add("dtypes", "0.9.1", "from arrays import new\n", ["arrays>=2"])
    index.add("grad", "1.0", "", ["arrays>=2.1"])
    put(workspace, "arrays==1.0", "dtypes", "grad")
    assert fix(workspace) == {"arrays": "2.1", "dtypes": "0.9.1", "grad": "1.0"}


def test_what_worked_goes_on_working(drifted, index):
    index.add("hub", "2.3", "def download(): pass\ndef upload(): pass\n")
    index.add("sharer", "1.0", {"sharer/__init__.py": "", "sharer/push.py": "from hub import upload\n"}, ["hub"])
    put(drifted, "hub==2.3", "sharer")
    assert "would break `import sharer.push`" in declines(drifted, "-c", "import trainer")
    index.add("trainer", "9.0", "from hub import download\n", ["hub"])
    assert fix(drifted, "-c", "import trainer") == {"hub": "2.3", "sharer": "1.0", "trainer": "9.0"}


def test_harmless_broken_requirements_and_packages_of_no_index_are_left(drifted, index):
    index.add("six", "1.0")
    index.add("six", "2.0")
    put(drifted, "six==2.0")
    drifted.install("private", "0.1", {"private.py": "import six\n"}, ["six<2", "absent"])
    assert fix(drifted) == {"hub": "1.2", "private": "0.1", "six": "2.0", "trainer": "2.0"}


def test_a_package_from_a_folder_is_not_replaced_by_its_namesake(drifted, index):
    index.add("trainer", "2.0.1")
    origin = json.dumps({"url": "file:///work/trainer", "dir_info": {}})
    drifted.write(drifted.site / "trainer-2.0.dist-info/direct_url.json", origin)
    assert fix(drifted) == {"hub": "1.2", "trainer": "2.0"}


def test_a_declared_dependency_that_is_gone(drifted):
    drifted.run("uv", "pip", "uninstall", "--python", drifted.python, "hub")
    assert fix(drifted) == {"hub": "1.2", "trainer": "2.0"}


def test_the_users_own_missing_module_is_not_fetched_on_a_guess(workspace, index):
    index.add("utils", "1.0")
    assert "imports utils" in declines(workspace, "-c", "import utils")
    for year in range(2015, 2026):
        index.add("tables", str(year), day=f"{year}-01-01")
    assert fix(workspace, "-c", "import tables") == {"tables": "2025"}


def test_a_required_version(drifted):
    assert fix(drifted, "--require", "hub<2")["hub"] == "1.2"


def test_a_damaged_file_is_put_back_and_a_link_to_it_is_not_written_through(workspace, index):
    index.add("one", "1.0", {"one/__init__.py": "from . import part\n", "one/part.py": "value = 1\n" * 9})
    put(workspace, "one")
    part = workspace.site / "one/part.py"
    part.unlink()
    part.write_text("value = (")
    os.link(part, workspace.project / "link")
    fix(workspace)
    assert works(workspace, "import one")
    assert (workspace.project / "link").read_text() == "value = ("


def test_a_stale_extension_is_removed(workspace, index):
    index.add("one", "1.0", {"one/__init__.py": "from . import part\n", "one/part.py": ""})
    put(workspace, "one")
    workspace.write(workspace.site / "one/part.so", library("part.so", needs=("libgone.so",)))
    fix(workspace, "-c", "import one")
    assert works(workspace, "import one")


def test_overwritten_files(workspace, index):
    index.add("nccl-new", "2.0", {"nccl/libnccl.so": library("libnccl.so", "int nccl_resume, nccl_init;")}, tag=NATIVE)
    index.add("nccl-old", "1.0", {"nccl/libnccl.so": library("libnccl.so", "int nccl_init;")}, tag=NATIVE)
    user = library(
        "libuser.so",
        "extern int nccl_resume, nccl_init; int *p[] = {&nccl_resume, &nccl_init};",
        "-Wl,-rpath,$ORIGIN/../nccl",
        needs=("libnccl.so",),
    )
    index.add("user", "1.0", {"user/__init__.py": LOADER.format("libuser.so"), "user/libuser.so": user}, tag=NATIVE)
    put(workspace, "user", "nccl-new")
    put(workspace, "nccl-old")
    assert not works(workspace, "import user")
    fix(workspace, "-c", "import user")
    assert works(workspace, "import user")


def test_a_build_that_the_driver_cannot_run(workspace, index):
    add_torches(index)
    put(workspace, "torch==2.12", "torchvision==0.12")
    machine = ("--gpu", "H100", "--driver", "550")
    assert fix(workspace, "-c", "import torch", *machine) == {"torch": "2.9", "torchvision": "0.9"}


def test_a_fault_outside_the_packages_gets_advice(drifted):
    put(drifted, "hub==1.2")
    drifted.write("hub.py", "")
    assert "shadowed-package" in declines(drifted, "-c", "import trainer")


def test_a_repair_that_only_leads_to_the_next_failure_is_not_made(drifted):
    declines(drifted, "-c", "import trainer, absent")


def make_base_python(workspace):
    """An installation of Python that is no virtual environment, with the real one's standard library."""
    base = workspace.home / "base"
    standard = base / "lib" / workspace.site.parent.name
    (standard / "site-packages").mkdir(parents=True)
    for entry in Path(os.__file__).parent.iterdir():
        if entry.name not in ("site-packages", "EXTERNALLY-MANAGED"):
            (standard / entry.name).symlink_to(entry)
    (base / "bin").mkdir()
    shutil.copy(os.path.realpath(sys.executable), base / "bin/python3")
    return base, standard


def test_an_externally_managed_python(workspace, index):
    base, standard = make_base_python(workspace)
    workspace.write(standard / "EXTERNALLY-MANAGED", "")
    for command in (["fix"], ["install", "hub"]):
        workspace.kilter(*command, "--python", base).assert_refused("externally managed")


def test_condas_package_is_left_to_conda(workspace, index):
    add_hub_and_trainer(index)
    base, standard = make_base_python(workspace)
    workspace.prefix, workspace.site = base, standard / "site-packages"
    workspace.install("trainer", "2.0", {"trainer/__init__.py": "from hub import cached_download\n"}, ["hub"])
    workspace.install("hub", "2.1", {"hub/__init__.py": "", "hub-2.1.dist-info/INSTALLER": "conda"})
    files = [str(path.relative_to(base)) for path in workspace.site.glob("hub*/*")]
    workspace.write(base / "conda-meta/hub-2.1-0.json", json.dumps({"name": "hub", "version": "2.1", "files": files}))
    assert "hub was left as it is, since conda installed it" in declines(workspace, "--python", base)


@pytest.mark.parametrize(
    ("lock", "advice"),
    [("uv.lock", 'constraint-dependencies = ["hub<=1.2"]'), ("poetry.lock", "poetry add --lock 'hub<=1.2'")],
)
def test_a_project_is_told_how_to_keep_the_repair(drifted, lock, advice):
    drifted.write("pyproject.toml", "[project]\nname = 'p'\n")
    drifted.write(lock, "")
    assert advice in drifted.kilter("fix", "--yes").stdout


def test_undo_needs_no_index_and_restores_what_none_has(workspace, index):
    add_hub_and_trainer(index)
    put(workspace, "trainer==2.0")
    workspace.install(
        "hub", "7.0", {"hub/__init__.py": "", "hub/local.py": "ours = 1\n", "../../../bin/hub": "#!/bin/sh\n"}
    )
    before = contents(workspace)
    assert fix(workspace)["hub"] == "1.2"
    index.files.clear()
    shutil.rmtree(workspace.home / ".cache")
    assert workspace.run(workspace.python, "-c", "import trainer", PYTHONDONTWRITEBYTECODE="").status == 0
    shutil.rmtree(workspace.site / "trainer/__pycache__")
    assert workspace.kilter("fix", "--undo", PATH="/absent").stdout == "Took back:\n  downgrade hub 7.0 -> 1.2\n"
    assert contents(workspace) == before
    workspace.kilter("fix", "--undo").assert_refused("no change")


def test_undo_does_not_mix_with_a_later_install(drifted):
    fix(drifted)
    put(drifted, "hub==1.1")
    before = contents(drifted)
    drifted.kilter("fix", "--undo").assert_refused("hub-1.2.dist-info has gone since")
    assert contents(drifted) == before


def test_undo_does_not_mix_with_a_removed_package_that_is_back(workspace, index):
    for version in ("1.0", "2.0"):
        index.add("nccl-old", version, {"nccl/libnccl.so.2": library("libnccl.so.2", "int old;")}, tag=NATIVE)
    index.add("nccl-new", "1.0", {"nccl/libnccl.so.2": library("libnccl.so.2", "int new[9999] = {1};")}, tag=NATIVE)
    index.add("app", "1.0", "", ["nccl-old"])
    index.add("app", "2.0", "", ["nccl-new"])
    put(workspace, "app==1.0", "nccl-old==1.0")
    assert workspace.kilter("install", "app==2.0").status == 0
    assert "nccl_old" not in versions(workspace)
    put(workspace, "nccl-old==2.0")
    workspace.kilter("fix", "--undo").assert_refused("nccl_old-2.0.dist-info has come since")


def test_a_failed_download_changes_nothing(drifted, index):
    index.corrupts = "hub"
    before = contents(drifted)
    assert drifted.kilter("fix", "--yes").status == 2
    assert contents(drifted) == before


@pytest.fixture
def tangled(workspace, index):
    """Its repair replaces scripts, data, and part of a folder that another package shares."""
    for version, source in [("1.0", "old = main = 1\n"), ("2.0", "main = 1\n")]:
        files = {
            "space/base/__init__.py": source,
            f"space/only_{version[0]}.py": "",
            f"base-{version}.data/data/share/base/x": version,
        }
        index.add("base", version, files, scripts="base = space.base:main")
    index.add("top", "1.0", {"space/top/__init__.py": "from space.base import old\n"}, ["base"])
    put(workspace, "top", "base==2.0")
    return workspace


def interrupted(workspace, arguments, call, count, fault):
    """Runs kilter with a fault at one of its own system calls. None if it makes fewer of them."""
    log = workspace.home / "trace"
    strace = [
        "strace",
        "-f",
        "-b",
        "execve",
        "-qq",
        "-o",
        log,
        "-e",
        f"trace={call}",
        "-e",
        f"inject={call}:{fault}:when={count}",
    ]
    run = workspace.run(*strace, KILTER, *arguments)
    return run if "INJECTED" in log.read_text() or run.status < 0 else None


@pytest.mark.parametrize("call", ["rename", "fsync"])
def test_a_kill_at_any_point_loses_nothing(tangled, call):
    before, damaged = contents(tangled), 0
    for count in range(1, 100):
        was_killed = interrupted(tangled, ["fix", "--yes"], call, count, "signal=KILL")
        damaged += contents(tangled) != before
        tangled.kilter("fix", "--undo")
        assert contents(tangled) == before, f"after a kill at {call} number {count}"
        if not was_killed:
            break
    assert damaged >= (15 if call == "rename" else 3)


@pytest.mark.parametrize("call", ["rename", "unlink", "unlinkat", "rmdir"])
def test_a_kill_while_undoing_loses_nothing(tangled, call):
    before = contents(tangled)
    fix(tangled)
    repaired = shutil.copytree(tangled.prefix, tangled.home / "repaired", symlinks=True)
    for count in range(1, 100):
        was_killed = interrupted(tangled, ["fix", "--undo"], call, count, "signal=KILL")
        tangled.kilter("fix", "--undo")
        assert contents(tangled) == before, f"after a kill at {call} number {count}"
        if not was_killed:
            break
        shutil.rmtree(tangled.prefix)
        shutil.copytree(repaired, tangled.prefix, symlinks=True)


@pytest.mark.parametrize("count", [1, 2, 3])
def test_a_full_disk_is_taken_back_at_once(tangled, count):
    before = contents(tangled)
    run = interrupted(tangled, ["fix", "--yes"], "fsync", count, "error=ENOSPC")
    assert "No space left on device; nothing was changed" in run.stderr
    assert contents(tangled) == before


def test_a_change_that_was_cut_short_must_be_undone_first(tangled):
    interrupted(tangled, ["fix", "--yes"], "fsync", 2, "signal=KILL")
    tangled.kilter("fix", "--yes").assert_refused("kilter fix --undo")


def test_install_makes_an_environment_whose_scripts_run(workspace, index):
    add_hub_and_trainer(index)
    index.add("tool", "1.0", "import trainer\ndef main(): print('ran')\n", ["trainer"], scripts="tool = tool:main")
    shutil.rmtree(workspace.prefix)
    path = f"{sys.base_prefix}/bin:{workspace.variables['PATH']}"
    run = workspace.kilter("install", "tool", PATH=path)
    assert run.status == 0, run.stderr
    assert workspace.run(workspace.prefix / "bin/tool").stdout == "ran\n"
    assert not list(workspace.site.glob("*/direct_url.json"))


def test_install_breaks_nothing_that_is_there(workspace, index):
    add_hub_and_trainer(index)
    index.add("viewer", "1.0", "", ["hub"])
    index.add("viewer", "2.0", "", ["hub>=2"])
    put(workspace, "trainer==2.0", "hub==1.1")
    assert workspace.kilter("install", "viewer").status == 0
    assert versions(workspace) == {"hub": "1.1", "trainer": "2.0", "viewer": "1.0"}
    assert workspace.kilter("install", "viewer==2.0").status == 1
    assert "already" in workspace.kilter("install", "viewer").stdout


@pytest.mark.parametrize("name", ["pylock.toml", "requirements.txt"])
def test_install_takes_a_lock_and_its_hashes(workspace, index, name):
    add_hub_and_trainer(index)
    workspace.kilter("lock", "trainer", "-o", name)
    text = (workspace.project / name).read_text()
    workspace.write(name, text.replace(index.files["/simple"][2].sha256, "0" * 64))
    assert (workspace.kilter("install", "-r", name).status, versions(workspace)) == (2, {})
    workspace.write(name, text)
    assert workspace.kilter("install", "-r", name).status == 0
    assert versions(workspace) == {"hub": "1.2", "trainer": "2.0"}


def test_a_wheel_that_is_named_again_is_installed_again(workspace, index):
    for build in ("first", "second"):
        file = index.add("ours", "1.0", f"build = '{build}'\n", at="/elsewhere")
        run = workspace.kilter("install", workspace.write(f"{build}/{file.name}", file.data))
        assert run.status == 0, run.stderr
        assert works(workspace, f"import ours; assert ours.build == '{build}'")
    index.add("ours", "2.0")
    assert workspace.kilter("install", "ours>=2").status == 0
    assert versions(workspace) == {"ours": "2.0"}


def test_system_packages(workspace, index):
    viewer = library("libview.so", needs=("libOSMesa.so.8",))
    index.add("view", "1.0", {"view/__init__.py": LOADER.format("libview.so"), "view/libview.so": viewer}, tag=NATIVE)
    workspace.write("bin/apt-get", '#!/bin/sh\necho "$@" >> asked\n').chmod(0o755)
    workspace.write("bin/sudo", '#!/bin/sh\nexec "$@"\n').chmod(0o755)
    workspace.variables["PATH"] = f"{workspace.project}/bin:{workspace.variables['PATH']}"
    run = workspace.kilter("install", "view")
    assert (run.status, (workspace.project / "asked").exists()) == (1, False)
    assert "sudo apt-get install libosmesa6" in run.stdout
    assert workspace.kilter("install", "view", "--system-packages", "--apt-packages", "git,curl").status == 0
    assert (
        workspace.project / "asked"
    ).read_text() == "update\ninstall -y --no-install-recommends libosmesa6 git curl\n"
    workspace.kilter("install", "view", "--apt-packages", "git-").assert_refused("not the name")


@pytest.fixture
def tpu_index(index):
    opener = "import os\ndef runtime(): return os.environ.get('TPU_LIBRARY_PATH')\n"
    for version in ("0.0.20", "0.0.21", "0.0.30"):
        index.add("libtpu", version, {"libtpu/__init__.py": "", "libtpu/libtpu.so": library("libtpu.so")}, tag=NATIVE)
    index.add("jax", "0.7.1", opener, ['libtpu==0.0.20.*; extra == "tpu"'])
    index.add("jax", "0.8.1", opener, ['libtpu==0.0.30.*; extra == "tpu"'])
    pins = ['libtpu==0.0.21; extra == "tpu"', 'jax==0.7.1; extra == "pallas"']
    for minor, day in [(8, "2026-01-01"), (9, "2026-02-01"), (10, "2026-03-01")]:
        core = library("libtorch.so", f"int abi_{minor};")
        files = {"torch/__init__.py": LOADER.format("libtorch.so"), "torch/libtorch.so": core}
        index.add("torch", f"2.{minor}", files, tag=NATIVE, day=day)
        index.add("torchvision", f"0.{minor}", "", [f"torch==2.{minor}"], day=day)
    bridge = library("libxla.so", "extern int abi_9; int *p = &abi_9;", needs=("libtorch.so",))
    files = {
        "torch_xla/__init__.py": "import torch\n" + LOADER.format("libxla.so") + opener,
        "torch_xla/libxla.so": bridge,
    }
    index.add("torch-xla", "2.9", files, pins, tag=NATIVE, day="2026-02-10")
    return index


def test_torch_xla_brings_what_fits_it(workspace, tpu_index):
    run = workspace.kilter("install", "torch-xla==2.9", "--tpu", "v5e")
    assert run.status == 0, run.stdout + run.stderr
    assert versions(workspace) == {"torch_xla": "2.9", "torch": "2.9", "torchvision": "0.9", "libtpu": "0.0.21"}


def test_each_framework_is_locked_its_own_runtime(workspace, tpu_index):
    run = workspace.kilter("lock", "jax[tpu]", "torch_xla[tpu]", "--tpu", "v5e")
    assert "jax 0.7.1, not 0.8.1: torch-xla 2.9 uses JAX" in run.stdout
    beside = tomllib.loads((workspace.project / "runtimes.pylock.toml").read_text())
    assert beside["format"] == 1
    assert {one["framework"]: one["version"] for one in beside["runtimes"]} == {"jax": "0.0.20", "torch-xla": "0.0.21"}
    run = workspace.kilter("install", "-r", "pylock.toml", "--tpu", "v5e")
    assert run.status == 0, run.stdout + run.stderr
    for module, version in [("jax", "0.0.20"), ("torch_xla", "0.0.21")]:
        opened = workspace.run(workspace.python, "-c", f"import {module}; print({module}.runtime())").stdout
        assert f"libtpu-{version}/" in opened


def test_with_tells_what_an_install_would_break(workspace, index):
    add_hub_and_trainer(index)
    put(workspace, "trainer==2.0", "hub==1.2")
    before = contents(workspace)
    run = workspace.check("--with", "hub==2.0", "--json")
    assert (run.status, run.codes) == (1, [("error", "missing-name")])
    assert "upgrade   hub 1.2 -> 2.0" in run.stderr
    assert workspace.check("--with", "hub==1.1").status == 0
    assert contents(workspace) == before


def test_with_builds_nothing(workspace, index):
    index.add_source("paths", "0.1")
    workspace.check("--with", "paths").assert_refused("wheels")
