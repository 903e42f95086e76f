"""`kilter lock`, against an index on loopback."""

import os
import sys

import pytest
from binaries import library
from index import NATIVE, PYTHON
from releases import LOADER, add_hub_and_trainer, add_torch, add_torches, locked, manylinux

OLD_GPU = ("--gpu", "sm_61", "--driver", "535")


def lock(workspace, *arguments, **variables):
    run = workspace.kilter("lock", *arguments, **variables)
    assert run.status == 0, run.stdout + run.stderr
    return locked(workspace.project / "pylock.toml")


def refusal(workspace, *arguments):
    run = workspace.kilter("lock", *arguments)
    assert run.status == 1, run.stdout + run.stderr
    assert len(run.stdout.splitlines()) <= 15
    assert not (workspace.project / "pylock.toml").exists()
    return run.stdout


def test_lock_help(workspace, snapshot):
    snapshot(workspace.kilter("lock", "--help"))


def test_a_lock_says_what_it_held_back(workspace, index, snapshot):
    add_hub_and_trainer(index)
    snapshot(workspace.kilter("lock", "trainer"))
    assert locked(workspace.project / "pylock.toml") == {"hub": "1.2", "trainer": "2.0"}


@pytest.mark.parametrize("name", ["pylock.toml", "requirements.txt"])
@pytest.mark.parametrize("installer", ["uv", "pip"])
def test_plain_installers_take_the_lock(workspace, index, name, installer):
    add_hub_and_trainer(index)
    assert workspace.kilter("lock", "trainer", "-o", name).status == 0
    command = {
        "uv": ["uv", "pip", "install", "--python", workspace.python],
        "pip": [sys.executable, "-m", "pip", "--python", workspace.python, "install", "-i", index.url],
    }[installer]
    run = workspace.run(*command, "--require-hashes", "-r", name)
    assert run.status == 0, run.stderr
    assert workspace.run(workspace.python, "-c", "import trainer").status == 0


@pytest.mark.parametrize("order", [("hub", "trainer"), ("trainer", "hub")])
def test_the_order_of_requirements_does_not_lead_to_an_ancient_release(workspace, index, order):
    add_hub_and_trainer(index)
    index.add("trainer", "0.1", day="2019-01-01")
    assert lock(workspace, *order) == {"hub": "1.2", "trainer": "2.0"}


def test_a_pin_is_kept_and_an_ancient_way_round_is_named(workspace, index):
    add_hub_and_trainer(index)
    index.add("trainer", "0.1", day="2019-01-01")
    run = workspace.kilter("lock", "trainer", "hub==2.2")
    assert locked(workspace.project / "pylock.toml") == {"hub": "2.2", "trainer": "0.1"}
    assert "trainer 0.1 is from 2019" in run.stdout


def test_an_extra_of_the_provider_does_not_lead_through_each_release(workspace, index):
    add_hub_and_trainer(index)
    for minor in range(3, 15):
        index.add("hub", f"2.{minor}", "", ['trainer>=3; extra == "trainer"'], day="2026-07-01")
    run = workspace.kilter("lock", "trainer==2.0")
    assert (run.status, run.stderr.count("installed aside")) == (0, 2)


def test_pins_that_cannot_work(workspace, index):
    add_hub_and_trainer(index)
    text = refusal(workspace, "trainer==2.0", "hub>=2")
    assert "uses hub.cached_download" in text
    assert "without hub>=2: hub 1.2, trainer 2.0" in text


def test_a_symbol_is_looked_for_in_other_releases(workspace, index):
    for minor in range(12):
        source = "int parse(void) { return 1; }" if 2 <= minor <= 4 else "int parse_v2(void) { return 1; }"
        files = {"core/__init__.py": LOADER.format("libcore.so"), "core/libcore.so": library("libcore.so", source)}
        index.add("core", f"1.{minor}", files, tag=NATIVE, day=f"2026-{minor + 1:02}-01")
    extension = library("libtext.so", "int parse(void); int run(void) { return parse(); }", needs=("libcore.so",))
    files = {"text/__init__.py": "import core\n" + LOADER.format("libtext.so"), "text/libtext.so": extension}
    index.add("text", "1.0", files, ["core"], tag=NATIVE, day="2026-03-15")
    assert lock(workspace, "core", "text") == {"core": "1.4", "text": "1.0"}
    staged = [file.name.split("-")[1] for file in index.files["/simple"][:12] if index.downloads(file)]
    assert staged == ["1.4", "1.11"]


