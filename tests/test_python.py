"""`kilter.check`, from a package that is laid out as the wheel would be."""

import pytest
from workspace import KILTER, ROOT


@pytest.fixture
def python(broken):
    """Runs code in the environment, after `import kilter`."""
    files = {f"kilter/{path.name}": path.read_text() for path in (ROOT / "python" / "kilter").glob("*.py")}
    broken.install("kilter", "0.1.0", files | {"../../../bin/kilter": ""})
    (broken.prefix / "bin" / "kilter").unlink()
    (broken.prefix / "bin" / "kilter").symlink_to(KILTER)

    def run(code):
        done = broken.run(broken.python, "-c", f"import kilter\n{code}", VIRTUAL_ENV="/elsewhere")
        assert done.status == 0, done.stderr
        return done.stdout

    return run


def test_findings_are_typed(python):
    shown = python("""
from pathlib import Path
report = kilter.check(Path("train.py"), code=["import hub"])
[error] = report.errors
print(bool(report), error.code, error.packages, error.chain[0].line, isinstance(error.advice[0], kilter.Advice))
print([answer.verdict for answer in report.answers])""")
    assert shown == "False missing-name ['trainer', 'hub'] 2 True\n['ok', 'error']\n"


def test_keywords_are_options(python):
    assert python("print(kilter.check('train.py', ignore='missing-name', gpu=None, strict=False).silenced)") == "1\n"
    assert python("print(len(kilter.check(require=['hub<2', 'trainer>1'], strict=True).errors))") == "2\n"
    assert python("open('pins', 'w').write('hub<2'); print(kilter.check(r='pins').verdict)") == "error\n"
    assert python("print(bool(kilter.check(code='import hub', glibc=2.28)))") == "True\n"


def test_the_example_in_the_manual(python):
    code = (ROOT / "docs" / "integrations.md").read_text().split("```python\n")[1].partition("```")[0]
    assert [line.split()[0] for line in python(code).splitlines()] == ["missing-module", "missing-name"]


def test_a_path_is_never_an_option(python, broken):
    broken.write("--strict.py", "import hub")
    assert python("print(kilter.check('--strict.py').verdict)") == "ok\n"


def test_what_cannot_be_checked_raises(python):
    code = "try: kilter.check(gpu='H1000')\nexcept kilter.KilterError as error: print(error)"
    assert "the nearest are H100" in python(code)


def test_a_notebook_shows_a_packages_words_as_text(python, broken):
    broken.install("noisy", "1.0", {"noisy.py": "raise ImportError('<script>')\n"})
    shown = python("print(kilter.check(code='import noisy')._repr_html_())")
    assert "<details open><summary><b>error[import-raises]</b>" in shown
    assert "&lt;script&gt;" in shown
    assert "<script>" not in shown
