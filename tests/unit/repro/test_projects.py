"""What is read from a project's files for one of its tests."""

import textwrap

import pytest

from reproof.errors import UsageError
from reproof.repro.experiment import resolve
from reproof.repro.overrides import Overrides
from reproof.repro.targets import load

TEST = "def test_it():\n    pass\n"
APP = '[project]\nname = "app"\nversion = "1"\ndependencies = ["lib"]\n'
SETUP_CFG = (
    "[metadata]\nname = app\n[options]\ninstall_requires =\n  lib  # why\n[options.extras_require]\ntest = pytest"
)
POETRY = """
[tool.poetry]
name = "app"
[tool.poetry.dependencies]
python = "^3.9"
lib = "^0.2.1"
other = { version = "~1.2", extras = ["a"] }
heavy = { version = "*", optional = true }
[tool.poetry.group.test.dependencies]
pytest = "8.0.0"
"""
FORKED_LOCK = """
version = 1
[[package]]
name = "app"
version = "1"
source = { editable = "." }
[[package]]
name = "lib"
version = "1.0"
source = { registry = "https://index.invalid" }
resolution-markers = ["python_full_version < '3.10'"]
wheels = [
    { url = "https://index.invalid/lib.whl", hash = "sha256:00" },
]
[[package]]
name = "lib"
version = "2.0+cpu"
source = { registry = "https://index.invalid" }
resolution-markers = ["python_full_version >= '3.10'"]
"""


@pytest.fixture
def write(tmp_path):
    def write_project(files, test="tests/test_it.py"):
        (tmp_path / ".git").mkdir()
        for name, text in {test: TEST, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(textwrap.dedent(text), encoding="utf-8")
        return f"{tmp_path / test}::test_it"

    return write_project


def pyproject(text):
    return {"pyproject.toml": APP + text}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (pyproject('[dependency-groups]\ntest = ["pytest"]\ndev = ["ruff"]'), "lib pytest"),
        (pyproject('[dependency-groups]\ndev = [{include-group = "A"}, "b"]\na = ["pytest"]'), "lib pytest b"),
        (pyproject('[project.optional-dependencies]\ntests = ["pytest", "App[io]"]\nio = ["h5"]'), "lib pytest h5"),
        (pyproject('[project.optional-dependencies]\nci = ["pytest"]\ndocs = ["sphinx"]'), "lib pytest"),
        (
            pyproject('[dependency-groups]\ndev = ["pytest", "ruff", "tox"]') | {"conftest.py": "# tox"},
            "lib pytest tox",
        ),
        (pyproject('[tool.uv]\ndev-dependencies = ["pytest"]'), "lib pytest"),
        (pyproject('[tool.pytest.ini_options]\nrequired_plugins = ["pytest-mock"]'), "lib pytest-mock"),
        (pyproject('[dependency-groups]\nio = ["h5", "zarr"]') | {"conftest.py": "import h5"}, "lib h5"),
        (pyproject("") | {"tox.ini": "[testenv]\ndeps =\n  pytest\n  py38: old\n  -r x.txt"}, "lib pytest"),
        ({"pyproject.toml": "\ufeff" + APP.replace("\n", "\r\n")}, "lib"),
        ({"requirements.txt": "lib==1.2", "tests/requirements.txt": "pytest"}, "lib==1.2 pytest"),
        ({"requirements.txt": "lib", "requirements-dev.txt": "-r requirements.txt\npytest"}, "lib pytest"),
        ({"setup.cfg": SETUP_CFG}, "lib pytest"),
        ({"setup.py": "needs = ['lib']\nsetup(name='app', install_requires=needs)"}, "lib"),
        ({"pyproject.toml": POETRY}, "lib<0.3,>=0.2.1 other[a]<1.3,>=1.2 pytest==8.0.0"),
    ],
)
def test_the_declared_dependencies_and_those_for_tests(write, files, expected):
    assert load(write(files)).setup().dependencies == tuple(expected.split())


@pytest.mark.parametrize(
    "files",
    [
        {"setup.py": "needs = ['lib']\nneeds.append('more')\nsetup(name='app', install_requires=needs)"},
        {"setup.py": "setup(**settings)"},
        {"setup.cfg": "[metadata]\nname = app\n[options]\ninstall_requires = file: needs.txt"},
        {"pyproject.toml": '[project]\nname = "app"\ndynamic = ["dependencies"]'},
    ],
)
def test_computed_dependencies_are_left_to_a_build(write, files):
    assert resolve(write(files)).spec.hidden is not None


