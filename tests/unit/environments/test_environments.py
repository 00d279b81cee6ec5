"""Resolving, installing and caching, with the real uv."""

import shutil
from pathlib import Path

import pytest

from reproof.environments.install.uv_messages import classify
from reproof.errors import IndexUnreachable, Untestable
from tests.user import OWN

CHECK = "import lib\nassert lib.VERSION != '1.0', 'the bug'"
SIGNATURE = "\n[[tool.reproof.signature]]\nmatch = 'the bug'"


@pytest.fixture
def bug(user, index):
    index.add("lib", "1.0")
    index.add("lib", "2.0")
    return user.write("bug.py", CHECK, 'dependencies = ["lib==1.0"]' + SIGNATURE)


def environments(user):
    return user("cache", "info", "--json")["counts"]["environments"]


def test_with_replaces_a_requirement_however_it_is_spelled(user, bug):
    assert user.run(bug)["environment"]["packages"] == {"lib": "1.0"}
    answer = user.run(bug, "--with", "LIB == 2.0")
    assert answer["environment"]["packages"] == {"lib": "2.0"}


def test_the_harnesss_own_packages_are_out_of_reach(user):
    script = user.write("bug.py", "import packaging")
    assert user.run(script, "--raises", "ModuleNotFoundError")["verdict"] == "reproduced"


@pytest.mark.parametrize("body", [CHECK, "import pytest, lib\n@pytest.mark.bug\ndef test_it(): lib.VERSION"])
def test_a_source_tree_beside_the_repro_does_not_replace_the_package(user, index, body):
    index.add("lib", "2.0")
    user.write("lib/__init__.py", "raise SystemError")
    user.write("conftest.py")
    assert user.run(user.write("bug.py", body), "--with", "lib")["verdict"] == "absent"


def test_a_built_environment_is_shared_and_needs_no_network(user, index, bug):
    user.run(bug)
    user.run(user.write("other.py", CHECK), "--with", "lib<2")
    assert environments(user) == 1
    index.requests.clear()
    assert user.run(bug)["verdict"] == "reproduced"
    assert index.requests == []

    index.status = 503
    user.variables["PIP_INDEX_URL"] = index.url + "/other"
    answer = user.run(bug)
    assert answer["verdict"] == "reproduced"
    assert "out of reach" in answer["notes"][0]


def test_refresh_looks_for_newer_releases(user, index, bug):
    assert user.run(bug, "--with", "lib")["environment"]["packages"] == {"lib": "2.0"}
    index.add("lib", "3.0")
    assert user.run(bug, "--with", "lib")["environment"]["packages"] == {"lib": "2.0"}
    assert user.run(bug, "--with", "lib", "--refresh")["environment"]["packages"] == {"lib": "3.0"}


@pytest.mark.parametrize("status", [401, 403, 500, 503])
def test_an_index_in_trouble_is_an_error_and_is_not_remembered(install, index, status):
    index.add("lib", "1.0")
    index.status = status
    with pytest.raises(IndexUnreachable, match="cannot reach the package index"):
        install("lib")
    index.status = None
    assert install("lib").packages == {"lib": "1.0"}


def test_an_index_that_is_down_or_switched_off_is_an_error(user, index, bug):
    index.close()
    assert user.run(bug).is_refusal("cannot reach the package index")
    assert user.run(bug, "--git-bisect").code == 128
    user.variables["UV_OFFLINE"] = "1"
    assert user.run(bug).is_refusal("cannot reach the package index")


@pytest.mark.parametrize(("wanted", "cause"), [("lib==9", "no version of lib==9"), ("nothing", "not found")])
@pytest.mark.slow
def test_a_missing_release_is_untestable(user, bug, wanted, cause):
    answer = user.run(bug, "--with", wanted)
    assert answer["verdict"] == "untestable"
    assert answer.code == 125
    assert cause in answer["reason"]


def test_a_build_that_fills_the_disk_is_no_fact_about_the_package():
    output = "error: Failed to build `lib`\n  cause: The build backend returned an error\n[stderr]\nOSError: {}"
    assert isinstance(classify(output.format("no compiler; Failed to fetch"), 1), Untestable)
    assert not isinstance(classify(output.format("[Errno 28] No space left on device"), 1), Untestable)


