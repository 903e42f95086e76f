"""`kilter job`: what it derives, what it refuses, and what a node then runs."""

import json
import os
import shlex

import pytest
from binaries import library
from images import LIBRARIES, SITE
from launches import AWKWARD, IMAGE, SHOW, cluster_spec, documents, job, start
from test_images import layout
from workspace import KILTER

AWKWARD_VARIABLES = {f"V{index}": text for index, text in enumerate(AWKWARD)}
AWKWARD_OPTIONS = [f"--env={name}={text}" for name, text in AWKWARD_VARIABLES.items()]


def pools(workspace, options):
    run = job(workspace, "vertex", *shlex.split(options))
    assert run.status == 0, run.stderr
    return [(*pool["machineSpec"].values(), pool["replicaCount"]) for pool in run.json["jobSpec"]["workerPoolSpecs"]]


def pod_of(job_spec):
    return job_spec["template"]["spec"]


def stand_in(workspace, name, body):
    workspace.write(f"bin/{name}", f"#!/bin/sh\n{body}\n").chmod(0o755)
    workspace.variables["PATH"] = f"{workspace.project}/bin:{os.defpath}"


def record_arguments(workspace, name):
    stand_in(workspace, name, f'exec {shlex.join(SHOW)} "$@"')


H100 = ("a3-highgpu-8g", "NVIDIA_H100_80GB", 8)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", [("n1-standard-8", "1")]),
        ("--gpu H100 --count 8 --workers 1", [(*H100, "1"), (*H100, "1")]),
        ("--gpu H100 --count 8 --nodes 4", [(*H100, "1"), (*H100, "3")]),
        ("--gpu H100 --machine-type a3-highgpu-8g", [(*H100, "1")]),
        ("--gpu H100 --count 8 --workers 2 --chief-gpu none", [("n1-standard-8", "1"), (*H100, "2")]),
        ("--gpu 'NVIDIA A100-SXM4-80GB' --count 2", [("a2-ultragpu-2g", "NVIDIA_A100_80GB", 2, "1")]),
        ("--gpu a100 --count 16", [("a2-megagpu-16g", "NVIDIA_TESLA_A100", 16, "1")]),
        ("--gpu h100-mega", [("a3-megagpu-8g", "NVIDIA_H100_MEGA_80GB", 8, "1")]),
        ("--gpu NVIDIA_TESLA_T4 --machine-type n1-standard-64", [("n1-standard-64", "NVIDIA_TESLA_T4", 4, "1")]),
        ("--tpu v5e-8", [("ct5lp-hightpu-8t", "2x4", "1")]),
        ("--tpu v6e --count 16 --workers 4", [("ct6e-standard-4t", "4x4", "1")]),
        ("--tpu tpu7x-2x2x2", [("tpu7x-standard-4t", "2x2x2", "1")]),
        ("--tpu v3-32", [("cloud-tpu", "TPU_V3", 32, "1")]),
    ],
)
def test_vertex_machines_are_derived(workspace, options, expected):
    assert pools(workspace, options) == expected


