"""Compares kilter with a real import of each public module: the verdict, and the files that are loaded."""

from __future__ import annotations

import itertools
import json
import random
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from . import reality
from .reality import Import, real_path
from .sandbox import Sandbox

QUESTIONS_IN_A_CALL = 200  # each answer can list thousands of files


@dataclass
class Selection:
    top_level: bool
    sample: int | None
    seed: int

    def names(self, sandbox: Sandbox) -> list[str]:
        names = reality.public_modules(sandbox, with_submodules=not self.top_level)
        if self.sample is None or self.sample >= len(names):
            return names
        return sorted(random.Random(self.seed).sample(names, self.sample))


@dataclass
class Answer:
    verdict: str  # kilter's, or "none"
    reason: str
    files: set[str] = field(default_factory=set)


def _read_answers(output: str) -> dict[str, Answer]:
    report = json.loads(output)
    answers = {}
    for entry in report["answers"]:
        errors = [
            f"{finding['code']}: {finding['title']}"
            for finding in report["findings"]
            if finding["severity"] == "error" and entry["question"] in finding["affects"]
        ]
        reason = errors[0] if errors else str(entry.get("undecided_because") or "")
        files = set(map(real_path, entry["module_files"] + entry["library_files"]))
        answers[entry["question"]] = Answer(entry["verdict"], reason, files)
    return answers


def _ask(kilter: str, sandbox: Sandbox, questions: list[str]) -> list[Answer]:
    """Where a call gives no answer it is halved, so that one crash costs one question."""
    arguments = [word for question in questions for word in ("-c", question)]
    done = sandbox.run([kilter, "check", "--python", sandbox.python, "--json", "--list-files", *arguments], 300)
    try:
        answers = _read_answers(done.stdout)
        return [answers[question] for question in questions]
    except (ValueError, KeyError, TypeError):
        if len(questions) == 1:
            return [Answer("none", f"exit status {done.status}: {done.stderr.strip()[-200:]}")]
    middle = len(questions) // 2
    return _ask(kilter, sandbox, questions[:middle]) + _ask(kilter, sandbox, questions[middle:])


def _judge(real: Import, answer: Answer) -> str:
    if answer.verdict == "none":
        return "no answer"
    if real.outcome == "fails":
        return "found" if answer.verdict == "error" else "missed"
    return {"ok": "cleared", "error": "false alarm", "undecided": "undecided"}[answer.verdict]


def _share(part: int, whole: int) -> str:
    return f"{part}/{whole} ({part / whole:.1%})" if whole else "0/0"


class Reach:
    """How many imports loaded each file, and for how many of those kilter did not reach it."""

    def __init__(self) -> None:
        self.loaded: Counter[str] = Counter()
        self.unreached: Counter[str] = Counter()

    def add(self, loaded: set[str], reached: set[str]) -> None:
        self.loaded.update(loaded)
        self.unreached.update(sorted(loaded - reached))

    def __str__(self) -> str:
        summed = _share(self.loaded.total() - self.unreached.total(), self.loaded.total())
        return f"{summed} summed over imports, {_share(len(self.loaded - self.unreached), len(self.loaded))} distinct"


class Tally:
    def __init__(self) -> None:
        self.outcomes: Counter[str] = Counter()
        self.verdicts: Counter[str] = Counter()
        self.modules = Reach()
        self.libraries = Reach()

    def add(self, real: Import, package: Import, answer: Answer) -> str:
        verdict = _judge(real, answer)
        self.outcomes[real.outcome] += 1
        self.verdicts[verdict] += 1
        if real.outcome == "works":
            self.modules.add({*real.modules, *package.modules}, answer.files)
            self.libraries.add({*real.libraries, *package.libraries}, answer.files)
        return verdict

    def holds(self, max_false_alarms: float) -> bool:
        few_false_alarms = self.verdicts["false alarm"] <= max_false_alarms * self.outcomes["works"]
        return self.verdicts.total() > 0 and few_false_alarms and not self.verdicts["no answer"]

    def summary(self, most_unreached: int) -> str:
        working, false_alarms = self.outcomes["works"], self.verdicts["false alarm"]
        lines = [
            f"unreached {kind} in {count} imports: {file}"
            for kind, reach in (("module", self.modules), ("library", self.libraries))
            for file, count in reach.unreached.most_common(most_unreached)
        ]
        lines += [
            f"false alarms {false_alarms}/{working} ({1000 * false_alarms / max(working, 1):.1f} per 1,000)",
            f"failures found {_share(self.verdicts['found'], self.outcomes['fails'])}",
            f"undecided {_share(self.verdicts['undecided'], working)}",
            f"no answer {self.verdicts['no answer']}; imports not judged {self.outcomes['unknown']}",
            f"modules reached {self.modules}",
            f"libraries reached {self.libraries}",
        ]
        return "\n".join(lines)


def _real_imports(sandbox: Sandbox, names: list[str], seconds: int) -> Iterator[tuple[str, Import, Import]]:
    """Each name, with what importing it does and what importing its package does."""
    for package, group in itertools.groupby(names, key=lambda name: name.partition(".")[0]):
        wanted = list(group)
        known = reality.import_package(sandbox, package, [name for name in wanted if name != package], seconds)
        yield from ((name, known[name], known[package]) for name in wanted if name in known)


def compare(kilter: str, sandbox: Sandbox, selection: Selection, seconds: int, tally: Tally) -> Iterator[str]:
    """Adds to the tally, and yields a line for each import that is not plainly right."""
    imports = _real_imports(sandbox, selection.names(sandbox), seconds)
    while batch := list(itertools.islice(imports, QUESTIONS_IN_A_CALL)):
        answers = _ask(kilter, sandbox, [f"import {name}" for name, _, _ in batch])
        for (name, real, package), answer in zip(batch, answers, strict=True):
            if real.outcome == "unknown":
                tally.outcomes["unknown"] += 1
                yield f"not judged: import {name}: {real.error}"
            elif (verdict := tally.add(real, package, answer)) not in ("cleared", "found"):
                said = answer.reason or answer.verdict
                yield f"{verdict}: import {name}: really {real.error or 'works'}; said {said}"
