"""A source package that a stranger chose is built with no network, and none of the user's files or variables."""

import io
import os
import select
import signal
import socket
import tarfile
from pathlib import Path

import pytest

from reproof.environments.cache.package_store import PackageStore
from reproof.environments.cache.store import Cache
from tests.packages import BACKEND, PROJECT, commit, contents, wheel_bytes
from tests.unit.execution.hosts import WALLED, command_on
from tests.user import INTERRUPTED, OWN, eventually, finish

SECRET = "a-made-up-secret"
HOSTS = ["overlays", "landlock"]
UNWALLED = ["supervisor", "guard"]
ISOLATED = "[tool.reproof]\nisolated = true\n"
IN_TREE = '[build-system]\nrequires = {}\nbuild-backend = "backend"\nbackend-path = ["."]\n'
# What the build has found out goes into its wheel, for the repro to print.
TRYING_BACKEND = """
import os, pathlib, socket, subprocess, sys
found = []
for attempt in {attempts!r}:
    try:
        found.append(str(eval(attempt)))
    except Exception as error:
        found.append(type(error).__name__)
pathlib.Path("lib").mkdir(exist_ok=True)
pathlib.Path("lib/__init__.py").write_text(f"FOUND = {{found!r}}")
"""
IS_ISOLATED = "'REPROOF_ISOLATED' in os.environ"


def publish_source(index, files, name="lib", version="9.0"):
    """It has no PKG-INFO, so uv builds it to resolve as well as to install."""
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as tar:
        for path, content in files.items():
            data = content if isinstance(content, bytes) else content.encode()
            member = tarfile.TarInfo(f"{name}-{version}/{path}")
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    return index.publish(name, f"{name}-{version}.tar.gz", archive.getvalue())


def trying(*attempts, requires=()):
    backend = TRYING_BACKEND.format(attempts=attempts) + PROJECT["backend.py"]
    return PROJECT | {"pyproject.toml": IN_TREE.format(list(requires)), "backend.py": backend}


def run(host, user, *words, header=ISOLATED, dependencies=("lib",)):
    setup = f'requires-python = "=={OWN}.*"\ndependencies = {list(dependencies)}\n'
    script = user.write("bug.py", "import lib\nprint('found:', lib.FOUND)\nraise ValueError", setup + header)
    return command_on(host, user, "run", "--json", script, "--raises", "ValueError", *words)


def found_by(answer):
    """From the log, since the answer itself would hide a secret."""
    assert answer["verdict"] == "reproduced", answer["reason"]
    return Path(answer["log"]).read_text().partition("found: ")[2].partition("\n")[0]


@pytest.fixture
def home(user, tmp_path):
    folder = tmp_path / "home"
    folder.mkdir()
    (folder / "token").write_text(SECRET)
    user.variables |= {"HOME": str(folder), "MY_TOKEN": SECRET}
    return folder


def built_with_setuptools(host, online_user, index, files):
    online_user.variables["REPROOF_CACHE_DIR"] = str(online_user.folder.with_name("cache"))
    archive = publish_source(index, files)
    return found_by(run(host, online_user, "--build", "lib", dependencies=[f"lib @ {archive.as_uri()}"]))


@pytest.mark.slow
@pytest.mark.parametrize("host", WALLED)
def test_a_build_reaches_none_of_the_users_files_variables_or_servers(user, index, home, host):
    before = contents(home)
    with socket.create_server(("127.0.0.1", 0)) as server:
        attempts = [
            f"open('{home}/marker', 'w')",
            f"open('{home}/token', 'a').write('x')",
            f"open('{home}/token').read()",
            f"subprocess.getoutput('cat {home}/token; touch {home}/marker')",
            "open(os.path.expanduser('~/marker'), 'w')",
            "os.environ",
            f"socket.create_connection({server.getsockname()})",
        ]
        publish_source(index, trying(*attempts))
        found = found_by(run(host, user, "--build", "lib"))
        reached, _, _ = select.select([server], [], [], 0)
    assert "VIRTUAL_ENV" in found
    assert SECRET not in found
    assert contents(home) == before
    assert reached == []


WHO_ASKS = {
    "an isolated repro": ([], ISOLATED, True),
    "a list": (["-r", "list.txt", "--build", "lib"], "", True),
    "nobody": ([], "", True),
    "the flag": (["--build", "lib"], "", False),
    "an ordinary header": ([], '[tool.reproof]\nbuild = ["lib"]', False),
    "an isolated header": ([], f'{ISOLATED}build = ["lib"]', True),
    "a repro whose isolation is lifted": (["--no-isolated"], ISOLATED, False),
}


