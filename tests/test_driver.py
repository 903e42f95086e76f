"""This machine's NVIDIA driver, made up: kilter runs with folders of the test mounted over /proc, /sys and /dev."""

import json
import os
import shlex
import subprocess

import pytest
from binaries import library
from test_machines import install_torch
from workspace import KILTER

OWN_MOUNTS = ["unshare", "-m" if os.geteuid() == 0 else "-rm"]
KERNEL = "550.54.14"
pytestmark = pytest.mark.skipif(
    subprocess.run([*OWN_MOUNTS, "true"]).returncode != 0 or os.path.exists("/dev/nvidiactl"),
    reason="needs a mount namespace, and no real driver",
)


@pytest.fixture
def node(workspace):
    install_torch(workspace)
    workspace.write("node/proc/driver/nvidia/version", f"NVRM version: NVIDIA UNIX x86_64 Kernel Module  {KERNEL}\n")
    set_model(workspace, "NVIDIA H100 80GB HBM3")
    workspace.write("node/dev/nvidia0", "")
    workspace.write("node/sys/empty", "")
    libcuda(workspace, "driver", KERNEL)
    return workspace


def set_model(node, model):
    node.write("node/proc/driver/nvidia/gpus/0000:00:06.0/information", f"Model: {model}\nDevice Minor: 0\n")


def libcuda(node, folder, version, accepts=None):
    note = json.dumps(json.dumps({"driver": accepts}))
    source = f'__attribute__((section(".note.cuda.fwd_compatibility"))) const char note[] = {note};' if accepts else ""
    path = node.write(f"{folder}/libcuda.so.{version}", library("libcuda.so.1", source))
    path.with_name("libcuda.so.1").symlink_to(path.name)


def compiler(node, folder, version):
    path = node.write(f"{folder}/libnvidia-ptxjitcompiler.so.{version}", library("libnvidia-ptxjitcompiler.so.1"))
    path.with_name("libnvidia-ptxjitcompiler.so.1").symlink_to(path.name)


def kilter(node, *arguments, folders=("driver",), **variables):
    mounts = " && ".join(f"mount --no-mtab --bind node/{name} /{name}" for name in ("sys", "dev", "proc"))
    variables["LD_LIBRARY_PATH"] = ":".join(str(node.project / folder) for folder in folders)
    return node.run(*OWN_MOUNTS, "sh", "-c", f'{mounts} && exec "$@"', "sh", KILTER, *arguments, **variables)


def check(node, *folders, **variables):
    return kilter(node, "check", "--json", "-c", "import torch", folders=folders, **variables)


def test_the_drivers_own_library_is_fine(node):
    assert check(node, "driver").json["answers"][0]["verdict"] == "ok"


def test_a_gpu_without_the_library(node):
    assert check(node, "nothing").codes == [("error", "missing-library")]
    assert kilter(node, "check", "--json", "-c", "import os", folders=["nothing"]).codes == []
    described = kilter(node, "check", "--json", "-c", "import torch", "--gpu=H100", folders=["nothing"])
    assert described.codes == []


@pytest.mark.parametrize(
    ("make", "code"),
    [
        (lambda node: node.write("bad/libcuda.so.1", library("libcuda.so.1", "", "-nostdlib")), "missing-library"),
        (lambda node: node.write("bad/libcuda.so.1", ""), "damaged-file"),
        (lambda node: libcuda(node, "bad", "535.104.05", [525, 535]), "build-mismatch"),
        (lambda node: libcuda(node, "bad", "580.65.06", [535, 570]), "build-mismatch"),
    ],
    ids=["a stub", "an empty file", "an older branch", "a newer one for other branches"],
)
def test_a_library_that_cannot_drive_the_gpu(node, make, code):
    make(node)
    assert check(node, "bad").codes == [("error", code)]
    assert check(node, "bad", "driver").codes == [("error", "shadowed-library")]
    assert check(node, "driver", "bad").codes == []
    mended = kilter(node, "run", "--print-env", "--", "python", "-c", "import torch", folders=["bad", "driver"])
    assert f"export LD_LIBRARY_PATH={shlex.quote(str(node.project / 'driver'))}\n" in mended.stdout


def test_forward_compatibility_is_for_data_centres(node):
    libcuda(node, "newer", "580.65.06", [535, 550])
    compiler(node, "newer", "580.65.06")
    libcuda(node, "silent", "560.28.03")
    assert check(node, "newer").codes == []
    libcuda(node, "older", "550.40.07", [535, 550])
    assert check(node, "older").codes == [("warning", "build-mismatch")]
    assert check(node, "silent").codes == [("warning", "build-mismatch")]
    set_model(node, "NVIDIA GeForce RTX 4090")
    assert check(node, "newer").codes == [("error", "build-mismatch")]


def test_forward_compatibility_needs_the_compiler_of_its_package(node):
    libcuda(node, "newer", "580.65.06", [535, 550])
    assert check(node, "newer").codes == [("warning", "build-mismatch")]
    compiler(node, "driver", KERNEL)
    assert check(node, "newer", "driver").codes == [("warning", "build-mismatch")]
    compiler(node, "newer", "580.65.06")
    assert check(node, "newer", "driver").codes == []


def test_a_gpu_that_is_hidden_by_mistake(node):
    verdicts = [check(node, CUDA_VISIBLE_DEVICES=value).json["answers"][0]["verdict"] for value in ("", "-1", "1")]
    assert verdicts == ["ok", "ok", "undecided"]


@pytest.mark.parametrize(("driver", "is_reported"), [(None, True), ("nouveau", True), ("vfio-pci", False)])
def test_a_gpu_with_no_driver_loaded(workspace, driver, is_reported):
    install_torch(workspace)
    workspace.write("node/dev/empty", "")
    workspace.write("node/proc/bus/pci/devices", "0030\t10de2335\t0\n0031\t10de22a3\t0\n")
    for address, kind in (("0000:00:07.0", "0x068000"), ("0000:00:06.0", "0x030200")):
        workspace.write(f"node/sys/bus/pci/devices/{address}/vendor", "0x10de\n")
        gpu = workspace.write(f"node/sys/bus/pci/devices/{address}/class", f"{kind}\n")
    if driver:
        gpu.with_name("driver").symlink_to(f"../../drivers/{driver}")
    assert check(workspace).codes == [("warning", "driver-too-old")] * is_reported
    assert ("1 without NVIDIA's driver" in kilter(workspace, "info").stdout) == is_reported
    assert kilter(workspace, "check", "--json", "-c", "import os").codes == []