def test_a_version_guard_is_tried_on_other_releases(workspace, index):
    for minor in range(9):
        index.add("engine", f"1.{minor}", f"__version__ = '1.{minor}'\n")
    guard = "import engine\nif engine.__version__ > '1.3':\n    raise ImportError('engine is too new')\n"
    index.add("car", "1.0", guard, ["engine"])
    assert lock(workspace, "car") == {"car": "1.0", "engine": "1.3"}


def test_a_fault_in_a_submodule_counts(workspace, index):
    add_hub_and_trainer(index)
    index.add("lazy", "1.0", {"lazy/__init__.py": "", "lazy/io.py": "from hub import cached_download\n"}, ["hub"])
    assert lock(workspace, "lazy") == {"hub": "1.2", "lazy": "1.0"}


def test_a_submodule_that_cannot_be_mended_is_only_a_warning(workspace, index):
    add_hub_and_trainer(index)
    files = {"lazy/__init__.py": "", "lazy/io.py": "from hub import never\n", "lazy/plot.py": "import absent\n"}
    index.add("lazy", "1.0", files | {"lazy/cuda.py": "import lazy._cuda\n"}, ["hub"])
    run = workspace.kilter("lock", "lazy", "--json")
    assert (run.status, run.codes) == (0, [("warning", "missing-name")])
    assert "scratch" not in run.stdout


def test_a_forgotten_dependency_is_added_in_a_release_that_has_the_module(workspace, index):
    index.add("setuptools", "80", {"pkg_resources/__init__.py": ""})
    index.add("setuptools", "82")
    index.add("board", "1.0", "import pkg_resources\n")
    assert lock(workspace, "board") == {"board": "1.0", "setuptools": "80"}


def test_a_project_that_took_a_modules_name_later_is_not_added(workspace, index):
    index.add("board", "1.0", "import helpers\n", day="2025-01-01")
    index.add("helpers", "1.0", day="2026-01-01")
    assert "imports helpers" in refusal(workspace, "board")


@pytest.mark.parametrize(
    ("gpu", "driver", "torch"), [("sm_61", "535", "2.7"), ("sm_120", "570", "2.9"), ("sm_90", "580", "2.15")]
)
def test_torch_for_a_gpu_is_found_without_a_download(workspace, index, gpu, driver, torch):
    add_torches(index)
    versions = lock(workspace, "torch", "torchvision", "--quick", "--gpu", gpu, "--driver", driver)
    assert versions == {"torch": torch, "torchvision": "0" + torch[1:]}
    assert not any(map(index.downloads, index.files["/simple"]))
    text = (workspace.project / "pylock.toml").read_text()
    assert "# Quick:" in text
    assert "checked = false" in text


def test_facts_are_cached_by_hash(workspace, index):
    add_torches(index)
    lock(workspace, "torch", "--quick", *OLD_GPU)
    for file in index.files["/simple"]:
        file.name = file.name.replace("-py3-", "-1-py3-")
    index.busy_answers = [404] * 100
    assert lock(workspace, "torch", "--quick", *OLD_GPU, UV_NO_CACHE="1") == {"torch": "2.7"}
    assert len(index.busy_answers) == 100


def test_a_repeat_asks_once_and_sees_a_new_release(workspace, index):
    add_torches(index)
    lock(workspace, "torch", "--quick", *OLD_GPU)
    index.requests.clear()
    assert lock(workspace, "torch", "--quick", *OLD_GPU) == {"torch": "2.7"}
    assert [path for path, _ in index.requests].count("/simple/torch/") == 1
    assert lock(workspace, "torch!=2.7", "--quick", *OLD_GPU) == {"torch": "2.6"}
    add_torch(index, "2.16", "12.6", "sm_60")
    assert lock(workspace, "torch", "--quick", *OLD_GPU) == {"torch": "2.16"}


def test_the_full_check_judges_the_gpu_too(workspace, index):
    add_torches(index)
    run = workspace.kilter("lock", "torch", *OLD_GPU)
    assert "torch 2.7, not 2.15" in run.stdout
    assert "--torch-backend auto" in run.stdout
    assert "checked = true" in (workspace.project / "pylock.toml").read_text()


