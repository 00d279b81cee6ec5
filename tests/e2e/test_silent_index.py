"""A command ends although a request to the index is still open."""

import socket
import time

import pytest

from tests.unit.commands.test_new_failures import PLAIN
from tests.user import TIME_LIMIT, finish


@pytest.mark.slow
def test_a_silent_index_is_not_waited_for(user):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        user.variables["PIP_INDEX_URL"] = f"http://127.0.0.1:{silent.getsockname()[1]}/simple"
        process = user.start("new", "bug", "--from-report", user.write("report.md", f"{PLAIN}tiler==1.4"), "--json")
        silent.settimeout(TIME_LIMIT)
        with silent.accept()[0]:
            asked = time.monotonic()
            assert "could not be reached" in finish(process)["notes"][0]
    assert time.monotonic() - asked < 55  # the client's own limit is 60
