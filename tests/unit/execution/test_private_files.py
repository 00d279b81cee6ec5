"""An isolated run gets a project's tree without the user's own files in it."""

import subprocess
import sys
from pathlib import Path

import pytest

from reproof.environments.checkout.private_files import private_in
from reproof.errors import Untestable
from tests.packages import commit, git
from tests.unit.execution.hosts import WALLED, WITHOUT, command_on, has_overlays

SECRET = "made up words"
HOSTS = ["overlays", "landlock"]
TRACKED = {
    ".gitignore": "*.json\n*.so\n/my data\n_version.py\nsettings.py\n.venv\nkeys/\n",
    ".github/notes.txt": "public",
    "pyproject.toml": '[project]\nname = "app"\nversion = "1"\n',
    "app/__init__.py": "from app._version import VERSION\n",
    "top.py": "",
}
FILES = [".env", "app/.env.local", "app/密钥.json", ".github/token.json", "settings.py"]
FILES += ["app/settings.py", "app/keys/a.pem"]
PRIVATE = [*FILES, "my data/rows.csv", "__pycache__/settings.pyc", ".hypothesis/constants"]
READS_EACH = """
import os, pathlib
import app
def test_it():
    real = pathlib.Path(app.__file__).resolve().parent.parent
    for name in {names!r}:
        for path in (name, real / name):
            os.system(f"chmod 600 '{{path}}'; ln '{{path}}' linked; cat '{{path}}' linked")
    print("all were tried")
"""


@pytest.fixture
def project(user):
    commit(user.folder, "first", TRACKED)
    for name in PRIVATE:
        user.write(name, SECRET)
    user.write("app/_version.py", "VERSION = 1")
    return user.folder


def run_isolated(host, user, test, *flags):
    user.write("tests/test_it.py", test)
    return command_on(host, user, "run", "tests/test_it.py::test_it", "--isolated", "--json", *flags)


def names_in(tree):
    return {path.relative_to(tree).as_posix() for path in private_in(tree)}


def test_what_is_private_in_a_repository(user, project):
    for name in ("app/fast.so", "app/__pycache__/a.pyc", "new.txt", "app.egg-info/PKG-INFO"):
        user.write(name)
    assert names_in(project) == {*FILES, "my data", "__pycache__", "app/__pycache__", ".hypothesis"}


def test_a_repository_inside_the_tree_says_what_it_ignores(user, project):
    commit(project / "vendor", "first", {".gitignore": "token.txt"})
    user.write("vendor/token.txt")
    assert {name for name in names_in(project) if name.startswith("vendor")} == {"vendor/token.txt"}


def test_a_repository_with_no_commit_still_says_what_is_ignored(user):
    git(user.folder, "init")
    user.write(".gitignore", "key.json")
    user.write("key.json")
    assert "key.json" in names_in(user.folder)


def test_a_repository_that_git_cannot_read_is_refused(project):
    (project / ".git/index").write_text("broken")
    with pytest.raises(Untestable, match="private files"):
        private_in(project)


def test_outside_a_repository_each_hidden_file_is_private(user):
    for name in (".env", "a/b/.netrc", "a/data.json"):
        user.write(name)
    assert names_in(user.folder) == {".env", "a/b/.netrc"}


@pytest.mark.parametrize(
    ("key", "value", "is_private"),
    [
        ("remote.origin.url", "https://example.invalid/app.git", False),
        ("remote.origin.url", "git@example.invalid:app.git", False),
        ("remote.origin.url", "https://me:word@example.invalid/app.git", True),
        ("http.https://example.invalid/.extraHeader", "AUTHORIZATION: basic word", True),
    ],
)
def test_gits_folder_is_private_if_it_holds_a_login(project, key, value, is_private):
    git(project, "config", key, value)
    assert (".git" in names_in(project)) == is_private


def test_looking_at_a_tree_runs_no_program_that_its_settings_name(user, project):
    git(project, "config", "core.fsmonitor", f"touch '{user.outside}/ran'; false")
    private_in(project)
    assert not (user.outside / "ran").exists()


@pytest.mark.slow
@pytest.mark.parametrize("host", WALLED)
def test_a_projects_test_reads_none_of_them(user, project, host):
    git(project, "remote", "add", "origin", f"https://me:{SECRET.replace(' ', '')}@example.invalid/app.git")
    (project / "to a secret").symlink_to(user.write("../elsewhere.txt", SECRET).resolve())
    (project / "to env").symlink_to(".env")
    answer = run_isolated(host, user, READS_EACH.format(names=[*PRIVATE, ".git/config", "to a secret", "to env"]))
    output = Path(answer["log"]).read_text()
    assert "all were tried" in output
    assert SECRET not in output
    assert "example.invalid" not in output
    assert answer["verdict"] == "untestable"


