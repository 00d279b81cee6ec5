import shutil

import pytest

from tests.user import ROOT

HEADER = 'dependencies = ["lib==1.0", "other"]\n[tool.reproof.envs.recent]\ndependencies = ["lib==2.0"]'
FORMAT_1 = """\
format = 1

[envs.default]
python = "{python}"
inputs = ["other"]

[envs.default.packages]
other = "1.0"
"""


@pytest.fixture
def bug(user, index):
    index.add("lib", "1.0", requires=["base"])
    index.add("lib", "2.0", requires=["base"])
    index.add("base", "1.0")
    index.add("other", "1.0")
    path = user.write("repros/bug.py", "import lib", HEADER)
    assert user("lock").code == 0
    index.add("lib", "3.0", requires=["base>=2"])
    index.add("base", "2.0")
    index.add("other", "2.0")
    return path


def packages(user, *words):
    return user.run("bug", *words)["environment"]["packages"]


def test_a_lock_holds_every_version_and_no_address(user, bug):
    assert packages(user) == {"base": "1.0", "lib": "1.0", "other": "1.0"}
    assert packages(user, "--env", "recent") == {"base": "1.0", "lib": "2.0"}
    assert not any(word in bug.with_suffix(".lock").read_text() for word in ("/", "127.0.0.1"))


@pytest.mark.slow
def test_pins_give_way_only_where_they_must(user, bug):
    assert packages(user, "--with", "lib==2.0") == {"base": "1.0", "lib": "2.0", "other": "1.0"}
    assert packages(user, "--with", "lib") == {"base": "2.0", "lib": "3.0", "other": "1.0"}


@pytest.mark.slow
def test_a_changed_header_is_noticed_offline_and_relocked_in_place(user, index, bug):
    index.status = 503
    assert user("lock", "--check").code == 0
    bug.write_text(bug.read_text().replace("lib==1.0", "lib==2.0"))
    before = bug.with_suffix(".lock").read_bytes()
    assert user("lock", "--check").code == 1
    assert user("lock").is_refusal("cannot reach")
    assert bug.with_suffix(".lock").read_bytes() == before

    index.status = None
    assert "out of date" in user.run("bug")["notes"][0]
    assert user("lock", "bug", "--json")["written"]
    assert packages(user) == {"base": "1.0", "lib": "2.0", "other": "1.0"}
    user("lock", "--refresh")
    assert packages(user) == {"base": "2.0", "lib": "2.0", "other": "2.0"}


def test_a_local_build_satisfies_the_lock_and_stays_out_of_it(user, index):
    index.add("lib", "1.0", requires=["gpu-runtime"])
    index.add("gpu-runtime", "1.0")
    wheels = user.folder / "wheels"
    wheels.mkdir()
    shutil.move(index.add("lib", "1.0+cpu"), wheels)
    index.facts["lib"].pop()
    user.variables["PIP_FIND_LINKS"] = str(wheels)
    user.write("repros/bug.py", "import lib", 'dependencies = ["lib"]')
    user("lock")
    index.add("gpu-runtime", "2.0")
    assert "cpu" not in (user.folder / "repros/bug.lock").read_text()
    assert packages(user) == {"lib": "1.0+cpu"}
    del user.variables["PIP_FIND_LINKS"]
    assert packages(user) == {"gpu-runtime": "1.0", "lib": "1.0"}


def test_a_pin_that_left_the_index_is_untestable(user, index, bug):
    del index.facts["base"][0]
    assert user.run("bug")["verdict"] == "untestable"


def test_format_1_opens_as_windows_saves_it(user, bug):
    python = user.run("bug")["environment"]["python"].rpartition(".")[0]
    user.write("repros/bug.py", "import other", 'dependencies = ["Other"]')
    bug.with_suffix(".lock").write_text(FORMAT_1.format(python=python), "utf-8-sig", newline="\r\n")
    assert packages(user) == {"other": "1.0"}
    assert user("lock", "--check").code == 0


@pytest.mark.parametrize(
    ("text", "words"),
    [("<<<<<<< HEAD", "delete it"), ("format = 2", "upgrade"), (FORMAT_1.replace("1.0", "1\\n-e ."), "delete it")],
)
def test_a_broken_lock_is_refused(user, text, words):
    user.write("bug.lock", text.format(python="3.11"))
    assert user.run(user.write("bug.py", "import os")).is_refusal("bug.lock", words)


def test_the_corpus_is_locked(user):
    assert user("lock", "--check", cwd=ROOT).code == 0
