"""Generated and hostile programs. kilter may be unsure of them, but is never wrong, and neither crashes nor hangs."""

import builtins
import importlib
import itertools
import os
import random
import warnings

import pytest
from hostile_programs import HOSTILE
from oracle import as_arguments
from workspace import KILTER, Workspace

NUMBERS = ["0", "1", "2", "-1", "-3", "7", "True", "False"]
TEXTS = ["''", "'a'", "'.'", "' a b '", "'2.10.1'", "'aXa'", "'1'", "'é.'", "'a\\n'"]
# A capital in angle brackets is an Integer, String, List of strings, Dict or Anything.
EXPRESSIONS = {
    "I": "<I>+<I>;<I>-<I>;<I>*<I>;<I>//<I>;<I>%<I>;<I>&<I>;<I>|<I>;<I>>><I>;-<I>;~<I>;len(<S>);len(<L>);len(<D>);"
    "int(<S>);<S>.find(<S>);<S>.rfind(<S>);<S>.count(<S>);<L>.index(<S>);<D>.get(<S>,<I>);max(<I>,<I>);min(<I>,<I>);"
    "<S> in <S>;<S> in <L>;<S> not in <D>;<S><<S>;<L>>=<L>;<A>==<A>;not <A>;<I><<I><=<I>;any(<L>);all(<L>);"
    "<S>.startswith((<S>,<S>));<S>.isdigit();<S>.islower();len(set(<L>)-set(<L>));d.pop(<S>,<I>);d.setdefault(<S>,<I>)",
    "S": "<S>+<S>;<S>*<I>;<S>[<I>];<S>[<I>:<I>];<S>[::<I>];<S>.strip();<S>.rstrip(<S>);<S>.upper();<S>.join(<L>);"
    "<S>.replace(<S>,<S>);<S>.removesuffix(<S>);str(<A>);repr(<A>);'%s-%d'%(<A>,<I>);'{}{!r}'.format(<A>,<A>);"
    "<L>[<I>];<S> or <S>;<S> and <S>;<S> if <A> else <S>;max(<L>);next(iter(<L>),<S>);a.pop();b.pop(<I>)",
    "L": "[<S>,<S>];<L>+<L>;<L>*<I>;<L>[<I>:];<L>[<I>:<I>:<I>];<S>.split();<S>.split(<S>,<I>);<S>.rsplit(<S>,<I>);"
    "<S>.splitlines();list(<S>.partition(<S>));list(<S>.rpartition(<S>));sorted(<L>,key=len,reverse=<I>);list(<S>);"
    "list(<D>);list(reversed(<L>));[x+<S> for x in <L> if <A>];[*<L>,<S>];list(filter(None,<L>));"
    "list(map(str,<D>.values()))",
    "D": "{<S>:<I>,<S>:<I>};{**<D>,<S>:<I>};<D>|<D>;dict.fromkeys(<L>,<I>);dict(zip(<L>,range(<I>)));dict(<D>,a=<I>);"
    "{x:i for i,x in enumerate(<L>,<I>)}",
    "A": "<I>;<S>;<L>;<D>;None;(<I>,<S>);<I>/2",
}
LEAVES = {"I": [*NUMBERS, "n"], "S": [*TEXTS, "s"], "L": ["a", "b", "[]"], "D": ["d", "{}"], "A": ["None", "n", "s"]}
STATEMENTS = (
    "n=<I>;n+=<I>;s=<S>;a=<L>;b=a;a+=<L>;d=<D>;d[<S>]=<I>;del d[<S>];d.update(<D>);a.append(<S>);b.insert(<I>,<S>);"
    "a.remove(<S>);a.sort();b.reverse();a[<I>]=<S>;a[<I>:<I>]=<L>;del b[<I>];s,*b=<L>;for s in list(<L>): n+=<I>"
)
START = "import time\nn,s,a,b,d=1,'a',['a','1'],['.'],{'a':1}\n"


def expand(generator, template, depth):
    for kind, leaves in LEAVES.items():
        while f"<{kind}>" in template:
            options = EXPRESSIONS[kind].split(";") if depth and generator.random() < 0.6 else leaves
            template = template.replace(f"<{kind}>", f"({expand(generator, generator.choice(options), depth - 1)})", 1)
    return template


def programs(seed, conditions):
    """Programs that run, each with a test that is true at its end."""
    generator = random.Random(seed)
    while True:
        lines = [expand(generator, line, 2) for line in generator.choices(STATEMENTS.split(";"), k=3)]
        code = START + "".join(generator.choice(conditions) + line + "\n" for line in lines)
        code += "result=" + expand(generator, generator.choice(["<I>", "<S>", "<L>", "a", "b", "n", "[*d.items()]"]), 2)
        names = {}
        try:
            with warnings.catch_warnings(action="ignore"):
                exec(code, names)
        except (ArithmeticError, LookupError, ValueError):
            continue
        yield code, f"result == {names['result']!r}"


@pytest.fixture(scope="module")
def empty(tmp_path_factory):
    return Workspace(tmp_path_factory.mktemp("limits"))