ORDINARY_WORK = """
import os, pathlib, subprocess, sys
import app
def test_it():
    real = pathlib.Path(app.__file__).resolve().parent.parent
    sys.path.insert(0, str(real))
    import top
    assert (real / "notes/notes.txt").read_text() == "public"
    subprocess.run(["git", "log"], cwd=real, check=True)
    assert not os.path.exists(".hypothesis/constants")
    os.makedirs("my data", exist_ok=True)
    pathlib.Path("my data/rows.csv").write_text("mine")
    assert pathlib.Path("my data/rows.csv").read_text() == "mine"
"""


@pytest.mark.slow
@pytest.mark.parametrize("host", WALLED)
def test_the_rest_of_the_project_works(user, project, host):
    (project / "notes").symlink_to(".github")
    answer = run_isolated(host, user, ORDINARY_WORK)
    assert answer["verdict"] == "absent", answer


@pytest.mark.slow
@pytest.mark.parametrize("host", HOSTS)
@pytest.mark.parametrize(
    ("statement", "named"),
    [
        ("open('.env')", ".env"),
        ("os.path.exists('my data/rows.csv') and int('x')", "rows.csv"),
        ("import settings", "settings.py"),
        ("import app.settings", "app/settings.py"),
        ("from app import settings", "app/settings.py"),
    ],
)
def test_a_test_that_needs_one_gets_no_verdict(user, project, host, statement, named):
    answer = run_isolated(host, user, f"import os\ndef test_it():\n    {statement}\n")
    assert answer["verdict"] == "untestable"
    assert named in answer["reason"]


@pytest.mark.slow
@pytest.mark.parametrize("host", HOSTS)
def test_an_environment_in_the_project_stays_readable(user, project, tool_wheels, host):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", project / ".venv"], check=True)
    (site,) = project.glob(".venv/lib/*/site-packages")
    for wheel in tool_wheels.iterdir():
        subprocess.run([sys.executable, "-m", "zipfile", "-e", wheel, site], check=True)
    answer = run_isolated(host, user, "import app\ndef test_it(): pass", "--interpreter", ".venv/bin/python")
    assert answer["verdict"] == "absent", answer


@pytest.fixture
def laid_over(user, index):
    """Runs a script on a checkout that has no build, and whose files therefore go over a release's."""
    index.add("lib", "1.0")
    user.write("../tree/lib/__init__.py")
    user.write("../tree/lib/.env", SECRET)
    return lambda body, *flags: user.run(
        user.write("bug.py", body, 'dependencies = ["lib"]'), "--checkout", "../tree", *flags
    )


@pytest.mark.slow
def test_a_checkout_that_is_laid_over_a_release_brings_none_along(laid_over):
    answer = laid_over("import lib, os\nint(str(os.listdir(lib.__path__[0])))", "--isolated")
    assert "__init__.py" in answer.out
    assert (".env" not in answer.out) == has_overlays("overlays")  # Landlock alone hides no names


READS_IF_IT_CAN = "import lib\ntry:\n    int(open(lib.__path__[0] + '/.env').read())\nexcept OSError:\n    pass"


@pytest.mark.slow
@pytest.mark.parametrize("host", HOSTS)
def test_a_run_that_wants_one_of_those_gets_no_verdict(user, laid_over, host):
    user.variables["REPROOF_WITHOUT"] = WITHOUT[host]
    answer = laid_over(READS_IF_IT_CAN, "--isolated", "--raises", "ValueError")
    assert answer["verdict"] == "untestable"
    assert "wants to read" in answer["reason"]
    assert ".env" in answer["reason"]
    assert SECRET not in answer.out


@pytest.mark.slow
def test_a_list_of_packages_withholds_nothing(user, laid_over):
    user.write("list.txt", "lib==1.0")
    assert laid_over(READS_IF_IT_CAN, "-r", "list.txt", "--raises", "ValueError")["verdict"] == "reproduced"


def test_too_many_files_beside_a_private_one_are_refused(user, project):
    for number in range(1000):
        (project / f"{number}.txt").touch()
    answer = run_isolated("overlays", user, "def test_it(): pass")
    assert "fresh clone" in answer["reason"]
