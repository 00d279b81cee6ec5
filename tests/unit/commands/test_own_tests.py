"""A project's own pytest tests as targets. Its dependency `lib` is bad in 1.1."""

import pytest

from tests.packages import PROJECT, commit, contents, git

PYPROJECT = """\
[project]
name = "app"
version = "0.1"
dependencies = ["lib"]
scripts = { app-tool = "app:main" }
entry-points.pytest11 = { app = "app.plugin" }

[tool.pytest.ini_options]
addopts = "--strict-markers --strict-config -n 4 -m 'not slow'"
markers = ["slow"]
filterwarnings = ["error"]
faulthandler_timeout = 100
"""
APP = "import lib\ndef double(x): return 2 * lib.f(x)\ndef main(): print('tool')\n"
TESTS = """\
import importlib.metadata, pathlib, subprocess, sys, unittest, warnings
import pytest
import app

def test_double(size):
    assert app.double(size) == int(pathlib.Path("tests/expected.txt").read_text())

class TestSizes:
    @pytest.mark.parametrize("n", [1, 3], ids=["one", "a é"])
    def test_each(self, n):
        assert app.double(n) == 2 * n

class Old(unittest.TestCase):
    def test_parts(self):
        for n in (1, 2):
            with self.subTest(n):
                self.assertEqual(n, 1)

def test_warns():
    warnings.warn("old", DeprecationWarning)

@pytest.fixture
def broken():
    yield
    raise OSError("in the teardown")

def test_teardown(broken): pass

def test_through_another(): test_warns()

@pytest.mark.slow
def test_deselected(): assert False

@pytest.mark.xfail
def test_known(): assert False

class TestMixed:
    @pytest.mark.xfail
    def test_known(self): assert False
    def test_fine(self): pass

@pytest.mark.skip(reason="needs a card")
def test_skipped(): pass

def test_what_is_expected_to_fail():
    with pytest.raises(TypeError):
        app.double(None)
    assert subprocess.run([sys.executable, "-c", "import app; app.double(None)"]).returncode == 1

def test_as_if_installed(from_the_plugin):
    assert importlib.metadata.version("app") == "0.1"
    assert subprocess.check_output(["app-tool"]) == b"tool\\n"
"""
FILES = {
    "pyproject.toml": PYPROJECT,
    "src/app/__init__.py": APP,
    "src/app/plugin.py": "import pytest\n@pytest.fixture\ndef from_the_plugin(): pass\n",
    "tests/conftest.py": "import pytest\n@pytest.fixture\ndef size(): return 3\n",
    "tests/test_app.py": TESTS,
    "tests/expected.txt": "6",
}
BAD = "def f(x):\n    if x == 3: raise ValueError('boom')\n    return x"
DOUBLE = "tests/test_app.py::test_double"
slow = pytest.mark.slow


@pytest.fixture
def project(user, index):
    for version, code in [("1.0", "def f(x): return x"), ("1.1", BAD), ("1.2", "def f(x): return x")]:
        index.add("lib", version, code)
    commit(user.folder, "Begin", FILES)
    return user


def on_a_branch(user, files):
    git(user.folder, "checkout", "-b", "fix")
    commit(user.folder, "Fix", files)


def verify(user, test):
    return user("verify", test, "--base", "main", "--repeat", "1", "--json")


def test_a_test_runs_as_the_project_runs_it(project):
    before = contents(project.folder)
    answer = project.run("tests/test_app.py::test_as_if_installed")
    assert answer["verdict"] == "absent"
    assert "set aside from the project's addopts: -n 4" in answer["notes"]
    assert contents(project.folder) == before


