import compileall
import os
import shutil
import signal
import time

import pytest
from hypothesis import settings

from tests.packages import Index, repack_pytest
from tests.user import NO_PLUGINS, ROOT, User

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# A background job ignores Ctrl-C, and the commands that the tests start would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


# A marker that makes a test slow, and the programs without which it is skipped.
NEEDS = {
    "index": [],
    "dask": [],
    "wine": ["wine"],
    "browser": ["chromium", "chromedriver"],
    "actionlint": ["actionlint"],
    "gh": ["gh"],
    "compiler": ["cc"],
}


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help=f"also run the long tests, and those for: {', '.join(NEEDS)}")
    parser.addoption("--frameworks", action="store_true", help="also run the repros on real torch and Paddle")


def pytest_sessionstart(session):
    # The guest writes no bytecode for a checkout, so each of its processes would compile it anew.
    if not hasattr(session.config, "workerinput"):
        compileall.compile_dir(ROOT / "src", quiet=2)


@pytest.hookimpl(tryfirst=True)  # before -m reads the markers
def pytest_collection_modifyitems(config, items):
    def is_wanted(item):
        if item.get_closest_marker("frameworks"):
            return config.getoption("--frameworks")
        return config.getoption("--slow") or not item.get_closest_marker("slow")

    for item in items:
        if any(item.get_closest_marker(name) for name in NEEDS):
            item.add_marker("slow")
    config.hook.pytest_deselected(items=[item for item in items if not is_wanted(item)])
    items[:] = filter(is_wanted, items)


def pytest_runtest_setup(item):
    for marker in item.iter_markers():
        for program in NEEDS.get(marker.name, []):
            if not shutil.which(program):
                pytest.skip(f"needs {program}")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"CI must run every test: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def tool_wheels(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheels")
    repack_pytest(folder)
    return folder


@pytest.fixture
def index(tmp_path):
    served = Index(tmp_path / "index")
    yield served
    served.close()


@pytest.fixture(scope="session")
def bytecode(tmp_path_factory):
    """Shared by the tests of one pytest process, which would each compile the guest anew."""
    return tmp_path_factory.mktemp("bytecode")


@pytest.fixture
def user(tmp_path, index, tool_wheels, bytecode):
    """Someone whose only index is the test's own, and who has never run Reproof."""
    (tmp_path / "work").mkdir()
    (tmp_path / "cache/v1").mkdir(parents=True)
    (tmp_path / "cache/v1/bytecode").symlink_to(bytecode)
    own = ("PIP_", "UV_", "PYTEST_", "PYTHONDONTWRITEBYTECODE", "XDG_")
    variables = {name: value for name, value in os.environ.items() if not name.startswith(own)}
    variables |= {"REPROOF_CACHE_DIR": str(tmp_path / "cache"), "UV_CACHE_DIR": str(tmp_path / "uv")}
    variables |= {"PIP_CONFIG_FILE": os.devnull, "PIP_INDEX_URL": index.url, "PIP_FIND_LINKS": str(tool_wheels)}
    variables |= {"UV_NO_CONFIG": "1", "UV_HTTP_RETRIES": "0", "no_proxy": "127.0.0.1"}
    variables["REPROOF_CONDA_CHANNEL"] = index.url
    return User(tmp_path / "work", variables | NO_PLUGINS, in_process=True)


@pytest.fixture
def online_user(tmp_path):
    """Someone with this machine's real index settings and caches."""
    variables = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    (tmp_path / "online").mkdir()
    return User(tmp_path / "online", variables | NO_PLUGINS)


@pytest.fixture
def an_hour_passes(user, monkeypatch):
    """A statement for a repro that `user` runs in this process: it moves the harness's clock on by an hour.

    A limit of minutes is then passed at that statement and nowhere else, however slow the machine is.
    """
    hours = user.outside / "hours"
    real = time.monotonic
    hours.touch()
    monkeypatch.setattr(time, "monotonic", lambda: real() + 3600 * hours.stat().st_size)
    return f"open({str(hours)!r}, 'ab', 0).write(b'.')"
