"""`bisect --git` with --wheels and --release, which compile nothing."""

import functools
import http.server
import shlex
import threading

import pytest

from tests.packages import commit, contents, git, wheel_bytes

GOOD = "def work(): pass"
BAD = "def work(): int('bug')"
# The "binary" is a file that only a build makes, from kernel.cc.
INIT = (
    "import pathlib\nfrom lib.python import work as python\nexec(pathlib.Path(__file__).with_name('_C.so').read_text())"
)


class Project:
    def __init__(self, user):
        self.user = user
        self.tree = user.folder / "my project"
        self.files = {
            "setup.py": "raise SystemExit('Extension( takes hours')",
            "kernel.cc": GOOD,
            "python/lib/__init__.py": INIT,
            "python/lib/python.py": GOOD,
        }
        self.commits = []
        user.write("bug.py", "import lib\nlib.python()\nlib.work()")

    def commit(self, changes=None, built=False):
        self.files |= changes or {"python/lib/other.py": f"# {len(self.commits)}"}
        self.commits.append(commit(self.tree, "change", self.files))
        if built:
            name, data = wheel_bytes("lib", "0.0.0", self.wheel_files())
            folder = self.user.folder / "wheels" / self.commits[-1]
            folder.mkdir(parents=True)
            (folder / name).write_bytes(data)
        return self.commits[-1]

    def wheel_files(self):
        modules = {path.partition("/")[2]: text for path, text in self.files.items() if "/lib/" in path}
        return modules | {"lib/_C.so": self.files["kernel.cc"], "lib/version.py": f"commit = '{self.commits[-1]}'"}

    def bisect(self, *words, wheels="wheels/{commit}/*.whl"):
        range_and_wheels = ["--git", self.tree, "--from", self.commits[0], "--wheels", wheels]
        return self.user("bisect", "bug.py", *range_and_wheels, "--repeat", "1", "--json", *words)

    def edge(self, answer):
        """The last good commit, the first bad one and those that are not judged, by their numbers."""
        assert answer.code == 0, answer
        (window,) = answer["windows"]
        number = self.commits.index
        return number(window["last_good"]), number(window["first_bad"]), list(map(number, window["untested"]))


@pytest.fixture
def project(user):
    return Project(user)


@pytest.fixture
def server(user):
    """It serves the user's folder, with a page for each subfolder."""

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

        def send_head(self):
            if served.status or self.headers.get("Authorization") != served.login:
                return self.send_error(served.status or 401)
            return super().send_head()

    served = http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=user.folder))
    served.status = served.login = None
    served.handle_error = lambda *_: None
    served.address = f"127.0.0.1:{served.server_port}"
    threading.Thread(target=served.serve_forever, args=(0.01,), daemon=True).start()
    yield served
    served.shutdown()
    served.server_close()


@pytest.mark.slow
def test_only_the_unbuilt_commits_at_the_edge_are_listed(project):
    for number, mark in enumerate("o-o?-X-X"):
        project.commit({"kernel.cc": f"{BAD if number >= 4 else GOOD}  # {number}"}, built=mark != "-")
    (damaged,) = (project.user.folder / "wheels" / project.commits[3]).iterdir()
    damaged.write_text("no archive")
    answer = project.bisect()
    assert project.edge(answer) == (2, 5, [3, 4])
    assert "of the 8 commits, 5 have a build" in answer["notes"]


@pytest.mark.slow
def test_a_silent_difference_is_learned_from_the_wheels(project, user):
    user.write("bug.py", "import lib\nprint(lib.work())")
    for number, value in enumerate([1.0, 1.0, 2.0]):
        project.commit({"kernel.cc": f"def work(): return {value}  # {number}"}, built=True)
    assert project.edge(project.bisect("--good", project.commits[0], "--bad", project.commits[2])) == (1, 2, [])


@pytest.mark.slow
def test_python_only_commits_run_over_the_nearest_binaries(project):
    project.commit(built=True)
    project.commit({"python/lib/new/__init__.py": "", "tests/test_new.py": "", "README.md": ""})
    project.commit({"python/lib/python.py": f"import lib.new\n{BAD}"})
    project.commit()
    project.commit(built=True)
    assert project.edge(project.bisect()) == (1, 2, [])


@pytest.mark.slow
def test_binaries_are_never_carried_across_a_change_to_compiled_sources(project):
    project.commit(built=True)
    project.commit()
    project.commit({"kernel.cc": BAD})
    project.commit()
    project.commit(built=True)
    assert project.edge(project.bisect()) == (1, 2, [])


@pytest.mark.slow
def test_no_python_file_is_blamed_where_the_binaries_make_the_difference(project):
    project.commit(built=True)
    project.commit()
    project.commit()
    wheel_files = project.wheel_files
    project.wheel_files = lambda: wheel_files() | {"lib/_C.so": BAD}  # as after a change of compiler
    project.commit(built=True)
    assert project.edge(project.bisect()) == (0, 3, [1, 2])


