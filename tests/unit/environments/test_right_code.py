"""The code that runs is the code that was meant."""

import pytest

from tests.packages import commit, git

GOOD, BAD = "def work(): pass", "def work(): int('bug')"
SIGNATURE = ("--raises", "ValueError")


@pytest.mark.parametrize(
    ("importing", "verdict"),
    [("sys.path.insert(0, '.')\nimport lib", "absent"), ("from src import lib", "untestable")],
)
def test_the_working_tree_never_stands_in_for_a_release(user, index, importing, verdict):
    index.add("lib", "1.0", GOOD)
    for folder in ("lib", "src/lib"):
        user.write(f"{folder}/__init__.py", BAD)
    user.write("bug.py", f"import sys\n{importing}\nlib.work()")
    assert user.run("bug.py", "--with", "lib", *SIGNATURE)["verdict"] == verdict


def edge(user, repository, first):
    user.write("bug.py", "import lib\nlib.work()")
    (window,) = user("bisect", "bug.py", "lib", "--git", repository, "--from", first, *SIGNATURE, "--json")["windows"]
    return [window["last_good"], window["first_bad"]]


@pytest.mark.slow
def test_a_sibling_package_comes_from_the_commit(user):
    good = commit(user.folder, "good", {"lib/__init__.py": "from engine import work", "engine/__init__.py": GOOD})
    bad = commit(user.folder, "bad", {"engine/__init__.py": BAD})
    assert edge(user, ".", good) == [good, bad]


@pytest.mark.slow
def test_a_submodule_is_part_of_its_commit(user):
    app = user.folder / "app"
    sub = user.folder / "sub"
    commit(sub, "good", {"fast.py": GOOD})
    commit(
        app,
        "start",
        {"lib/__init__.py": "try:\n    from .vendor.fast import work\nexcept ImportError:\n    work = int"},
    )
    git(app, "-c", "protocol.file.allow=always", "submodule", "add", sub, "lib/vendor")
    good = commit(app, "good", {})
    commit(app / "lib/vendor", "bad", {"fast.py": BAD})
    bad = commit(app, "bad", {})
    assert edge(user, app, good) == [good, bad]


@pytest.mark.parametrize(
    "setting",
    ['constraint-dependencies = ["Lib==1.0"]', 'constraint-dependencies = ["lib<2"]', "exclude-newer = 2021-01-01"],
)
def test_a_headers_uv_table_is_honoured_or_named(user, index, setting):
    index.add("lib", "1.0", BAD)
    index.add("lib", "2.0", GOOD, day="2022-01-01")
    user.write(
        "bug.py", "import lib\nlib.work()", f'dependencies = ["lib"]\n[tool.uv]\nresolution = "lowest"\n{setting}'
    )
    answer = user.run("bug.py", *SIGNATURE)
    assert answer["verdict"] == "reproduced"
    assert answer["notes"][0].endswith("apply: resolution")


def test_a_package_from_a_repository_is_not_taken_from_the_index(user):
    user.write("bug.py", "import lib", 'dependencies = ["lib"]\n[tool.uv.sources]\nlib = { path = "../lib" }')
    assert "[tool.uv.sources] takes lib" in user.run("bug.py")["reason"]


@pytest.mark.parametrize(
    ("url", "verdict"),
    [
        ("https://private.example/simple", "untestable"),
        ("https://builds.example/whl/cpu", "reproduced"),
        (None, "reproduced"),
    ],
    ids=["another index", "an index of builds for a device", "the user's index"],
)
def test_a_package_from_another_index_is_not_replaced_by_a_namesake(user, index, url, verdict):
    index.add("lib", "1.0", BAD)
    source = (
        f'[tool.uv.sources]\nlib = {{ index = "own" }}\n[[tool.uv.index]]\nname = "own"\nurl = "{url or index.url}"'
    )
    user.write("bug.py", "import lib\nlib.work()", f'dependencies = ["lib==1.0"]\n{source}')
    assert user.run("bug.py", *SIGNATURE)["verdict"] == verdict