@pytest.mark.parametrize(
    ("platform", "options", "cause"),
    [
        ("vertex", "--gpu H100 --count 3", "has 1, 2, 4 or 8 H100, not 3"),
        ("vertex", "--gpu H100 --count 3 --machine-type n1-standard-8", "choose a3-highgpu-1g, a3-highgpu-2g,"),
        ("vertex", "--gpu T4 --count 1 --machine-type n1-standard-32", "n1-standard-32 has 2 or 4 T4, not 1"),
        ("vertex", "--gpu K80", "Vertex AI has no K80: choose T4,"),
        ("vertex", "--gpu H1000", "the nearest are H100"),
        ("vertex", "--machine-type a3-highgpu-8g", "add --gpu 'H100'"),
        ("vertex", "--count 2", "such as --gpu H100"),
        ("vertex", "--label Team=ml", "label key 'Team'"),
        ("vertex", "--label team=É", "label value 'É'"),
        ("vertex", "--label python=3.10", "label value '3.10'"),
        ("vertex", "--label team", "give a name, = and a value"),
        ("vertex", " ".join(f"--label k{index}=v" for index in range(65)), "at most 64 labels"),
        ("vertex", "--env 1X=y", "variable '1X'"),
        ("vertex", "--name " + "é" * 129, "at most 128 characters"),
        ("vertex", "--tpu v5p-8", "has no TPU v5p: choose v2, v3, v5e, v6e or 7x"),
        ("vertex", "--tpu v5e-16 --gpu L4", "not both"),
        ("vertex", "--tpu v5e-16 --slices 2", "use --platform kubernetes"),
        ("vertex", "--workers 2 --nodes 2", "a chief and 2 workers are 3 nodes"),
        ("vertex", "--chief-gpu L4", "needs --workers"),
        ("vertex", "--nodes 0", "not a whole number from 1"),
        ("vertex", "--image oci:app", "add --pushed-as"),
        ("kubernetes", "--tpu v5e --topology 4x4 --nodes 3", "is 4 hosts of type ct5lp-hightpu-4t"),
        ("kubernetes", "--tpu v5e-16 --workers 3", "is 4 hosts"),
        ("kubernetes", "--tpu v6e-12", "v6e-8 (2x4), v6e-16 (4x4)"),
        ("kubernetes", "--tpu v6e-16 --topology 2x4", "no slice v6e-16 of 2x4"),
        ("kubernetes", "--tpu v6e-4 --slices 2", "is one host"),
        ("kubernetes", "--name My_Job", "name 'My_Job'"),
        ("kubernetes", "--nodes 11 --name " + "a" * 61, "at most 60 characters"),
        ("kubernetes", "--label 'team=a b'", "label value 'a b'"),
        ("kubernetes", "--label 'team=a\n'", "label value"),
        ("kubernetes", "--gpu H100 --count 9", "not 9"),
        ("kubernetes", "--gpu A10G", "--node-selector"),
        ("slurm", "--name 'a\n#SBATCH --uid=0'", "without line breaks"),
        ("slurm", "--spot", "--qos"),
        ("slurm", "--tpu v6e-8", "--tpu is not for Slurm"),
        ("slurm", "--container pyxis", "give the job an --image"),
        ("tpu-vm", "", "give a slice"),
        ("tpu-vm", "--tpu tpu7x-8", "Cloud TPU has no TPU 7x"),
    ],
)
def test_what_the_service_would_refuse_is_refused(workspace, platform, options, cause):
    job(workspace, platform, *shlex.split(options)).assert_refused(cause)


def test_text_that_is_not_utf8_is_refused(workspace):
    job(workspace, "vertex", command=["python", "\udcff"]).assert_refused("must be UTF-8")
    job(workspace, "kubernetes", "--env", "KEY=secret\udcff").assert_refused("the value of KEY is not UTF-8")


def assert_unchanged(run):
    assert run.status == 0, run.stderr
    arguments, variables = run.json
    assert arguments == AWKWARD
    assert variables | AWKWARD_VARIABLES == variables


@pytest.mark.parametrize("expands", [True, False])
def test_text_arrives_unchanged_on_vertex(workspace, expands):
    request = job(workspace, "vertex", *AWKWARD_OPTIONS, "--nodes=3", command=SHOW + AWKWARD).json
    container = request["jobSpec"]["workerPoolSpecs"][0]["containerSpec"]
    assert_unchanged(start(workspace, container, cluster_spec(0, 0), expands=expands))


def test_text_arrives_unchanged_on_kubernetes(workspace):
    labels = {"no": "no", "3.10": "3.10", "example.org/null": "", "on": "1e3"}
    options = [f"--label={key}={value}" for key, value in labels.items()]
    [manifest] = documents(job(workspace, "kubernetes", *AWKWARD_OPTIONS, *options, command=SHOW + AWKWARD))
    assert manifest["metadata"]["labels"] == labels
    assert_unchanged(start(workspace, pod_of(manifest["spec"])["containers"][0], {}))


def test_text_arrives_unchanged_on_slurm(workspace):
    stand_in(workspace, "srun", 'shift; exec "$@"')
    workspace.write("job.sbatch", job(workspace, "slurm", *AWKWARD_OPTIONS, command=SHOW + AWKWARD).stdout)
    assert_unchanged(workspace.run("sh", "job.sbatch"))


def test_text_arrives_unchanged_on_a_tpu_vm(workspace):
    stand_in(workspace, "gcloud", "")
    record_arguments(workspace, "docker")
    request = job(workspace, "tpu-vm", "--tpu=v6e-8", *AWKWARD_OPTIONS, command=SHOW + AWKWARD).json
    words = workspace.run("sh", "-c", request["metadata"]["startup-script"]).json[0]
    variables = dict(word.split("=", 2)[1:] for word in words if word.startswith("--env="))
    image = words.index(IMAGE)
    assert_unchanged(workspace.run(words[image - 1].removeprefix("--entrypoint="), *words[image + 1 :], **variables))


def place(run):
    variables = run.json[1]
    for name in ("NODE_RANK", "MASTER_ADDR", "MASTER_PORT"):
        assert variables[f"PET_{name}"] == variables[name]
    assert variables["PET_NNODES"] == variables["WORLD_SIZE"]
    return int(variables["RANK"]), int(variables["WORLD_SIZE"]), variables["JAX_COORDINATOR_ADDRESS"]