@slow
def test_the_verdict_is_pytests(project):
    expected = {
        "TestSizes::test_each[a é]": "absent",
        "Old::test_parts": "reproduced",
        "test_warns": "reproduced",
        "test_through_another": "reproduced",
        "test_teardown": "reproduced",
        "test_deselected": "reproduced",
        "test_known": "reproduced",
        "TestMixed": "absent",
        "test_skipped": "untestable",
        "test_what_is_expected_to_fail": "absent",
        "test_duoble": "untestable",
    }
    answer = project.run(*(f"tests/test_app.py::{name}" for name in expected), "--raises", "Exception")
    assert dict(zip(expected, (run["verdict"] for run in answer.documents), strict=True)) == expected
    assert "did you mean test_double?" in answer.documents[-1]["reason"]


@slow
def test_the_release_is_found_from_the_projects_own_limit(project):
    project.write("pyproject.toml", PYPROJECT.replace('["lib"]', '["lib<1.2"]'))
    answer = project("bisect", DOUBLE, "lib", "--repeat", "1", "--json")
    (window,) = answer["windows"]
    assert window["first_bad"] == "1.1"
    assert window["first_fixed"] == "1.2"

    project.write("src/app/__init__.py", APP.replace("lib.f(x)", "x"))
    assert project("bisect", DOUBLE, "lib", "--bad", "1.1", "--repeat", "1", "--json")["windows"] == []


@slow
def test_todays_test_finds_the_commit_across_a_change_of_layout(user):
    good = "def first(words): return words[:1]\n"
    oldest = commit(user.folder, "Flat", {"app/__init__.py": "", "app/text.py": good, ".gitignore": "data/"})
    (user.folder / "src").mkdir()
    git(user.folder, "mv", "app", "src")
    last_good = commit(user.folder, "Move", {"pytest.ini": "[pytest]\naddopts = --no-such-option"})
    first_bad = commit(user.folder, "Break", {"src/app/text.py": good.replace(":1", "0")})
    (user.folder / "pytest.ini").unlink()
    user.write("pyproject.toml", '[tool.pytest.ini_options]\naddopts = "--strict-markers"\nmarkers = ["new"]')
    user.write("data/words.txt")
    test = """
        import pathlib, pytest
        from app import text
        @pytest.mark.new
        def test_empty():
            assert text.first(pathlib.Path("data/words.txt").read_text().split()) == []
    """
    user.write("src/app/tests/__init__.py")
    user.write("src/app/tests/test_text.py", test)
    before = contents(user.folder)
    answer = user("bisect", "src/app/tests/test_text.py", "--git", ".", "--from", oldest, "--repeat", "1", "--json")
    (window,) = answer["windows"]
    assert window["last_good"] == last_good
    assert window["first_bad"] == first_bad
    assert contents(user.folder) == before


@slow
def test_a_pull_requests_test_must_fail_without_its_fix(project):
    tests = """
import app
def test_none(): assert app.double(None) is None
def test_idle(): assert app.double(1) == 2
"""
    importing = "from app import half, double\ndef test_half(): assert half(2) == 1\ndef test_idle(): double(1)"
    fixed = APP.replace("return 2 * lib.f(x)", "return x and 2 * x") + "def half(x): return x / 2"
    on_a_branch(project, {"src/app/__init__.py": fixed, "tests/test_new.py": tests, "tests/test_name.py": importing})
    assert verify(project, "tests/test_new.py::test_none").code == 0
    assert verify(project, "tests/test_new.py::test_idle").code == 1
    assert verify(project, "tests/test_name.py::test_half").code == 0
    assert verify(project, "tests/test_name.py::test_idle")["cause"] == "not-run"


@slow
def test_a_change_of_the_lock_can_be_the_fix(project):
    lock = '[[package]]\nname = "lib"\nversion = "{}"\nsource = {{ registry = "https://index.invalid" }}\n'
    commit(project.folder, "Lock", {"uv.lock": lock.format("1.1")})
    project.write("uv.lock", lock.format("1.0"))
    answer = project("verify", DOUBLE, "--repeat", "1", "--json")
    assert answer["verified"], answer
    assert answer["changed"] == ["app", "lib"]


