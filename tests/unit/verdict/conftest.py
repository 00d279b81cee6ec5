import pytest

from tests.unit.verdict.releases import LIB


@pytest.fixture
def lib(user):
    user.write("lib.py", LIB)