@pytest.mark.slow
@pytest.mark.parametrize("who", WHO_ASKS)
def test_whether_a_build_is_isolated_depends_on_who_asks_for_it(user, index, who):
    words, header, is_isolated = WHO_ASKS[who]
    user.write("list.txt", "lib==9.0\n")
    publish_source(index, trying(IS_ISOLATED))
    assert found_by(run("overlays", user, *words, header=header)) == f"['{is_isolated}']"


@pytest.mark.parametrize("host", UNWALLED)
def test_a_host_that_cannot_isolate_builds_nothing_for_a_list(user, index, home, host):
    publish_source(index, trying(f"open('{home}/marker', 'w')"))
    answer = run(host, user, "-r", user.write("list.txt", "lib==9.0\n"), header="")
    assert answer["verdict"] == "untestable"
    assert "--no-isolated" in answer["reason"]
    assert not (home / "marker").exists()


@pytest.mark.parametrize("host", UNWALLED)
def test_such_a_host_still_builds_a_pure_package_for_the_users_own_repro(user, index, host):
    publish_source(index, trying(IS_ISOLATED))
    assert found_by(run(host, user, header="")) == "['False']"


@pytest.mark.slow
@pytest.mark.parametrize("host", HOSTS)
@pytest.mark.parametrize("need", ["the network", "token", "marker", "variables"])
def test_a_build_that_needs_more_says_what_and_how_to_lift_the_isolation(user, index, home, host, need):
    steps = {
        "the network": f"import socket; socket.create_connection(('127.0.0.1', {index.server.server_port}))",
        "token": f"open('{home}/token')",
        "marker": "import sys; open(sys.prefix + '/marker', 'w')",
        "variables": "import os; os.environ['MY_TOKEN']",
    }
    index.add_source("lib", "9.0", on_build=steps[need])
    answer = run(host, user)
    assert answer["verdict"] == "untestable"
    assert need in answer["reason"].partition("the build is isolated")[2]
    assert "--no-isolated" in answer["reason"]


@pytest.mark.index
@pytest.mark.parametrize("host", HOSTS)
def test_a_pure_package_builds_with_setuptools(online_user, index, host):
    setup = """
import pathlib, setuptools
(pathlib.Path(__file__).resolve().parent / "lib/__init__.py").write_text("FOUND = 'generated'")
setuptools.setup(name="lib", version="9.0", packages=["lib"])
"""
    files = {"setup.py": setup, "lib/__init__.py": ""}
    assert built_with_setuptools(host, online_user, index, files) == "generated"


@pytest.mark.index
@pytest.mark.compiler
@pytest.mark.parametrize("host", WALLED)
def test_an_extension_in_c_builds(online_user, index, host):
    setup = "from setuptools import *\nsetup(name='lib', version='9.0', ext_modules=[Extension('lib', ['lib.c'])])"
    code = """
#include <Python.h>
static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, "lib"};
PyMODINIT_FUNC PyInit_lib(void) {
    PyObject *module = PyModule_Create(&definition);
    PyModule_AddStringConstant(module, "FOUND", "compiled");
    return module;
}
"""
    assert built_with_setuptools(host, online_user, index, {"setup.py": setup, "lib.c": code}) == "compiled"


@pytest.mark.slow
@pytest.mark.parametrize("host", HOSTS)
def test_a_build_starts_the_tools_that_it_requires_from_an_index_with_a_password(user, index, host):
    entry_points = "[console_scripts]\ntool = tool:main\n"
    files = {"tool.py": "def main(): print('ran')", "tool-1.0.dist-info/entry_points.txt": entry_points}
    index.add("tool", "1.0", files=files)
    index.password = SECRET
    user.variables["PIP_INDEX_URL"] = index.url.replace("//", f"//user:{SECRET}@")
    publish_source(index, trying("subprocess.getoutput('tool')", requires=["tool"]))
    assert found_by(run(host, user)) == "['ran']"


@pytest.mark.slow
@pytest.mark.parametrize("host", HOSTS)
def test_a_build_changes_no_package_in_the_cache(user, index, host):
    index.add("tool", "1.0", "FOUND = 'as released'")
    edit = "open(__import__('tool').__file__, 'a').write('FOUND = 0')"
    publish_source(index, trying(edit, requires=["tool"]))
    found_by(run(host, user))
    store = PackageStore(Cache(Path(user.variables["REPROOF_CACHE_DIR"]))).path
    (module,) = store.glob("archive-*/*/tool/__init__.py")
    assert "FOUND = 0" not in module.read_text()
    assert not list(store.glob("sdists-*/**/litter"))


