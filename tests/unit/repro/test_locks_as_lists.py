"""What uv.lock, pylock.toml and poetry.lock install."""

import subprocess

import pytest
from packaging.requirements import Requirement
from uv import find_uv_bin

from reproof.errors import UsageError
from reproof.repro.lists import read_list

PROJECT = """
[project]
name = "app"
version = "0.1"
requires-python = ">=3.10"
dependencies = ["base", "colour ; os_name == 'nt'"]
optional-dependencies = { cpu = ["lib==CPU"], gpu = ["lib==GPU", "driver"] }
[dependency-groups]
dev = ["tester"]
docs = ["writer"]
[tool.uv]
conflicts = [[{ extra = "cpu" }, { extra = "gpu" }]]
"""


@pytest.fixture
def uv_lock(list_from, user, index):
    """Has uv lock a project, and reads the lock alone, as a reporter would send it."""
    for name in ("base", "colour", "driver", "tester", "writer"):
        index.add(name, "1.0")
    for version in ("1.2+cpu", "1.2+cu121", "1.3"):
        index.add("lib", version)

    def lock(cpu="1.2+cpu", gpu="1.2+cu121", more="", old=False):
        user.write("pyproject.toml", PROJECT.replace("CPU", cpu).replace("GPU", gpu) + more)
        command = [find_uv_bin(), "lock", "--quiet", "--default-index", index.url]
        variables = {name: value for name, value in user.variables.items() if name != "UV_NO_CONFIG"}
        subprocess.run(command, cwd=user.folder, env=variables, check=True)
        lines = (user.folder / "uv.lock").read_text().splitlines()
        index.requests.clear()
        return list_from("\n".join(line for line in lines if not (old and line.startswith("revision"))))

    return lock


@pytest.mark.parametrize("old", [False, True], ids=["today's uv", "an early uv"])
def test_a_uv_lock_installs_what_uv_sync_does(uv_lock, index, old):
    listed = uv_lock(old=old)
    assert listed.requirements == ("base==1.0", 'colour==1.0; os_name == "nt"', "tester==1.0")
    assert listed.python == ">=3.10"
    assert index.requests == []


def test_the_smallest_extra_that_has_a_needed_package_is_added(uv_lock):
    listed = uv_lock().building({"lib", "writer"})
    assert {"lib==1.2", "writer==1.0"} <= set(listed.requirements)
    assert "driver==1.0" not in listed.requirements
    assert listed.chosen_extras == ("the extra cpu", "the group docs")


@pytest.mark.slow
def test_extras_that_disagree_on_a_needed_release_are_not_guessed_between(uv_lock, user):
    (ambiguous,) = uv_lock(gpu="1.3").building({"lib"}).ambiguous
    assert "lib==1.2 with the extra cpu, and lib==1.3 with the extra gpu" in ambiguous.reason
    user.write("bug.py", "import lib")
    assert "--with lib==VERSION" in user.run("bug.py", "-r", "uv.lock")["reason"]
    assert user.run("bug.py", "-r", "uv.lock", "--with", "lib==1.3")["environment"]["packages"]["lib"] == "1.3"


def test_every_member_of_a_workspace_counts(uv_lock, user):
    user.write("part/pyproject.toml", '[project]\nname = "part"\nversion = "1"\ndependencies = ["writer"]')
    listed = uv_lock(more='workspace = { members = ["part"] }')
    assert "writer==1.0" in listed.requirements
    assert list(dict(listed.left_out)) == ["app", "part"]


def pylock_package(name, more=""):
    wheel = f'{{ url = "https://example.invalid/{name}-1.2-py3-none-any.whl", hashes = {{ sha256 = "00" }} }}'
    return f'[[packages]]\nname = "{name}"\nwheels = [{wheel}]\n{more}\n'


PYLOCK = "".join(
    [
        'lock-version = "1.0"\ncreated-by = "test"\nrequires-python = "==3.12.*"\ndefault-groups = ["main"]\n',
        pylock_package("lib", "marker = \"'main' in dependency_groups\""),
        pylock_package("docs", "marker = \"'docs' in extras\""),
        pylock_package("old", "marker = \"'main' in dependency_groups and python_version < '3.9'\""),
        '[[packages]]\nname = "app"\ndirectory = { path = "." }\n',
        '[[packages]]\nname = "fork"\nvcs = { type = "git", url = "https://example.invalid/f", commit-id = "0a" }\n',
    ]
)


def test_a_pylock_installs_its_default_groups(list_from):
    listed = list_from(PYLOCK)
    always, on_old_pythons = map(Requirement, listed.requirements)
    assert str(always) == "lib==1.2"
    assert on_old_pythons.marker.evaluate({"python_version": "3.8"})
    assert not on_old_pythons.marker.evaluate({"python_version": "3.12"})
    assert set(dict(listed.left_out)) == {"app", "docs", "fork"}
    assert listed.repositories == ("fork @ git+https://example.invalid/f@0a",)
    assert listed.python == "==3.12.*"


POETRY_LOCK = """\
# 训练
[[package]]
name = "Lib"
version = "1.2"
optional = false
[[package]]
name = "colour"
version = "1"
markers = { main = "os_name == 'nt'", dev = "os_name == 'java'" }
[[package]]
name = "huge"
version = "1"
optional = true
[[package]]
name = "fork"
version = "1"
source = { type = "git", url = "https://example.invalid/f", reference = "main", resolved_reference = "0a" }
[metadata]
lock-version = "2.1"
python-versions = "^3.10"
content-hash = "0"
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_poetry_lock_installs_all_but_its_extras(tmp_path, encoding):
    (tmp_path / "poetry.lock").write_text(POETRY_LOCK, encoding, newline="\r\n")
    listed = read_list(tmp_path / "poetry.lock")
    assert listed.requirements == ("lib==1.2", 'colour==1; os_name == "nt" or os_name == "java"')
    assert set(dict(listed.left_out)) == {"huge", "fork"}
    assert listed.python == ">=3.10"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[[package]]\nname =\n", "not a valid uv.lock"),
        ('version = 99\n[[package]]\nname = "a"\nsource = { registry = "x" }\n', "uv cannot read it"),
        ('lock-version = "1.0"\n', "not a valid pylock.toml"),
        (POETRY_LOCK.replace("huge", "lib").replace("true", "false"), "two releases of lib"),
        ('[metadata]\nlock_version = "4.4"\n[[package]]\nname = "a"\n', "pdm.lock"),
        ('{\n "_meta": {\n  "pipfile-spec": 6\n }\n}\n', "Pipfile.lock"),
        ("version: 6\npackages:\n- conda: https://example.invalid/a.conda\n", "pixi lock"),
    ],
)
def test_a_lock_that_cannot_be_read_is_refused_by_name(list_from, text, cause):
    with pytest.raises(UsageError, match=cause):
        list_from(text)
