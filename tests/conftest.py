import os
import signal

import pytest
from hypothesis import settings

from tests.packages import Index, repack_pytest
from tests.user import User

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# A background job ignores Ctrl-C, and the commands that the tests start would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption("--frameworks", action="store_true", help="also run the repros on real torch and Paddle")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--frameworks"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("frameworks")])
        items[:] = [item for item in items if not item.get_closest_marker("frameworks")]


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


@pytest.fixture
def user(tmp_path, index, tool_wheels):
    """Someone whose only index is the test's own."""
    (tmp_path / "work").mkdir()
    own = ("PIP_", "UV_", "PYTEST_", "PYTHONDONTWRITEBYTECODE", "XDG_")
    variables = {name: value for name, value in os.environ.items() if not name.startswith(own)}
    variables |= {"REPROOF_CACHE_DIR": str(tmp_path / "cache"), "UV_CACHE_DIR": str(tmp_path / "uv")}
    variables |= {"PIP_CONFIG_FILE": os.devnull, "PIP_INDEX_URL": index.url, "PIP_FIND_LINKS": str(tool_wheels)}
    variables |= {"UV_NO_CONFIG": "1", "UV_HTTP_RETRIES": "0", "no_proxy": "127.0.0.1"}
    variables["REPROOF_CONDA_CHANNEL"] = index.url
    return User(tmp_path / "work", variables)


@pytest.fixture
def online_user(tmp_path):
    """Someone with this machine's real index settings and caches."""
    return User(tmp_path, {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")})
