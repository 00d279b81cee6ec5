"""`bisect TARGET python`, and Python as one of the changes between two environments."""

import pytest

from tests.unit.commands.test_bisect import ONCE, window

pytestmark = pytest.mark.index


@pytest.fixture
def fetching_user(user):
    del user.variables["REPROOF_CONDA_CHANNEL"]
    return user


def test_a_patch_release_of_python_brings_a_wrong_value(fetching_user):
    user = fetching_user
    user.write("bug.py", "import sys\nscale = 2.0 if sys.version_info >= (3, 12, 4) else 1.0")
    ends = "--from", "3.12.3", "--to", "3.12.4", "--good", "3.12.3", "--bad", "3.12.4"
    answer = user("bisect", "bug.py", "python", *ends, *ONCE, "--json")
    assert answer["package"] == "python"
    assert window(answer)[:2] == ["3.12.3", "3.12.4"]
    assert answer["signature"][0]["differs-from"] == "python==3.12.3"

    for name, patch in (("good.yml", 3), ("bad.yml", 4)):
        user.write(name, f"dependencies:\n- python=3.12.{patch}")
    user.write("bug.py", "import sys\nassert sys.version_info < (3, 12, 4)")
    answer = user("bisect", "bug.py", "--good-env", "good.yml", "--bad-env", "bad.yml", "--json")
    assert answer["culprits"] == ["python"]
    assert window(answer)[:2] == ["3.12.3", "3.12.4"]
    assert [probe["repeats"] for probe in answer["probes"]] == [5, 5]


def test_a_python_that_cannot_have_the_packages_is_ruled_out_whole(fetching_user, index):
    index.add("lib", "1.0", "int('bug')", tag="cp311-none-any")
    fetching_user.write("bug.py", "import lib", 'dependencies = ["lib"]')
    answer = fetching_user("bisect", "bug.py", "python", "--from", "3.12", "--raises", "ValueError", "--json")
    assert answer.code == 125
    assert answer["not_run"] == []
    assert len(answer["probes"]) < 8
    assert fetching_user("bisect", "bug.py", "python", "--bad", "3.12.99").is_refusal("nearest")
