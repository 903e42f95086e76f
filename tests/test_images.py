"""`--image` and `--root`, on small images around Debian's own Python."""

import gzip
import json
import random
import subprocess
import tarfile

import pytest
from binaries import library
from images import (
    FOLDER,
    LIBRARIES,
    SITE,
    Link,
    Store,
    configuration,
    digest,
    gzipped,
    saved_archive,
    system_layer,
    tar,
)

BROKEN = {f"{SITE}/hub.py": "def download(): pass\n", f"{SITE}/trainer.py": "from hub import cached_download\n"}
LOADER = {f"{SITE}/fast.py": "import ctypes\nctypes.CDLL('libfast.so.1')\n"}


def write_layout(workspace, store):
    for name, contents in store.layout().items():
        workspace.write(f"image/{name}", contents)
    return "oci:image"


def layout(workspace, *layers, **start):
    store = Store()
    store.tags["1"] = store.image(*layers, **start)
    return write_layout(workspace, store)


def stored_as(workspace, plain, stored):
    store = Store()
    store.tags["1"] = store.manifest([gzipped(system_layer()), stored], configuration([system_layer(), plain]))
    return write_layout(workspace, store)


def unpacked(workspace, *layers):
    (workspace.project / "root").mkdir()
    for layer in (system_layer(), *map(tar, layers)):
        subprocess.run(["tar", "-xC", workspace.project / "root"], input=layer, check=True)
    return "root"


def verdicts(workspace, image, *modules):
    run = workspace.check("--json", "--image", image, *(f"-cimport {module}" for module in modules))
    assert run.stderr == ""
    return [answer["verdict"] for answer in run.json["answers"]]


def test_every_form_of_an_image_gives_one_result(workspace):
    store = Store()
    store.tags["1"] = store.image(BROKEN)
    saved = saved_archive({"app:1": [system_layer(), tar(BROKEN), tar(BROKEN)]})
    workspace.write("saved.tar", saved)
    workspace.write("saved.tar.gz", gzipped(saved))
    workspace.write("oci.tar", tar(store.layout()))
    references = [write_layout(workspace, store), "oci:image:1", "oci-archive:oci.tar", "docker-archive:saved.tar.gz"]
    references += ["docker-archive:saved.tar", "docker-archive:saved.tar:library/app:1", "docker-archive:saved.tar:@0"]

    expected = workspace.check("--json", "--root", unpacked(workspace, BROKEN), "-c", "import trainer")
    assert (expected.status, expected.codes) == (1, [("error", "missing-name")])
    assert expected.json["findings"][0]["chain"][-1]["file"] == f"/{SITE}/trainer.py"
    assert expected.json["machine"]["os"] == "tiny:1"
    for reference in references:
        run = workspace.check("--json", "--image", reference, "-c", "import trainer")
        assert run.json == expected.json | {"image": reference}


def test_info_and_why_look_inside(workspace):
    image = layout(workspace, LOADER, {f"{LIBRARIES}/libfast.so.1": library("libfast.so.1")})
    assert "system   tiny:1" in workspace.kilter("info", "--image", image).stdout
    why = workspace.kilter("why", "libfast", "-c", "import fast", "--image", image).stdout
    assert " in oci:image on this machine" in why
    assert "/lib/x86_64-linux-gnu/libfast.so.1" in why
    assert "oci:image" not in workspace.check("--image", image, "--format", "markdown", "-c", "").stdout


def test_whiteouts_apply_to_lower_layers_only(workspace):
    lower = {f"{SITE}/{name}.py": "" for name in ("gone", "back", "kept", "old/a", "old/b", "folder/a")}
    upper = {f"{SITE}/{name}": "" for name in ("back.py", "old/b.py", ".wh.back.py", ".wh.gone.py", ".wh.folder")}
    image = layout(workspace, lower, upper | {f"{SITE}/old/.wh..wh..opq": ""})
    assert verdicts(workspace, image, "back", "kept", "old.b") == ["ok"] * 3
    assert verdicts(workspace, image, "gone", "old.a", "folder") == ["error"] * 3