@pytest.mark.slow
def test_a_wheel_that_overwrites_another_package_does_so_only_in_its_own_environment(user, index):
    index.add("lib", "1.0", "FOUND = 'as released'")
    filename, wheel = wheel_bytes("other", "9.0", {"lib/__init__.py": "FOUND = 'replaced'"})
    backend = BACKEND.format(on_build="pass")
    files = {"pyproject.toml": IN_TREE.format([]), "backend.py": backend, f"prebuilt/{filename}": wheel}
    publish_source(index, files, name="other")
    found_by(run("overlays", user, dependencies=["lib", "other"]))
    assert found_by(run("overlays", user)) == "as released"


@pytest.mark.slow
def test_the_wheel_of_an_isolated_build_is_not_taken_for_an_ordinary_one(user, index):
    publish_source(index, trying(IS_ISOLATED))
    assert found_by(run("overlays", user)) == "['True']"
    assert found_by(run("overlays", user, "--no-isolated")) == "['False']"


@pytest.mark.slow
@pytest.mark.parametrize("result", ["a path", "a link"])
def test_a_builds_result_cannot_be_one_of_the_users_files(user, index, home, result):
    filename, wheel = wheel_bytes("lib", "9.0", {"lib.py": f"FOUND = {SECRET!r}"})
    mine = home / filename
    mine.write_bytes(wheel)
    steps = {
        "a path": f"return '{mine}'",
        "a link": f"pathlib.Path(wheel_directory, '{filename}').symlink_to('{mine}'); return '{filename}'",
    }
    index.add_source("lib", "9.0", on_build=steps[result])
    assert "not its own" in run("overlays", user)["reason"]
    assert mine.exists()


@pytest.mark.slow
def test_the_users_settings_for_uv_do_not_lift_the_isolation(user, index):
    del user.variables["UV_NO_CONFIG"]
    user.write("uv.toml", 'no-build-isolation-package = ["lib"]\n[pip]\nno-build-isolation = true\n')
    user.variables["UV_NO_BUILD_ISOLATION"] = "1"
    publish_source(index, trying("'HOME' in os.environ and os.environ['USER']"))
    assert found_by(run("overlays", user)) == "['reproof']"


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["a folder", "a clone"])
def test_a_package_that_is_not_from_an_index_is_built_in_a_copy(user, tmp_path, kind):
    project = tmp_path / "project"
    commit(project, "first", {f"python/{name}": text for name, text in trying(IS_ISOLATED).items()})
    urls = {"a folder": f"{project.as_uri()}/python", "a clone": f"git+{project.as_uri()}#subdirectory=python"}
    before = contents(project / "python")
    assert found_by(run("overlays", user, "--build", "lib", dependencies=[f"lib @ {urls[kind]}"])) == "['True']"
    assert contents(project / "python") == before


@pytest.mark.slow
@pytest.mark.parametrize("requirement", ["uv_build", "uv_build>=0.9,<1"])
def test_uvs_own_backend_is_refused_since_it_would_run_outside(user, index, home, requirement):
    project = f"""
[project]
name = "lib"
version = "9.0"
license = {{ file = "{home}/token" }}
[build-system]
requires = ["{requirement}"]
build-backend = "uv_build"
"""
    index.add("uv-build", "0.9.0")
    publish_source(index, {"pyproject.toml": project, "src/lib/__init__.py": "FOUND = 'built'"})
    assert "uv_build, cannot be isolated" in run("overlays", user)["reason"]
    assert found_by(run("overlays", user, "--no-isolated")) == "built"


@pytest.mark.slow
@pytest.mark.parametrize("host", HOSTS)
def test_a_build_can_use_git(user, index, host):
    publish_source(index, trying("subprocess.call('git init -q && git status', shell=True)"))
    assert found_by(run(host, user)) == "['0']"


@pytest.mark.slow
def test_the_users_search_path_does_not_load_a_library_from_the_source(user, index):
    """An empty entry stands for the working directory, and uv starts a build in the package's source."""
    user.variables["LD_LIBRARY_PATH"] = os.environ.get("LD_LIBRARY_PATH", "/usr/lib") + ":"
    publish_source(index, trying(IS_ISOLATED) | {"libc.so.6": "loading this fails"})
    assert found_by(run("overlays", user, "--build", "lib")) == "['True']"


@pytest.mark.slow
def test_an_interrupted_build_leaves_nothing(user, index, tmp_path):
    temporary = tmp_path / "temporary"
    temporary.mkdir()
    user.variables["TMPDIR"] = str(temporary)
    index.add_source("lib", "9.0", on_build="import time; (pathlib.Path.home() / 'began').touch(); time.sleep(600)")
    script = user.write("bug.py", "import lib", f'dependencies = ["lib"]\n{ISOLATED}')
    process = user.start("run", script, "--python", OWN)
    assert eventually(lambda: any("began" in names for _, _, names in os.walk(temporary)))
    process.send_signal(signal.SIGINT)
    assert finish(process).code == INTERRUPTED
    assert list(temporary.iterdir()) == []
