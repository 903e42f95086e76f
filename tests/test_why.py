import pytest
from native import compile_library

SCALE = "namespace math { int scale(int x) { return 2 * x; } }"
CORE = "namespace math { int scale(int); } int use() { return math::scale(1); }"
LOADER = "import ctypes, os\nctypes.CDLL(os.path.join(os.path.dirname(__file__), 'libcore.so'))\n"
MANGLED = "_ZN4math5scaleEi"
MAPPED = "print(*{line.split()[-1] for line in open('/proc/self/maps') if 'libscale' in line})"


@pytest.fixture
def native(workspace, tmp_path):
    """app imports engine, which opens libcore.so, whose RUNPATH leads to the libscale.so.1 of another wheel."""
    scale = compile_library(tmp_path / "libscale.so.1", SCALE)
    runpath = "-Wl,--enable-new-dtags,-rpath,$ORIGIN/../scale_libs"
    core = compile_library(tmp_path / "libcore.so", CORE, tmp_path / "libscale.so.1", runpath)
    workspace.install("scale-libs", "1.0", {"scale_libs/libscale.so.1": scale})
    workspace.install("other", "3.0", {"other/__init__.py": "", "other/libscale.so.1": scale})
    workspace.install("engine", "2.0", {"engine/__init__.py": LOADER, "engine/libcore.so": core}, ["scale-libs"])
    workspace.install("app", "1.0", {"app/__init__.py": "import engine\n"}, ["engine"])
    workspace.write("old/libscale.so.1", scale)
    workspace.write("train.py", "import app\n")
    return workspace


def why(workspace, *arguments, **variables):
    run = workspace.kilter("why", "--json", *arguments, **variables)
    assert (run.status, run.stderr) == (0, "")
    return run.json["resolutions"]


def files(chain):
    return [step["file"].rpartition("site-packages/")[2] for step in chain]


def test_why_help(workspace, snapshot):
    snapshot(workspace.kilter("why", "--help"))


def test_why_a_library(native, snapshot):
    snapshot(native.kilter("why", "libscale", "train.py", LD_LIBRARY_PATH=str(native.project / "old")))


@pytest.mark.parametrize(("folder", "rule"), [("", "runpath"), ("old", "ld-library-path")])
def test_the_winner_is_the_file_that_really_loads(native, folder, rule):
    (found,) = why(native, "libscale.so.1", LD_LIBRARY_PATH=folder)
    real = native.run(native.python, "-c", f"import engine; {MAPPED}", LD_LIBRARY_PATH=folder)
    assert (found["file"], found["rule"]) == (real.stdout.strip(), rule)
    assert files(found["askers"][0]) == ["engine/libcore.so", "engine/__init__.py", "import engine"]


def test_a_copy_that_was_loaded_first_wins(native):
    (found,) = why(native, "libscale", "-c", "import ctypes; ctypes.CDLL('old/libscale.so.1'); import app")
    assert found["file"] == str(native.project / "old/libscale.so.1")
    assert "loaded already" in found["other_copies"][0]["reason"]


def test_a_missing_library_shows_the_copies_out_of_reach(native):
    (native.site / "scale_libs/libscale.so.1").unlink()
    (found,) = why(native, "libscale", "-m", "train")
    assert found["status"] == "missing"
    assert [(copy["package"], copy["reason"]) for copy in found["other_copies"]] == [
        ("other 3.0", "is not on the search path"),
        ("scale-libs 1.0", "was installed, and is gone"),
    ]


def test_a_library_that_the_code_does_not_reach(native):
    (found,) = why(native, "libscale", "-c", "import other")
    assert (found["status"], files(found["askers"][0])) == ("unused", ["engine/libcore.so"])


def test_an_overwritten_copy_loses(native):
    native.install(
        "rival", "9.0", {"scale_libs/libscale.so.1": (native.project / "old/libscale.so.1").read_bytes() + b"x"}
    )
    (found,) = why(native, "libscale", "train.py")
    assert found["package"] == "rival 9.0"
    assert found["other_copies"][-1]["reason"] == "was overwritten by rival 9.0"


@pytest.mark.parametrize("name", [MANGLED, "math::scale", "math::scale(int)", "scale(int)"])
def test_a_symbol_in_any_spelling(native, name):
    (found,) = why(native, name)
    assert (found["name"], found["demangled"], found["rule"]) == (MANGLED, "math::scale(int)", "local-scope")
    assert found["package"] == "scale-libs 1.0"


def test_a_global_library_takes_a_symbol_over(native):
    compile_library(native.project / "libhook.so", SCALE.replace("2 *", "7 *"))
    code = "import ctypes; ctypes.CDLL('./libhook.so', ctypes.RTLD_GLOBAL); import engine"
    (found,) = why(native, "math::scale", "-c", code)
    assert (found["file"], found["rule"]) == (str(native.project / "libhook.so"), "global-scope")
    assert found["other_copies"][0]["package"] == "scale-libs 1.0"
    call = "; print(ctypes.CDLL(engine.__path__[0] + '/libcore.so')._Z3usev())"
    assert native.run(native.python, "-c", code + call).stdout == "7\n"


def test_a_missing_symbol_stands_beside_its_new_overload(native):
    compile_library(native.project / "old/libscale.so.1", SCALE.replace("int x", "long x"))
    found = why(native, "math::scale", LD_LIBRARY_PATH="old")
    assert [(one["demangled"], one["status"]) for one in found] == [
        ("math::scale(int)", "missing"),
        ("math::scale(long)", "unused"),
    ]


def test_why_a_module(native, snapshot):
    native.write("vendor/engine.py", "")
    snapshot(native.kilter("why", "engine", "--format", "markdown", PYTHONPATH=str(native.project / "vendor")))


def test_modules_that_are_built_in_missing_or_nested(workspace):
    files = {
        "app/__init__.py": "from . import deep\ntry:\n  import extra\nexcept ImportError: pass\n",
        "app/deep.py": "",
    }
    workspace.install("app", "1.0", files, ["extra; extra == 'all'"])
    assert why(workspace, "sys")[0]["rule"] == "built-in"
    assert why(workspace, "app.deep")[0]["askers"][0][0]["file"] == str(workspace.site / "app/__init__.py")
    (missing,) = why(workspace, "extra")
    assert (missing["status"], missing["askers"][0][0]["package"]) == ("missing", "app 1.0")


def test_kind_settles_a_name_that_could_be_several(native):
    assert why(native, "scale")[0]["kind"] == "library"
    assert why(native, "scale", "--kind", "symbol")[0]["name"] == MANGLED


@pytest.mark.parametrize("name", ["nothing", "libnothing.so", "math::scal", "::", "(", "a/", "\033[2J"])
def test_a_name_that_nothing_knows(native, name):
    run = native.kilter("why", name)
    assert (run.status, run.stderr) == (1, "")
    assert run.stdout.splitlines()[-1].startswith("Nothing here has or asks for ")
    assert "\033" not in run.stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [([], "name a"), ([""], "empty"), (["x", "--kind", "file"], "file"), (["x", "-c", "def ("], "syntax error")],
)
def test_bad_input(workspace, arguments, cause):
    workspace.kilter("why", *arguments).assert_refused(cause)