def test_a_member_of_the_workspace_never_comes_from_the_index(write):
    files = {
        "pyproject.toml": '[tool.uv.workspace]\nmembers = ["parts/*"]\n[tool.uv.sources]\nlib = {workspace = true}',
        "parts/app/pyproject.toml": APP,
        "parts/lib/pyproject.toml": '[project]\nname = "lib"\nversion = "1"\ndependencies = ["numpy"]',
    }
    assert load(write(files, "parts/app/tests/test_it.py")).setup().dependencies == ("numpy",)


def test_a_workspace_declares_what_its_members_tests_need(write):
    root = '[tool.uv.workspace]\nmembers = ["app"]\n[dependency-groups]\ndev = ["pytest"]'
    target = write({"pyproject.toml": root, "app/pyproject.toml": APP}, "app/tests/test_it.py")
    assert load(target).setup().dependencies == ("lib", "pytest")


def test_a_dependency_from_a_repository_is_not_taken_from_the_index(write):
    target = write(pyproject('[tool.uv.sources]\nlib = {git = "https://host.invalid/lib"}'))
    assert load(target).setup().from_elsewhere == ("lib",)


@pytest.mark.parametrize(("python", "version"), [("3.9", "1.0"), ("3.12", "2.0")])
def test_the_lock_gives_the_versions_for_the_python(write, python, version):
    spec = resolve(write(pyproject("") | {"uv.lock": FORKED_LOCK, ".python-version": python})).spec
    assert spec.pins.versions == (("lib", version),)
    assert spec.python == f"=={python}.*"


def test_a_flag_goes_before_the_lock(write):
    target = write(pyproject("") | {"uv.lock": FORKED_LOCK})
    assert resolve(target, Overrides(requirements=("lib==3",))).spec.pins.versions == ()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pytest.ini", "[pytest]\naddopts = {}"),
        ("tox.ini", "[pytest]\naddopts =\n  {}"),
        ("setup.cfg", "[tool:pytest]\naddopts = {}"),
        ("pyproject.toml", '[tool.pytest.ini_options]\naddopts = "{}"'),
    ],
)
def test_options_that_would_hide_the_result_are_set_aside_and_named(write, name, text):
    repro = load(write({name: text.format("-n auto -W error --reruns=3 --cov app -m 'not slow'")}))
    assert repro.test.settings.options == ("-W", "error", "-m", "not slow")
    assert repro.notes == ("set aside from the project's addopts: -n auto --reruns=3 --cov app",)


@pytest.mark.parametrize(
    ("name", "source", "counts"),
    [
        ("tests/test_it.py", TEST, True),
        ("tests/test_it.py", TEST + "if __name__ == '__main__':\n    test_it()", True),
        ("test_it.py", TEST + "if __name__ == '__main__':\n    test_it()", False),
        ("tests/test_it.py", "import pytest\n@pytest.mark.bug\n" + TEST, False),
        ("tests/test_it.py", "# /// script\n# ///\n" + TEST, False),
        ("repros/test_it.py", TEST, False),
    ],
)
def test_which_files_are_a_projects_tests(write, name, source, counts):
    file = write(pyproject("") | {name: source}, name).partition("::")[0]
    assert (load(file).test is not None) == counts


def test_a_stray_file_in_the_home_folder_makes_no_project(write, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    file = write({"setup.py": "setup()"}, "Downloads/test_it.py").partition("::")[0]
    assert load(file).test is None


def test_a_misspelt_file_gets_the_nearest_name(write):
    with pytest.raises(UsageError, match=r"did you mean .*test_it\.py"):
        load(write({}).replace("test_it.py", "tset_it.py"))


@pytest.mark.parametrize("text", ["[project", '[project]\ndependencies = ["lib 1.2"]', "[project]\ndependencies = 3"])
def test_a_mistake_in_the_projects_settings_is_one_line(write, text):
    with pytest.raises(UsageError, match=r"not valid TOML|cannot be read"):
        load(write({"pyproject.toml": text}))


def test_a_release_of_the_project_itself_is_refused(write):
    with pytest.raises(UsageError, match="own project"):
        resolve(write(pyproject("")), Overrides(requirements=("App==0.9",)))