def test_no_solution_has_a_chain_and_ways_out(workspace, index):
    add_torches(index)
    text = refusal(workspace, "torch", "--gpu", "sm_120", "--driver", "570", "--glibc", "2.17")
    assert "each torch from 2.5 to 2.6 has no kernels for sm_120" in text
    assert "needs glibc 2.28, and the target has 2.17" in text
    assert "on a system with glibc 2.28: torch 2.9" in text

    text = refusal(workspace, "torch>=2.11", "--gpu", "sm_90", "--driver", "550")
    assert "without torch>=2.11: torch 2.9" in text
    assert "with driver 580.65.06: torch 2.15" in text


def test_no_solution_rests_on_no_release_that_was_not_read(workspace, index):
    for minor in range(1, 13):
        add_torch(index, f"2.{minor}", "12.4", "sm_60" if minor == 6 else "sm_90")
    assert lock(workspace, "torch", "--quick", *OLD_GPU) == {"torch": "2.6"}


def test_the_chain_leads_from_the_request_to_a_tag(workspace, index):
    index.add("nvidia-cudnn-cu12", "9.5", tag=manylinux(17))
    index.add("nvidia-cudnn-cu12", "9.8", tag=manylinux(27))
    index.add("jax", "0.5.3", "", ['nvidia-cudnn-cu12>=9.1; extra == "cuda12"'])
    index.add("jax", "0.6.1", "", ['nvidia-cudnn-cu12>=9.8; extra == "cuda12"'])
    text = refusal(workspace, "jax[cuda12]==0.6.1", "--glibc", "2.17")
    assert "jax[cuda12] 0.6.1 needs nvidia-cudnn-cu12>=9.8" in text
    assert "nvidia-cudnn-cu12 9.8 needs glibc 2.27, and the target has 2.17" in text
    assert "without jax==0.6.1: jax 0.5.3" in text
    assert "on a system with glibc 2.27: jax 0.6.1" in text
    # uv knows no glibc between 2.17 and 2.28.
    assert lock(workspace, "jax[cuda12]", "--glibc", "2.26", "--quick") == {"jax": "0.5.3", "nvidia-cudnn-cu12": "9.5"}


def add_two_cuda_families(index):
    for major in (12, 13):
        files = {"nvidia/nccl/lib/libnccl.so.2": library("libnccl.so.2", f"int cuda = {major};")}
        index.add(f"nvidia-nccl-cu{major}", "2.0", files, tag=NATIVE)
    index.add("torch", "2.10", "", ["nvidia-nccl-cu12"])
    index.add("torch", "2.11", "", ["nvidia-nccl-cu13"])
    index.add("jax", "0.4")
    index.add("jax", "0.12", "", [f'nvidia-nccl-cu{major}; extra == "cuda{major}"' for major in (12, 13)])


def test_one_cuda_family(workspace, index):
    add_two_cuda_families(index)
    assert lock(workspace, "jax[cuda12]", "torch", "--quick") == {
        "jax": "0.12",
        "torch": "2.10",
        "nvidia-nccl-cu12": "2.0",
    }


def test_a_release_from_before_an_extra_is_no_way_out(workspace, index):
    add_two_cuda_families(index)
    assert "both install libnccl.so.2" in refusal(workspace, "jax[cuda12]", "torch>=2.11", "--quick")


@pytest.mark.parametrize(("driver", "family"), [("550", "nvidia-nccl-cu12"), ("580", "nvidia-nccl-cu13")])
def test_the_variant_is_chosen_for_the_driver(workspace, index, driver, family):
    add_two_cuda_families(index)
    assert lock(workspace, "jax", "--quick", "--gpu", "H100", "--driver", driver) == {"jax": "0.12", family: "2.0"}


def test_a_build_for_the_cpu_is_said_to_be(workspace, index):
    index.add("torch", "2.6", {"torch/__init__.py": "", "torch/version.py": "\ncuda = None\n"})
    run = workspace.kilter("lock", "torch", "--gpu", "H100", "--driver", "550", "--json")
    assert (run.status, run.codes) == (0, [("warning", "cpu-only-build")])


