"""A reporter's list, and the dependencies of a release's own date."""

import pytest

from reproof.environments.context import Context
from reproof.environments.index.release import Release
from reproof.environments.install import dating
from reproof.environments.python.interpreters import Interpreter
from reproof.errors import Untestable
from reproof.repro.environment import Dating, EnvironmentSpec
from tests.packages import PROJECT, commit


def installed(answer):
    return answer["environment"]["packages"]


@pytest.mark.slow
def test_what_cannot_exist_here_is_left_out_and_named(user, index):
    index.add("lib", "1.0")
    index.add("lib", "2.0")
    index.add("pywin", "306", tag="py3-none-win_amd64")
    user.write("list.txt", "Lib==1.0\npywin==306\nprivate==3\n-e /home/me/app\n")
    user.write("bug.py", "import lib", 'dependencies = ["lib==2.0"]')
    cold = user.run("bug.py", "-r", "list.txt")
    assert installed(cold) == {"lib": "1.0"}
    for entry in ("pywin==306", "private==3", "/home/me/app"):
        assert entry in " ".join(cold["notes"])
    assert user.run("bug.py", "-r", "list.txt")["notes"] == cold["notes"]


def test_another_release_never_stands_in_for_one_that_the_script_imports(install_list, index):
    index.add("lib", "2.0")
    index.add("app", "1.0", requires=["lib"])
    with pytest.raises(Untestable, match=r"lib==1\.5\.dev0"):
        install_list("lib==1.5.dev0\napp==1.0\n")


def test_a_lists_pins_hold_against_each_other_and_give_way_to_a_flag(user, index):
    for version in ("1.0", "2.0", "3.0"):
        index.add("dep", version)
        index.add("other", version)
        index.add("lib", version, requires=["dep==2.0"])
    user.write("list.txt", "lib==1.0\ndep==1.0\nother==1.0\n")
    answer = user.run(user.write("bug.py", "import lib"), "-r", "list.txt")
    assert installed(answer)["dep"] == "1.0"
    assert "although they conflict" in answer["notes"][0]
    answer = user.run("bug.py", "-r", "list.txt", "--with", "lib==2.0")
    assert installed(answer) == {"lib": "2.0", "dep": "2.0", "other": "1.0"}
    assert "dep 2.0 for 1.0" in answer["notes"][0]


@pytest.mark.parametrize("name", ["requirements.txt", "uv.lock", "envs/environment.yaml", "Requirements-Dev.TXT"])
def test_the_index_is_never_asked_for_a_file(user, index, name):
    assert user.run(user.write("bug.py", "import os"), "--with", name).is_refusal("-r")
    assert not index.requests


@pytest.fixture
def old_pin(user, index):
    index.add("dep", "1.0", "old = 1", day="2024-01-01")
    index.add("dep", "2.0", day="2025-01-01")
    index.add("lib", "1.0", "from dep import old", requires=["dep"], day="2024-06-01")
    return lambda more="": user.write("bug.py", "import lib", f'dependencies = ["lib==1.0"]\n[tool.reproof]\n{more}')


@pytest.mark.slow
def test_dated_dependencies_are_suggested_when_an_import_fails(user, old_pin):
    assert user("lock", old_pin()).code == 0
    assert "--deps dated" in user.run("bug.py")["notes"][0]
    answer = user.run("bug.py", "--deps", "dated")
    assert installed(answer)["dep"] == "1.0"
    assert "2024-06-01" in answer["notes"][0]


def test_the_header_key_is_locked_and_the_flag_outranks_it(user, old_pin):
    assert user("lock", old_pin('deps = "dated"')).code == 0
    assert installed(user.run("bug.py"))["dep"] == "1.0"
    assert installed(user.run("bug.py", "--deps", "latest"))["dep"] == "2.0"


def test_a_python_of_the_pins_time_comes_first(monkeypatch, tmp_path):
    pythons = [Interpreter(f"3.{minor}.1", tmp_path) for minor in (12, 11, 13, 10, 9, 8)]
    release = Release("1.0", {python.minor: "2021-06-01T00:00:00+00:00" for python in pythons})
    monkeypatch.setattr(dating, "releases_of", lambda *_, **__: [release])
    spec = EnvironmentSpec(requirements=("lib==1.0",), dating=Dating(by_newest_of=("lib==1.0",)))
    order = [attempt.interpreter.minor for attempt in dating.attempts(spec, pythons, Context.default())]
    assert order[:3] == ["3.9", "3.8", "3.10"]


@pytest.mark.slow
def test_a_repository_in_a_list_is_built_when_asked_and_never_replaced_by_a_release(user, index):
    index.add("lib", "1.0")
    commit(user.folder / "tree", "first", PROJECT | {"lib/__init__.py": ""})
    user.write("list.txt", f"-e git+{(user.folder / 'tree').as_uri()}#egg=lib\n")
    words = user.write("bug.py", "import lib", 'dependencies = ["lib==1.0"]'), "-r", "list.txt"
    assert "--build lib" in user.run(*words)["reason"]
    assert installed(user.run(*words, "--build", "lib")) == {"lib": "9.0"}