def test_a_folder_that_replaces_a_link_leaves_its_target(workspace):
    lower = {f"{SITE}/real/a.py": "", f"{SITE}/alias": Link("real")}
    image = layout(workspace, lower, {f"{SITE}/alias": FOLDER, f"{SITE}/alias/.wh..wh..opq": ""})
    assert verdicts(workspace, image, "real.a", "alias.a") == ["ok", "error"]


def test_a_hard_link_outlives_its_original(workspace):
    first = {"opt/a.py": "kept = 1\n", f"{SITE}/a.py": Link("./opt/a.py", tarfile.LNKTYPE)}
    second = {f"{SITE}/b.py": Link("opt/a.py", tarfile.LNKTYPE), "opt/a.py": "replaced = 1\n"}
    image = layout(workspace, first, second)
    assert workspace.check("--image", image, "-c", "from a import kept; from b import kept").status == 0
    assert workspace.check("--image", image, "-c", "from b import replaced").status == 1


@pytest.mark.parametrize("option", ["--image", "--root"])
def test_links_never_lead_to_the_host(workspace, option):
    outside = workspace.write("outside.py", "")
    files = {
        "opt/inside.py": "",
        f"{SITE}/absolute.py": Link("/opt/inside.py"),
        f"{SITE}/climbing.py": Link("../" * 30 + "opt/inside.py"),
        f"{SITE}/host.py": Link(str(outside)),
        f"{SITE}/climbing_host.py": Link("../" * 30 + str(outside)),
        f"{SITE}/loop.py": Link("loop.py"),
    }
    place = layout(workspace, files) if option == "--image" else unpacked(workspace, files)
    for module, status in {"absolute": 0, "climbing": 0, "host": 1, "climbing_host": 1, "loop": 1}.items():
        assert workspace.check(option, place, "-c", f"import {module}").status == status, module


@pytest.mark.parametrize("form", [tarfile.PAX_FORMAT, tarfile.GNU_FORMAT])
def test_names_are_read_as_tar_writes_them(workspace, form):
    long = "long" * 40
    names = {f"./{SITE}/{long}.py": "", f"/{SITE}/größe.py": "", f"../../{SITE}/up.py": ""}
    layer = tar(names | {"lib/python3/dist-packages/through.py": ""}, form)
    assert verdicts(workspace, stored_as(workspace, layer, layer), long, "größe", "up", "through") == ["ok"] * 4


def zstd(data):
    return subprocess.check_output(["zstd", "-q"], input=data)


SKIPPABLE_FRAME = b"\x50\x2a\x4d\x18\x03\0\0\0abc"
STORAGE = {
    "zstd": zstd,
    "zstd frames": lambda data: SKIPPABLE_FRAME + zstd(data[:700]) + zstd(data[700:]) + SKIPPABLE_FRAME,
    "gzip members": lambda data: gzip.compress(data[:700]) + gzip.compress(data[700:]),
    "no padding": lambda data: gzip.compress(data.rstrip(b"\0")),
}


@pytest.mark.parametrize("storage", STORAGE)
def test_layers_are_stored_in_many_ways(workspace, storage):
    plain = tar({"filler": bytes(3 << 20), f"{SITE}/last.py": "name = 1"})
    image = stored_as(workspace, plain, STORAGE[storage](plain))
    assert workspace.check("--strict", "--image", image, "-c", "from last import name").status == 0


def test_empty_layers_change_nothing(workspace):
    for empty in (b"", bytes(1024), gzipped(bytes(1024))):
        assert verdicts(workspace, stored_as(workspace, empty, empty), "os") == ["ok"]


def test_the_variables_are_the_images_and_not_the_hosts(workspace):
    files = LOADER | {"opt/lib/libfast.so.1": library("libfast.so.1")}
    image = layout(workspace, files)
    run = workspace.check("--json", "--image", image, "-c", "import fast", LD_LIBRARY_PATH="/opt/lib", VIRTUAL_ENV="/x")
    assert run.codes == [("error", "missing-library")]
    assert verdicts(workspace, layout(workspace, files, Env=["LD_LIBRARY_PATH=/opt/lib"]), "fast") == ["ok"]