def test_a_missing_system_library_is_named_and_the_check_goes_on(workspace, index):
    add_hub_and_trainer(index)
    viewer = library("libview.so", needs=("libOSMesa.so.8",))
    source = LOADER.format("libview.so") + "from hub import cached_download\n"
    index.add("view", "1.0", {"view/__init__.py": source, "view/libview.so": viewer}, ["hub"], tag=NATIVE)
    result = workspace.kilter("lock", "view", "--json").json
    assert result["system_libraries"] == ["libOSMesa.so.8"]
    assert locked(workspace.project / "pylock.toml")["hub"] == "1.2"


def test_source_is_built_only_with_notice_and_locked_as_unverified(workspace, index):
    index.add_source("paths", "0.1")
    index.add("logger", "0.1", day="2020-01-01")
    index.add("logger", "2.0", "import paths\n", ["paths", "six"])
    index.add("six", "1.0")
    run = workspace.kilter("lock", "logger", "six")
    assert locked(workspace.project / "pylock.toml") == {"logger": "2.0", "paths": "0.1", "six": "1.0"}
    assert "paths has no wheel, so uv may build it" in run.stderr
    assert "paths 0.1 is unverified" in run.stdout


def test_source_is_the_last_resort_before_no_solution(workspace, index):
    index.add_source("promise", "1.0")
    index.add("client", "2.0", "import promise\nclass RetryError: pass\n", ["promise"])
    index.add("client", "3.0")
    index.add("client", "3.1b1")
    index.add("logger", "1.0", "from client import RetryError\n", ["client"])
    run = workspace.kilter("lock", "logger==1.0")
    assert locked(workspace.project / "pylock.toml") == {"client": "2.0", "logger": "1.0", "promise": "1.0"}
    assert "3.1b1" not in run.stderr


@pytest.mark.parametrize(
    ("name", "contents"),
    [
        ("requirements.in", b"trainer  # ours\n"),
        ("requirements.in", "trainer\r\nabsent; os_name == 'nt'\r\n".encode("utf-16")),
        ("pyproject.toml", b'\xef\xbb\xbf[project]\r\nname = "p"\r\nversion = "1"\r\ndependencies = ["trainer"]\r\n'),
    ],
)
def test_files_as_people_save_them(workspace, index, name, contents):
    add_hub_and_trainer(index)
    workspace.write(name, contents)
    assert lock(workspace, "-r", name) == {"hub": "1.2", "trainer": "2.0"}


def test_another_python_needs_no_interpreter_when_quick(workspace, index):
    index.add("modern", "1.0", tag="py314-none-any")
    assert lock(workspace, "modern", "--python-version", "3.14", "--quick") == {"modern": "1.0"}
    assert 'requires-python = "==3.14.*"' in (workspace.project / "pylock.toml").read_text()
    assert f"Python {PYTHON}" in workspace.kilter("lock", "modern").stdout


def test_a_file_that_a_person_wrote_is_not_overwritten(workspace, index):
    workspace.write("requirements.txt", "trainer\n")
    workspace.kilter("lock", "hub", "-o", "requirements.txt").assert_refused("not a generated lock")
    workspace.kilter("lock", "-r", "requirements.txt", "-o", "requirements.txt").assert_refused("also an input")


def test_no_file_beside_the_lock_is_lost(workspace, index):
    index.add("hub", "1.0")
    draft = workspace.write("pylock.toml.new", "mine")
    shared = workspace.write("../shared.toml", "")
    (workspace.project / "pylock.toml").symlink_to(shared)
    assert lock(workspace, "hub") == locked(shared) == {"hub": "1.0"}
    assert draft.read_text() == "mine"
    os.mkfifo(workspace.project / "pipe")
    workspace.kilter("lock", "hub", "-o", "pipe").assert_refused("not a regular file")
    assert (workspace.project / "pipe").is_fifo()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "name a package"),
        (["a b"], "a b"),
        (["hub\n--no-index"], "line break"),
        (["hub", "-o", "lock.toml"], "pylock.toml"),
        (["hub", "-o", "pylock.TOML"], "must be called pylock.toml"),
        (["-r", "absent.txt"], "absent.txt"),
        (["requirements.txt"], "requirements.txt: No such file"),
        (["./absent[dev]"], "absent: No such file"),
        (["hub", "--python-version", "2.7"], "3.7"),
        (["hub", "--nightly", "20261341"], "YYYYMMDD"),
    ],
)
def test_bad_input(workspace, index, arguments, cause):
    workspace.kilter("lock", *arguments).assert_refused(cause)