@pytest.mark.slow
@pytest.mark.parametrize("path", ["{commit}/lib-0.0.0-py3-none-any.whl", "{commit}/lib-*.whl"])
def test_wheels_come_from_a_server_whose_password_is_not_shown(project, server, path):
    server.login = "Basic dXNlcjpodW50ZXIy"
    project.commit(built=True)
    project.commit({"kernel.cc": BAD}, built=True)
    answer = project.bisect(wheels=f"http://user:hunter2@{server.address}/wheels/{path}")
    assert project.edge(answer) == (0, 1, [])
    assert "hunter2" not in answer.out + answer.err
    assert f"--wheels 'http://{server.address}/wheels/{path}'" in answer["markdown"]


def test_a_failing_server_is_not_taken_for_missing_wheels(project, server):
    project.commit(built=True)
    project.commit(built=True)
    server.status = 500
    assert project.bisect(wheels=f"http://{server.address}/wheels/{{commit}}").is_refusal("cannot reach", "500")


@pytest.mark.parametrize(
    ("template", "words"),
    [
        ("wheels/latest", "put {commit} or {short}"),
        ("wheels/{commit}/{version}.whl", "{version} is not known"),
        ("elsewhere/{short}", "none of the 2 commits has one"),
        ("ftp://127.0.0.1/{commit}", "neither a path nor a URL"),
        ("wheels/{commit}/../*/*.whl", "has several that fit"),
    ],
)
def test_a_template_that_cannot_serve_is_refused(project, template, words):
    project.commit(built=True)
    project.commit(built=True)
    assert project.bisect(wheels=template).is_refusal(words)


@pytest.mark.slow
def test_a_search_of_nightlies_gives_the_command_that_finds_the_commit(project, user, index):
    def publish(version):
        """From a copy of the newest commit on a branch of its own."""
        copy = git(project.tree, "commit-tree", "HEAD^{tree}", "-m", f"nightly release ({project.commits[-1]})").strip()
        git(project.tree, "branch", "--force", f"nightly-{version}", copy)
        files = project.wheel_files() | {"lib/version.py": f"git_version = '{copy}'"}
        index.add("lib", version, files=files)
        return copy

    project.commit()
    first = publish("1.0.dev1")
    project.commit()
    project.commit({"python/lib/python.py": BAD})
    project.commit()
    last = publish("1.0.dev2")
    answer = user("bisect", "bug.py", "lib", "--pre", "--bad", "1.0.dev2", "--repeat", "1", "--json")
    (span,) = answer["commits"]
    assert span["from"] == first
    assert span["to"] == last
    assert span["command"] in answer["markdown"]
    words = [project.tree if word == "CLONE" else word for word in shlex.split(span["command"])[1:]]
    assert project.edge(user(*words, "--json")) == (1, 2, [])


@pytest.mark.slow
def test_a_build_command_runs_once_for_commits_that_change_only_python_files(project, user):
    for number in range(6):
        project.commit({"python/lib/python.py": f"{BAD if number >= 3 else GOOD}  # {number}"})
    command = f"cp kernel.cc python/lib/_C.so && echo built >> {user.outside}/builds"
    words = ["--git", project.tree, "--from", project.commits[0], "--build-command", command]
    assert project.edge(user("bisect", "bug.py", "lib", *words, "--repeat", "1", "--json")) == (2, 3, [])
    assert (user.outside / "builds").read_text() == "built\n"


@pytest.mark.slow
def test_a_module_that_the_build_runs_is_no_python_only_change(project, user):
    for number in range(3):
        project.commit({"python/lib/generate.py": f"print({(BAD if number else GOOD)!r})  # {number}"})
    command = "python python/lib/generate.py > python/lib/_C.so"
    words = ["--git", project.tree, "--from", project.commits[0], "--build-command", command]
    assert project.edge(user("bisect", "bug.py", "lib", *words, "--repeat", "1", "--json")) == (0, 1, [])


@pytest.mark.slow
def test_a_projects_own_test_runs_on_each_commits_wheel(project, user):
    project.files = {path.replace("python/", "src/"): text for path, text in project.files.items()}
    project.commit({"pyproject.toml": '[project]\nname = "lib"\ndynamic = ["version", "dependencies"]'}, built=True)
    project.commit({"src/lib/python.py": BAD})
    project.commit({"kernel.cc": f"{GOOD}  # again"}, built=True)
    user.write("my project/tests/test_lib.py", "import lib\ndef test_work():\n    lib.work()\n    lib.python()")
    before = contents(project.tree)
    words = ["--git", ".", "--from", project.commits[0], "--wheels", "../wheels/{commit}", "--repeat", "1", "--json"]
    answer = user("bisect", "tests/test_lib.py::test_work", *words, cwd=project.tree)
    assert project.edge(answer) == (0, 1, [])
    assert contents(project.tree) == before