def test_vertex_replicas_find_their_places(workspace):
    request = job(workspace, "vertex", "--gpu=L4", "--count=2", "--workers=2").json
    chief, workers = (pool["containerSpec"] for pool in request["jobSpec"]["workerPoolSpecs"])
    assert place(start(workspace, chief, cluster_spec(0, 0))) == (0, 3, "chief:2222")
    last = start(workspace, workers, cluster_spec(1, 1))
    assert place(last) == (2, 3, "chief:2222")
    assert last.json[1]["PET_NPROC_PER_NODE"] == "2"
    assert last.json[1]["LD_LIBRARY_PATH"] == "/usr/local/nvidia/lib64"


def test_pods_find_their_places(workspace):
    service, manifest = documents(job(workspace, "kubernetes", "--gpu=H100", "--count=3", "--nodes=3"))
    pod = pod_of(manifest["spec"])
    assert (service["metadata"]["name"], service["spec"]["clusterIP"]) == (pod["subdomain"], "None")
    assert pod["containers"][0]["resources"] == {"limits": {"nvidia.com/gpu": 3}}
    run = start(workspace, pod["containers"][0], {"JOB_COMPLETION_INDEX": "2"})
    assert place(run) == (2, 3, "train-0.train:29500")
    assert json.loads(run.json[1]["TF_CONFIG"]) == {
        "cluster": {"worker": [f"train-{index}.train:29500" for index in range(3)]},
        "task": {"type": "worker", "index": 2},
    }


def test_a_chief_of_another_shape_makes_a_job_set(workspace):
    [manifest] = documents(job(workspace, "kubernetes", "--gpu=L4", "--workers=2", "--chief-gpu=none"))
    chief, workers = (pod_of(each["template"]["spec"]) for each in manifest["spec"]["replicatedJobs"])
    assert "nodeSelector" not in chief
    assert workers["nodeSelector"] == {"cloud.google.com/gke-accelerator": "nvidia-l4"}
    address = "train-chief-0-0.train:29500"
    assert place(start(workspace, chief["containers"][0], {"JOB_COMPLETION_INDEX": "0"})) == (0, 3, address)
    last = start(workspace, workers["containers"][0], {"JOB_COMPLETION_INDEX": "1"})
    assert place(last) == (2, 3, address)
    assert json.loads(last.json[1]["TF_CONFIG"])["cluster"]["worker"][2] == "train-workers-0-1.train:29500"


def test_a_variable_that_the_user_gives_is_kept(workspace):
    _, manifest = documents(job(workspace, "kubernetes", "--nodes=2", "--env=MASTER_PORT=7"))
    run = start(workspace, pod_of(manifest["spec"])["containers"][0], {"JOB_COMPLETION_INDEX": "1"})
    assert place(run) == (1, 2, "train-0.train:7")


def test_another_cluster_has_none_of_gkes_labels(workspace):
    [manifest] = documents(job(workspace, "kubernetes", "--gpu=A10G", "--node-selector=pool=gpu"))
    assert pod_of(manifest["spec"])["nodeSelector"] == {"pool": "gpu"}


def test_each_node_checks_itself(broken):
    [manifest] = documents(job(broken, "kubernetes", command=["python", "train.py"]))
    container = pod_of(manifest["spec"])["containers"][0]
    unchecked = start(broken, container, {"PATH": str(broken.python.parent)})
    assert "this node was not checked" in unchecked.stderr
    assert "Traceback" in unchecked.stderr
    (broken.python.parent / "kilter").symlink_to(KILTER)
    checked = start(broken, container, {"PATH": str(broken.python.parent)})
    assert checked.status == 1
    assert "error[missing-name]" in checked.stderr
    assert "Traceback" not in checked.stderr


def test_the_check_does_not_change_which_python_runs(workspace):
    [manifest] = documents(job(workspace, "kubernetes", command=["python3", "-c", "import sys; print(sys.prefix)"]))
    run = start(workspace, pod_of(manifest["spec"])["containers"][0], {"PATH": f"{os.defpath}:{KILTER.parent}"})
    assert (run.stdout, run.stderr) == (workspace.run("python3", "-c", "import sys; print(sys.prefix)").stdout, "")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--image", IMAGE], ["apptainer", "exec", "--nv", f"docker://{IMAGE}"]),
        (["--image", "my train.sif"], ["apptainer", "exec", "--nv", "my train.sif"]),
        (["--image", IMAGE, "--container=pyxis"], ["--container-image=registry.example#team/train:1"]),
        (["--image", "train.sqsh", "--container=pyxis"], ["--container-image=./train.sqsh"]),
    ],
)
def test_slurm_runs_an_image(workspace, options, expected):
    record_arguments(workspace, "srun")
    script = job(workspace, "slurm", "--gpu=H100", "--count=4", *options).stdout
    assert "#SBATCH --gres=gpu:h100:4\n" in script
    words = workspace.run("sh", "-c", script).json[0]
    assert words[1 : words.index("/bin/sh")] == expected