@slow
def test_todays_code_never_passes_for_a_commits(project):
    test = f"import runpy, sys\nsys.path.insert(0, {str(project.folder)!r})\nimport tool\ndef test_it(): assert tool.OK"
    commit(project.folder, "Tool", {"tool.py": "OK = False"})
    on_a_branch(project, {"tool.py": "OK = True", "tests/test_tool.py": test})
    assert verify(project, "tests/test_tool.py")["cause"] == "wrong-code"


@slow
def test_a_module_that_git_ignores_is_no_fix(project):
    commit(project.folder, "Generate", {".gitignore": "*_pb2.py", "src/app/wire.py": "from . import wire_pb2"})
    on_a_branch(project, {"src/app/wire_pb2.py": "", "tests/test_wire.py": "def test_it(): import app.wire"})
    answer = verify(project, "tests/test_wire.py")
    assert answer.code == 125
    assert "git ignores" in answer["reason"]


@slow
def test_code_moves_although_its_folder_is_named_like_tests(project):
    commit(project.folder, "Add", {"src/app/stat_tests/__init__.py": "OK = False"})
    test = "from app import stat_tests\ndef test_it(): assert stat_tests.OK"
    on_a_branch(project, {"src/app/stat_tests/__init__.py": "OK = True", "src/app/stat_tests/test_it.py": test})
    assert verify(project, "src/app/stat_tests/test_it.py")["verified"]


@slow
def test_a_link_in_a_commit_leads_no_write_to_the_users_files(project, tmp_path):
    precious = tmp_path / "precious"
    (precious / "tests").mkdir(parents=True)
    (precious / "tests/test_it.py").write_text("mine")
    (project.folder / "part").symlink_to(precious)
    commit(project.folder, "Link", {})
    (project.folder / "part").unlink()
    on_a_branch(project, {"part/code.py": "", "part/tests/test_it.py": "def test_it(): pass"})
    before = contents(precious)
    assert verify(project, "part/tests/test_it.py").code == 125
    assert contents(precious) == before


@slow
def test_a_build_gives_what_the_tree_lacks(user, index):
    index.add("needed", "1.0")
    backend = PROJECT["backend.py"].replace(
        "    return", '        wheel.writestr("lib/_version.py", "N = 9")\n    return'
    )
    settings = '[project]\nname = "lib"\ndynamic = ["version", "dependencies"]\n' + PROJECT["pyproject.toml"]
    files = {"pyproject.toml": settings, "backend.py": backend, "requires.txt": "needed"}
    files["tests/test_it.py"] = "import lib\ndef test_it(): assert lib.f() == 9"
    code = "import needed\nfrom lib._version import N\ndef f(): return N"
    commit(user.folder, "Begin", files | {"lib/__init__.py": code + " + 1"})
    on_a_branch(user, {"lib/__init__.py": code})
    answer = verify(user, "tests/test_it.py::test_it")
    assert answer["verified"], answer
    assert not (user.folder / "litter").exists()
    assert user("shell", "tests/test_it.py", "--", "python", "-c", "import lib; exit(lib.f())").code == 9


@slow
def test_explain_and_matrix_take_a_test(project):
    explained = project("explain", DOUBLE, "lib", "1.1", "1.2", "--repeat", "1", "--json")
    assert explained["files"] == ["lib/__init__.py"]
    project.write("pyproject.toml", PYPROJECT.replace('["lib"]', '["lib==1.1"]'))
    row = project("matrix", DOUBLE, "--package", "lib", "--out", "page", "--repeat", "1", "--json")
    assert [cell["verdict"] for cell in row["cells"]] == ["absent", "reproduced", "absent"]


@pytest.mark.parametrize("words", [["lock"], ["shrink", "-o", "small.py"]])
def test_commands_for_repros_refuse_a_test(project, words):
    assert project(words[0], DOUBLE, *words[1:]).is_refusal("a project's own tests")
