"""`doctor` tells which kind of confinement the host gives."""

import pytest

from tests.unit.execution.hosts import command_on


@pytest.mark.parametrize(("host", "can_isolate"), [("landlock", True), ("supervisor", False), ("guard", False)])
def test_it_names_the_kind_and_says_whether_a_strangers_code_can_run(user, host, can_isolate):
    answer = command_on(host, user, "doctor", "--json")
    assert answer["confinement"] == host
    assert answer["can_isolate"] == can_isolate
    assert host in command_on(host, user, "doctor").out.lower()