@pytest.mark.parametrize(
    ("tpu", "size", "runtime"),
    [
        ("v5e-16", {"acceleratorType": "v5litepod-16"}, "v2-alpha-tpuv5-lite"),
        ("trillium", {"acceleratorType": "v6e-1"}, "v2-alpha-tpuv6e"),
        ("v4-32", {"acceleratorType": "v4-32"}, "tpu-ubuntu2204-base"),
        ("v5p-512", {"acceleratorConfig": {"type": "V5P", "topology": "4x8x8"}}, "v2-alpha-tpuv5"),
    ],
)
def test_a_tpu_vm_gets_the_runtime_of_its_chip(workspace, tpu, size, runtime):
    request = job(workspace, "tpu-vm", "--tpu", tpu).json
    assert request | size | {"runtimeVersion": runtime} == request


def test_the_printed_command_submits_the_file(workspace):
    stand_in(workspace, "jq", 'printf %s "$*"')
    stand_in(
        workspace, "gcloud", 'for word; do case $word in --config=*) cat "${word#*=}";; *) echo "$word";; esac; done'
    )
    options = ["--name", "it's $(id)", "--label=a=1", "--label=b=", "--location=us-east1", "-o", "my job.json"]
    submit = job(workspace, "vertex", *options).stdout
    assert workspace.run("bash", "-c", submit).stdout.splitlines() == [
        *("ai", "custom-jobs", "create", "--region=us-east1", "--display-name=it's $(id)", "--labels=a=1,b="),
        ".jobSpec my job.json",
    ]


def test_a_file_is_overwritten_only_by_force(workspace):
    path = workspace.write("job.yaml", "mine")
    job(workspace, "kubernetes", "-o", "job.yaml").assert_refused("--force")
    job(workspace, "kubernetes", "-o", "job.yaml", "--force", "--count=2").assert_refused("--gpu")
    assert path.read_text() == "mine"
    assert job(workspace, "kubernetes", "-o", "job.yaml", "--force").stdout == "kubectl apply -f job.yaml\n"
    assert path.read_text() == job(workspace, "kubernetes").stdout


def test_a_broken_environment_gets_no_job(broken):
    run = broken.kilter("job", "--platform=slurm", "--name=x", "-o", "job.sbatch", "--", "python", "train.py")
    assert (run.status, run.stdout) == (1, "")
    assert "error[missing-name]" in run.stderr
    assert not (broken.project / "job.sbatch").exists()
    assert broken.kilter("job", "--platform=slurm", "--name=x", "--", "python", "-c", "import hub").status == 0


def test_the_image_is_checked_for_the_jobs_machine(workspace):
    kernels = library("op.so", needs=("libcudart.so.12",), images="sm_80")
    files = {f"{LIBRARIES}/libcudart.so.12": library("libcudart.so.12")}
    torch = {f"{SITE}/torch/version.py": "\ncuda = '12.4'", f"{SITE}/torch/lib/libtorch_cuda.so": kernels}
    torch |= {f"{SITE}/torch/__init__.py": "", f"{SITE}/torch-2.6.dist-info/METADATA": "Name: torch\nVersion: 2.6\n"}
    image = layout(workspace, files, torch)

    def write(*options):
        named = ["--platform=vertex", "--name=train", "--image", image, "--pushed-as", IMAGE]
        return workspace.kilter("job", *named, *options, "--", "python3", "-c", "import torch")

    assert write("--gpu=A100").json["jobSpec"]["workerPoolSpecs"][0]["containerSpec"]["imageUri"] == IMAGE
    for options, code in [
        ("--gpu=H100", "gpu-arch"),
        ("--gpu=A100 --workers=1 --chief-gpu=T4", "gpu-arch"),
        ("--gpu=A100 --driver=470", "driver-too-old"),
        ("--tpu=v5e-8", "cpu-only-build"),
    ]:
        run = write(*options.split())
        assert (run.status, run.stdout) == (1, "")
        assert f"error[{code}]" in run.stderr
    write("--gpu=GB200").assert_refused("the machine is linux/arm64")
    assert write("--gpu=H100", "--no-check").status == 0


def test_a_job_for_kubernetes(workspace, snapshot):
    options = ["--gpu=H100", "--count=8", "--nodes=2", "--spot", "--label=team=ml"]
    snapshot(job(workspace, "kubernetes", *options, command=["torchrun", "train.py"]))


def test_job_help(workspace, snapshot):
    snapshot(workspace.kilter("job", "--help"))