@pytest.mark.slow
def test_a_damaged_cache_is_rebuilt(user, bug):
    cache = Path(user.variables["REPROOF_CACHE_DIR"])
    for pattern, damage in (("**/bin/python", Path.unlink), ("**/*.json", lambda path: path.write_text("{"))):
        assert user.run(bug)["verdict"] == "reproduced"
        for path in list(cache.glob(pattern)):
            damage(path)
    assert user.run(bug)["verdict"] == "reproduced"


def test_a_native_package_is_built_only_when_asked(user, index):
    built = user.folder / "built"
    index.add_source("lib", "1.0", "VERSION = '1.0'", ["src/fast.c"], on_build=f"open({str(built)!r}, 'w')")
    bug = user.write("bug.py", CHECK, 'dependencies = ["lib"]' + SIGNATURE)
    answer = user.run(bug, "--python", OWN, "--no-isolated")  # so that a build could leave its file
    assert answer["verdict"] == "untestable"
    assert not built.exists()
    assert "--build lib" in answer["reason"]
    assert user.run(bug, "--build", "Lib")["verdict"] == "reproduced"


def test_no_deps_and_named_environments(user, index):
    index.add("lib", "1.0", requires=["huge"])
    index.add("lib", "2.0", requires=["huge"])
    index.add("addon", "1.0", requires=["lib"])
    header = """
        dependencies = ["lib==1.0", "addon"]
        [tool.reproof]
        no-deps = ["Lib"]
        [tool.reproof.envs.recent]
        dependencies = ["lib==2.0"]
    """
    bug = user.write("bug.py", CHECK, header)
    assert user.run(bug)["environment"]["packages"] == {"addon": "1.0", "lib": "1.0"}
    assert user.run(bug, "--env", "recent")["environment"]["packages"] == {"lib": "2.0"}
    assert user.run(bug, "--env", "recnt").is_refusal("bug.py", "did you mean recent?")


@pytest.mark.slow
def test_the_date_binds_all_but_the_users_own_requirements(user, index):
    for version, day in (("1.0", "2020-01-01"), ("2.0", "2022-01-01")):
        index.add("lib", version, day=day, requires=[f"base>={version}"])
        index.add("base", version, day=day)
        index.add("other", version, day=day)
    bug = user.write("bug.py", CHECK, 'dependencies = ["lib", "other"]\n[tool.reproof]\nexclude-newer = 2020-01-01')
    assert user.run(bug)["environment"]["packages"] == {"base": "1.0", "lib": "1.0", "other": "1.0"}
    assert user.run(bug, "--with", "lib==2.0")["environment"]["packages"] == {
        "base": "2.0",
        "lib": "2.0",
        "other": "1.0",
    }


@pytest.mark.parametrize("how", ["--with", "find-links"])
def test_a_rebuilt_wheel_of_the_same_version_is_seen(user, index, how):
    wheels = user.folder / "my wheels"
    wheels.mkdir()
    bug = user.write("bug.py", "import mine\nassert mine.FIXED", "")
    user.variables["PIP_FIND_LINKS"] = str(wheels)
    for fixed, verdict in ((False, "different"), (True, "absent")):
        wheel = shutil.copy(index.add("mine", "1.0", f"FIXED = {fixed}"), wheels)
        index.facts.clear()
        assert user.run(bug, "--with", wheel if how == "--with" else "mine")["verdict"] == verdict


def test_a_new_environment_inherits_bytecode(user, index, bug):
    index.add("base", "1.0")
    for version, body in (("1.0", "import base, lib"), ("2.0", "import os")):
        user.run(user.write("use.py", body), "--with", "base", "--with", f"lib=={version}")
    cache = Path(user.variables["REPROOF_CACHE_DIR"])
    assert [path.stat().st_nlink for path in cache.glob("**/base/__pycache__/*.pyc")] == [2, 2]
    assert [path.stat().st_nlink for path in cache.glob("**/site-packages/lib/__pycache__/*.pyc")] == [1]


def test_a_packages_program_runs_in_its_environment(user, index):
    user.variables["REPROOF_CACHE_DIR"] += " with a space"
    entry = {"lib-1.0.dist-info/entry_points.txt": "[console_scripts]\nlib-tool = lib:main\n"}
    index.add("lib", "1.0", files={"lib/__init__.py": "def main(): pass", **entry})
    user.write("bug.py", "import subprocess\nsubprocess.check_call('lib-tool')")
    assert user.run("bug.py", "--with", "lib")["verdict"] == "absent"
