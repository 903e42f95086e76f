"""The layers are as CMakeLists.txt and ARCHITECTURE.md say. They share an include path, so a build cannot tell."""

import re

from workspace import ROOT

SOURCE = ROOT / "src"


def layers():
    """What each may use, itself included."""
    usable = {}
    for name, *linked in map(
        str.split, re.findall(r"^kilter_layer\((.*)\)", (ROOT / "CMakeLists.txt").read_text(), re.M)
    ):
        usable[name] = {name}.union(*(usable.get(one, ()) for one in linked))
    return usable


def test_includes_point_only_down():
    usable = layers()
    upward = [
        f"{path.relative_to(SOURCE)} includes {used}/"
        for path in [*SOURCE.rglob("*.cpp"), *SOURCE.rglob("*.h")]
        if not re.search(r"_test\.cpp$|testing", str(path.relative_to(SOURCE)))
        for used in re.findall(r'^#include "(\w+)/', path.read_text(), re.M)
        if used not in usable[path.relative_to(SOURCE).parts[0]]
    ]
    assert upward == []


def test_the_map_lists_each_folder_above_those_that_it_uses():
    text, usable = (ROOT / "ARCHITECTURE.md").read_text(), layers()
    first_column = "".join(re.findall(r"^\| [^|]+", text.partition("\n## ")[0], re.M))
    listed = re.findall(r"`(\w+)/`", first_column)
    assert sorted(listed) == sorted(usable) == sorted(folder.name for folder in SOURCE.iterdir())
    assert [name for place, name in enumerate(listed) if usable[name] & set(listed[:place])] == []
    inner = [folder.name for folder in SOURCE.glob("*/*") if folder.is_dir() and folder.name != "testing"]
    assert [name for name in inner if f"`{name}/`" not in text] == []
