"""Installs kilter outside the checkout, as users do."""

import os
import shutil
import subprocess
import sys

import pytest
from workspace import ROOT

pytestmark = pytest.mark.slow


def run_installer(command, folder):
    # The same relative paths as in the checkout's build/ let ccache reuse its objects.
    variables = {
        "SKBUILD_BUILD_DIR": "build",
        "CCACHE_BASEDIR": folder,
        "TMPDIR": folder,
        "UV_CACHE_DIR": folder / "uv",
    }
    subprocess.run([sys.executable, "-m", *command], cwd=folder, env=os.environ | variables, check=True)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree, with its uncommitted changes, as a git repository of its own."""
    folder = tmp_path_factory.mktemp("source") / "kilter"
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=ROOT, text=True).split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(ROOT / name, folder / name)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "Copy the working tree"]):
        subprocess.run([*git, *arguments], cwd=folder, check=True)
    return folder


@pytest.fixture(scope="module")
def wheel(repository):
    """Built by way of the source distribution, which shows that to be complete too."""
    run_installer(["uv", "build", "--python", sys.executable, "--out-dir", "dist", repository], repository.parent)
    (built,) = (repository.parent / "dist").glob("*.whl")
    return built


@pytest.mark.parametrize("installer", ["pip", "uv"])
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_kilter_checks(request, broken, repository, tmp_path, installer, source):
    target = request.getfixturevalue("wheel") if source == "wheel" else f"git+{repository.as_uri()}"
    if installer == "pip":
        run_installer(["pip", "--python", broken.python, "install", "--no-cache-dir", target], tmp_path)
    else:
        run_installer(["uv", "pip", "install", "--python", broken.python, target], tmp_path)

    script = broken.prefix / "bin" / "kilter"
    assert script.read_bytes().startswith(b"\x7fELF")
    assert broken.run(script, "check", "-c", "import hub").status == 0

    run = broken.run(broken.python, "-m", "kilter", "check", "--json", "train.py", VIRTUAL_ENV="/elsewhere")
    assert (run.status, run.codes) == (1, [("error", "missing-name")])
