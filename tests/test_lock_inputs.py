"""What `kilter lock` and `kilter install` read: locks of other tools, projects, and the settings of uv and pip."""

import pytest
from index import PYTHON
from releases import add_hub_and_trainer, locked

SECRET = "s3cret"


@pytest.fixture(autouse=True)
def packages(workspace, index):
    add_hub_and_trainer(index)
    # A setting that is misread must not lead to the public index.
    workspace.variables["HTTPS_PROXY"] = index.origin
    return [index.add("six", "1.0"), index.add("six", "2.0"), index.add("docs", "1.0"), index.add("lint", "1.0")]


def lock(workspace, *arguments, **variables):
    run = workspace.kilter("lock", *arguments, **variables)
    assert run.status == 0, run.stdout + run.stderr
    return locked(workspace.project / "pylock.toml")


def write_pylock(workspace, index, head, *marked):
    text = f"lock-version = '1.0'\n{head}\n"
    for file, marker in marked:
        text += f"[[packages]]\nname = '{file.project}'\nmarker = \"{marker}\"\n"
        text += f"wheels = [{{url = '{index.origin}/files/{file.name}', hashes = {{sha256 = '{file.sha256}'}}}}]\n"
    return workspace.write("pylock.given.toml", text)


def test_a_lock_gives_its_default_groups_and_the_extras_that_are_named(workspace, index, packages):
    markers = [
        "'main' in dependency_groups",
        "'main' not in dependency_groups",
        "'docs' in extras",
        "'mai' in dependency_groups",
    ]
    path = write_pylock(workspace, index, "default-groups = ['main']", *zip(packages, markers, strict=True))
    assert lock(workspace, "--quick", path) == {"six": "1.0"}
    assert lock(workspace, "--quick", path, "--extra", "docs") == {"six": "1.0", "docs": "1.0"}


@pytest.mark.parametrize(
    ("head", "marker", "cause"),
    [
        ("requires-python = '==3.7.*'", "", f"is for Python ==3.7.*, not {PYTHON}"),
        ("environments = [\"os_name == 'nt'\"]", "", "is only for os_name == 'nt'"),
        ("", "colour == 'red'", "cannot read the marker"),
    ],
)
def test_a_lock_for_another_target_is_not_installed(workspace, index, packages, head, marker, cause):
    workspace.kilter("install", write_pylock(workspace, index, head, (packages[0], marker))).assert_refused(cause)


@pytest.mark.parametrize("required", [">=3.7", f">={PYTHON}.50", f"=={PYTHON}.50"])
def test_only_the_minor_version_of_a_locks_python_counts(workspace, index, packages, required):
    path = write_pylock(workspace, index, f"requires-python = '{required}'", (packages[0], ""))
    assert lock(workspace, "--quick", path) == {"six": "1.0"}


def test_a_runtime_must_have_its_own_wheel(workspace, index, packages):
    path = write_pylock(workspace, index, "", (packages[0], ""))
    wheel = f"{{path = '{packages[0].name}', hashes = {{sha256 = '00'}}}}"
    workspace.write(f"runtimes.{path.name}", f"format = 1\n[[runtimes]]\nname = 'libtpu'\nwheel = {wheel}\n")
    workspace.kilter("install", path).assert_refused("a runtime without its wheel")


def test_a_folder_takes_extras(workspace):
    workspace.write(
        "own/pyproject.toml", "[project]\nname = 'own'\nversion = '1'\noptional-dependencies.dev = ['lint']\n"
    )
    assert set(lock(workspace, "--quick", "./own[dev]")) == {"own", "lint"}


def test_an_extra_of_a_project_is_found_however_it_is_spelt(workspace):
    workspace.write(
        "pyproject.toml",
        "[project]\nname = 'own'\nversion = '1'\noptional-dependencies.for_gpu = ['trainer', 'hub>=2']\n",
    )
    assert workspace.kilter("lock", "pyproject.toml", "--extra", "for-gpu").status == 1


def test_nightlies_keep_a_folder_of_a_requirements_file(workspace, index):
    index.add("six", "3.0.dev20261201")
    workspace.write("own/pyproject.toml", "[project]\nname = 'own'\nversion = '1'\n")
    workspace.write("r.txt", "six\n-e ./own\n")
    assert lock(workspace, "--quick", "--nightly", "-r", "r.txt") == {"six": "3.0.dev20261201", "own": None}


@pytest.mark.parametrize("variable", ["UV_CONSTRAINT", "UV_OVERRIDE"])
def test_uvs_variables_hold_in_every_round(workspace, variable):
    workspace.write("held.txt", "six<2\n")
    assert lock(workspace, "trainer", "six", **{variable: "held.txt"}) == {"hub": "1.2", "six": "1.0", "trainer": "2.0"}


def test_a_lock_is_for_its_target_where_uv_would_solve_for_all(workspace, index):
    index.add("app", "1.0", "", ["six; os_name == 'nt'"])
    workspace.write("uv.toml", "[pip]\nuniversal = true\n")
    assert lock(workspace, "--quick", "app", UV_NO_CONFIG="0") == {"app": "1.0"}


def test_what_uv_installs_elsewhere_does_not_pass_for_checked(workspace):
    workspace.write("uv.toml", "[pip]\ntarget = 'vendor'\n")
    run = workspace.kilter("lock", "trainer", UV_NO_CONFIG="0")
    assert (run.status, "take `target` out" in run.stderr) == (2, True)


@pytest.mark.parametrize(
    "text",
    [
        "[global]\n  index-url = {}\n  timeout = 60\n",
        "[global] # ours\nindex_url:\n\t{}\n",
        "\ufeff[install]\r--index-url={}\r",
    ],
)
def test_pips_configuration_is_read_as_pip_does(workspace, index, text):
    del workspace.variables["UV_DEFAULT_INDEX"]
    workspace.write("pip.conf", text.format(index.url))
    assert lock(workspace, "--quick", "six", PIP_CONFIG_FILE="pip.conf") == {"six": "2.0"}


def test_pips_no_index_yields_to_uvs_index(workspace):
    assert lock(workspace, "--quick", "six", PIP_NO_INDEX="1") == {"six": "2.0"}


def test_a_token_in_a_variable_is_not_written(workspace, index):
    index.add("own", "1.0", at=f"/{SECRET}")
    workspace.write("r.in", f"--index-url {index.origin}/${{TOKEN}}\nown\n")
    assert workspace.kilter("lock", "--quick", "r.in", "-o", "r.txt", TOKEN=SECRET).status == 0
    assert SECRET not in (workspace.project / "r.txt").read_text()
    assert lock(workspace, "--quick", "r.txt", TOKEN=SECRET) == {"own": "1.0"}


@pytest.mark.parametrize("asked", [["six @ {}", "hub>9"], ["six @ {} more"], ["six=={}"]])
def test_the_login_in_a_requirement_is_not_shown(workspace, index, packages, asked):
    address = f"http://ada:{SECRET}@{index.host}/files/{packages[0].name}"
    run = workspace.kilter("lock", *(one.format(address) for one in asked))
    assert packages[0].name in run.stdout + run.stderr
    assert SECRET not in run.stdout + run.stderr
