import pytest

# As much of CTranslate2 as `kilter verify` calls.
FRAMEWORK = """
import os, time
def get_cuda_device_count(): return 0
def get_supported_compute_types(device, index): return {}
"""


def install(workspace, result="['int8']", start=""):
    workspace.install("ctranslate2", "4.5.0", {"ctranslate2/__init__.py": start + FRAMEWORK.format(result)})


def test_a_framework_that_works(workspace):
    install(workspace)
    run = workspace.kilter("verify", "--json")
    (trial,) = run.json["trials"]
    assert (run.status, trial["works"], trial["differs"], trial["devices"]) == (0, True, False, ["cpu:0"])
    assert "ctranslate2: works, as predicted" in workspace.kilter("verify").stdout


@pytest.mark.parametrize(
    ("result", "title"),
    [
        ("os.abort()", "crashed (Aborted) while listing its devices"),
        ("time.sleep(60)", "was stopped after 2 s while listing its devices"),
        ("[]", "failed while computing on cpu:0"),
        ("os._exit(0)", "failed while listing its devices"),
    ],
)
def test_what_no_check_predicts_is_a_finding(workspace, result, title):
    install(workspace, result)
    run = workspace.kilter("verify", "--json", "--time-limit", "2" if "sleep" in result else "60")
    assert (run.status, run.codes) == (1, [("error", "runtime-failure")])
    assert run.json["findings"][0]["title"] == f"ctranslate2 4.5.0 {title}"
    assert run.json["trials"][0]["differs"]


def test_a_predicted_failure_keeps_its_cause(workspace):
    install(workspace, start="import absent")
    run = workspace.kilter("verify", "--json")
    assert (run.status, run.codes) == (1, [("error", "missing-module")])
    assert not run.json["trials"][0]["differs"]


def test_it_needs_a_framework(workspace):
    workspace.kilter("verify").assert_refused("is installed")
    workspace.kilter("verify", "jax").assert_refused("jax is not installed")
    workspace.kilter("verify", "numpy").assert_refused("is not one of torch")
    workspace.kilter("verify", "--time-limit", "0").assert_refused("seconds")