def test_the_user_decides_the_home_folder(workspace):
    version = subprocess.check_output(["/usr/bin/python3", "-V"], text=True).split()[1].rpartition(".")[0]
    files = {
        "etc/passwd": "root:x:0:0::/root:/bin/sh\napp:x:1000:1000::/home/app:/bin/sh\n",
        f"home/app/.local/lib/python{version}/site-packages/own.py": "",
    }
    for user, verdict in {"app": "ok", "1000:1000": "ok", "": "error"}.items():
        assert verdicts(workspace, layout(workspace, files, User=user), "own") == [verdict]


def test_the_entry_point_chooses_the_interpreter(workspace):
    venv = {"opt/venv/pyvenv.cfg": "home = /usr/bin\n", "opt/venv/bin/python": Link("/usr/bin/python3")}
    image = layout(workspace, venv, Entrypoint=["/opt/venv/bin/python"], Cmd=["train.py"])
    assert workspace.check("--json", "--image", image).json["environment"]["prefix"] == "/opt/venv"
    assert workspace.check("--json", "--image", image, "-p", "python3").json["environment"]["prefix"] == "/usr"


def test_a_script_is_the_images_or_else_is_mounted(workspace):
    image = layout(workspace, BROKEN, {"app/train.py": "import hub\n"}, WorkingDir="/app")
    workspace.write("train.py", "import trainer\n")
    workspace.write("tools/new.py", "import helper\n")
    workspace.write("tools/helper.py", "import trainer\n")
    assert workspace.check("--image", image, "train.py").status == 0
    run = workspace.check("--json", "--image", image, "tools/new.py")
    assert (run.json["answers"][0]["question"], run.codes) == ("/host/tools/new.py", [("error", "missing-name")])
    workspace.check("--image", image, "absent.py").assert_refused("/app/absent.py")


def test_hardware_is_described_and_the_system_is_not(workspace):
    image = layout(workspace, LOADER, {f"{LIBRARIES}/libfast.so.1": library("libfast.so.1", needs=("libcuda.so.1",))})
    question = ("--json", "--image", image, "-c", "import fast")
    assert workspace.check(*question, "--gpu", "none").codes == [("error", "missing-library")]
    workspace.write("node.json", '{"kilter_target": 1, "os": "rhel:7", "gpus": ["H100"], "driver": "550.54.14"}')
    run = workspace.check(*question, "--target", "node.json")
    assert (run.status, run.json["machine"]["os"], run.json["machine"]["driver"]) == (0, "tiny:1", "550.54.14")
    workspace.check(*question, "--os", "debian:11").assert_refused("its own system")


def test_a_forward_compatibility_driver_in_the_image_counts(workspace):
    compat = "usr/local/cuda/compat/libcuda.so"
    image = layout(
        workspace, {f"{compat}.580.65.06": library("libcuda.so.1"), f"{compat}.1": Link(f"/{compat}.580.65.06")}
    )
    for driver, expected in {"550.54.14": "580.65.06", "590.44.01": None}.items():
        run = workspace.kilter("info", "--json", "--image", image, "--gpu", "H100", "--driver", driver)
        assert run.json["machine"]["compat_driver"] == expected


def test_an_index_gives_the_machines_platform(workspace):
    store = Store()
    other = store.manifest([], configuration([], "arm64"))
    plain, tuned = store.image({f"{SITE}/plain.py": ""}), store.image()
    platforms = {"unknown/unknown": other, "linux/arm64/v8": other, "linux/amd64/v3": tuned, "linux/amd64": plain}
    store.tags = {"both": store.index(platforms), "arm": store.index({"linux/arm64": other}), "lone": other}
    write_layout(workspace, store)
    assert verdicts(workspace, "oci:image:both", "plain") == ["ok"]
    for tag in ("arm", "lone"):
        workspace.check("--image", f"oci:image:{tag}").assert_refused("for linux/arm64, and the machine is linux/amd64")
    run = workspace.kilter("info", "--json", "--image", "oci:image:both", "--platform", "linux/arm64")
    assert (run.json["machine"]["architecture"], run.json["environment"]) == ("aarch64", None)
    workspace.check("--image", "oci:image").assert_refused("one of arm, both, lone")
    workspace.check("--image", "oci:image:nine").assert_refused("no image called nine")