def check(workspace, questions, seconds=30):
    """The limit on CPU time turns a hang into a status."""
    limited = ["prlimit", f"--cpu={seconds}", "--core=0", KILTER, "check", "--json"]
    return workspace.run(*limited, *as_arguments(questions), KILTER_THREADS="1")


def alarms(workspace, questions):
    answers = check(workspace, questions).json["answers"]
    return [code for code, answer in zip(questions, answers, strict=True) if answer["verdict"] == "error"]


@pytest.mark.parametrize(
    "conditions",
    [
        pytest.param([""], id="straight"),
        pytest.param(["", "if time.time()>0:\n ", "if time.time()<0:\n "], id="unknown-conditions"),
    ],
)
def test_generated_programs(empty, conditions):
    sample = list(itertools.islice(programs(1, conditions), 600))
    assert alarms(empty, [f"{code}\nif not ({test}): import absent" for code, test in sample]) == []
    # Being unsure of everything would pass too.
    assert len(alarms(empty, [f"{code}\nif {test}: import absent" for code, test in sample])) > len(sample) / 5


@pytest.mark.parametrize("name", HOSTILE)
def test_hostile_code(empty, name):
    seconds = 30
    empty.write(empty.site / "hostile.py", HOSTILE[name])
    assert check(empty, ["import hostile"], seconds).status in (0, 1)
    run = check(empty, [HOSTILE[name]], seconds)
    assert run.status in (0, 1) or (run.status == 2 and "cannot check" in run.stderr)


MODELLED = (
    "builtins collections contextlib ctypes dataclasses functools glob importlib importlib.machinery "
    "importlib.metadata importlib.resources importlib.util itertools json operator os os.path pathlib pkgutil "
    "platform re site sys sysconfig types typing"
)
RECEIVERS = ["'a.b'", "[1, 2]", "(1,)", "{'a': 1}", "{1}", "str", "list", "dict", "object", "type", "property()"]
ARGUMENTS = ["None", "-1", "2**62", "1.5", "''", "'a'", "b'a'", "[]", "[[]]", "{}", "(1, 'a')", "int", "len", "sys"]
ARGUMENTS += ["object()", "iter([1])", "lambda *a: a", "sys.argv", "*sys.argv"]


def callables(owner):
    if owner in RECEIVERS:
        return "sys", [f"{owner}.{name}" for name in dir(eval(owner, vars(builtins)))]
    members = vars(importlib.import_module(owner))
    return owner, [f"{owner}.{name}" for name in members if callable(members[name]) and name != "exit"]


@pytest.mark.parametrize("owner", MODELLED.split() + RECEIVERS)
def test_wrong_arguments(empty, owner):
    """Only kilter sees these calls: nothing runs them."""
    generator = random.Random(owner)
    module, functions = callables(owner)
    lists = ["", "key=1", "**sys.argv", *ARGUMENTS]
    lists += [", ".join(generator.choices(ARGUMENTS, k=count)) for count in (2, 3, 4) * 6]
    for number, function in enumerate(functions):
        calls = "".join(f"try: {function}({arguments})\nexcept BaseException: pass\n" for arguments in lists)
        empty.write(f"calls{number}.py", f"import sys, {module}\n{calls}")
    assert check(empty, [f"import calls{number}" for number in range(len(functions))]).status in (0, 1)


def test_long_chains_and_cycles_of_imports(workspace):
    for number in range(1000):
        workspace.write(f"link{number}.py", f"from link{(number + 1) % 1000} import *\n")
    workspace.write("again.py", "import sys\ndel sys.modules['again']\nimport again\n")
    workspace.write("asks.py", "def __getattr__(name):\n    from asks import other\n")
    assert check(workspace, ["import link0", "import again", "from asks import x"]).status in (0, 1)


def test_what_lies_past_a_limit_is_undecided(workspace):
    for number in range(500):
        workspace.write(workspace.site / f"link{number}.py", f"import link{number + 1}\n")
    os.truncate(workspace.write(workspace.site / "large.py", ""), 1 << 40)
    workspace.write(workspace.site / "deep.py", "-" * 5000 + "1")
    answers = check(workspace, ["import link0", "import large", "import deep"]).json["answers"]
    assert [answer["verdict"] for answer in answers] == ["undecided"] * 3
    assert "400 deep" in answers[0]["undecided_because"][0]
    assert "128 MiB" in answers[1]["undecided_because"][0]


def test_modules_that_are_no_files(workspace):
    os.mkfifo(workspace.site / "pipe.py")
    (workspace.site / "loop.py").symlink_to("loop.py")
    (workspace.site / "endless.py").symlink_to("/dev/zero")
    (workspace.site / "folder.py").mkdir()
    questions = ["import pipe", "import loop", "import endless", "import folder"]
    assert [workspace.run(workspace.python, "-c", code).status for code in questions] == [1] * 4
    assert alarms(workspace, questions) == questions
    assert check(workspace, [f"open('{workspace.site}/pipe.py').read()"]).status == 0