def test_every_part_is_verified(workspace):
    store = Store()
    store.tags["1"] = store.manifest([tar(BROKEN)], configuration([tar(BROKEN)]))
    for name, contents in store.blobs.items():
        write_layout(workspace, store)
        workspace.write("image/blobs/" + name.replace(":", "/"), contents.replace(b"a", b"b", 1))
        workspace.check("--image", "oci:image").assert_refused("does not match its digest")
    saved = saved_archive({"app:1": [tar(BROKEN)]})
    for old, new in ((b"download", b"DOWNLOAD"), (b"amd64", b"AMD64")):
        workspace.write("saved.tar", saved.replace(old, new))
        workspace.check("--image", "docker-archive:saved.tar").assert_refused("does not match its digest")


@pytest.mark.parametrize(
    ("stored", "cause"),
    [
        (gzipped(tar(BROKEN))[:-20], "cut short"),
        (b"\x1f\x8b\x08" + b"\xff" * 50, "gzip data is damaged"),
        (b"\xfd7zXZ\0" + bytes(50), "xz"),
        (b"words " * 200, "not a sound tar archive"),
        (tar({"big": bytes(5000)})[:2000], "ends within /big"),
        (tar({"a": Link("nothing", tarfile.LNKTYPE)}), "hard link to /nothing"),
        (tar({"a": "", "a/b": ""}), "no folder"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_layer_is_named(workspace, stored, cause):
    run = workspace.check("--image", stored_as(workspace, stored, stored))
    run.assert_refused(cause)
    assert digest(stored)[:19] in run.stderr


def test_damage_anywhere_in_an_archive_is_no_crash(workspace):
    chance = random.Random(7)
    saved = saved_archive({"app:1": [tar(BROKEN | {"a" * 200: Link("b" * 200)})]}).rstrip(b"\0")
    filled = [index for index, byte in enumerate(saved) if byte]
    for _ in range(60):
        damaged = bytearray(saved[: chance.choice([None, None, chance.randrange(len(saved))])])
        for index in chance.sample(filled, 2):
            damaged[index : index + 1] = chance.randbytes(1)
        workspace.write("saved.tar", bytes(damaged))
        workspace.check("--image", "docker-archive:saved.tar").assert_refused("saved.tar")


@pytest.mark.slow
def test_filler_is_refused_before_it_fills_the_disk(workspace):
    stored = gzip.compress(bytes(10**7)) * 10_000
    workspace.check("--image", stored_as(workspace, b"", stored)).assert_refused("expands over 100 times")


def test_the_files_of_all_layers_are_counted(workspace):
    layer = tar(dict.fromkeys(map(str, range(2000)), FOLDER))
    store = Store()
    store.tags["1"] = store.manifest([layer] * 601, configuration([]))
    workspace.check("--image", write_layout(workspace, store)).assert_refused("more than 1200000 files")


def test_room_is_checked_first_and_nothing_is_left(workspace):
    scratch = workspace.write("scratch/keep", "").parent
    assert workspace.check("--image", layout(workspace), "-c", "", TMPDIR="scratch").status == 0
    assert [path.name for path in scratch.iterdir()] == ["keep"]
    workspace.check("--image", "oci:image", TMPDIR="absent").assert_refused("TMPDIR")

    store = Store()
    manifest = json.loads(store.blobs[store.image()["digest"]])
    manifest["layers"][0]["size"] = 10**15
    store.tags["1"] = store.put(json.dumps(manifest).encode(), "")
    workspace.check("--image", write_layout(workspace, store)).assert_refused("has room for")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--image", "app.tar"], "docker-archive:"),
        (["--image", "docker-daemon:app:1"], "docker save"),
        (["--image", "127.0.0.1:1/App:1"], "small letters"),
        (["--image", "127.0.0.1:1/app@md5:0"], "sha256"),
        (["--image", "oci:"], "a path must follow"),
        (["--image", "oci:absent"], "index.json"),
        (["--image", "docker-archive:.venv"], "not a regular file"),
        (["--root", "absent"], "not a folder"),
        (["--root", ".venv/include"], "no Python environment"),
        (["--root", ".", "--image", "oci:a"], "either"),
        (["--root", ".", "--platform", "windows"], "linux/amd64"),
        (["--platform", "linux/arm64"], "needs --image"),
    ],
)
def test_a_bad_request_is_refused(workspace, arguments, cause):
    workspace.check(*arguments).assert_refused(cause)
