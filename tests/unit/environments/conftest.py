import os
from unittest import mock

import pytest

from reproof.environments.context import Context
from reproof.environments.install.installing import provide
from reproof.repro.environment import EnvironmentSpec
from reproof.repro.lists import read_list, with_list
from tests.packages import Index
from tests.user import OWN


@pytest.fixture
def second(tmp_path):
    """An index that is not among the user's, unless the test adds it."""
    served = Index(tmp_path / "second")
    yield served
    served.close()


@pytest.fixture
def context(user, monkeypatch):
    """Makes the context of a command that `user` starts, with more variables."""
    monkeypatch.chdir(user.folder)

    def make(**variables):
        os.environ.update(variables)
        return Context.default()

    with mock.patch.dict(os.environ, user.variables, clear=True):
        yield make


@pytest.fixture
def install(context):
    """Installs requirements, and gives the environment, which is then no longer in use."""

    def install(*requirements, **variables):
        spec = EnvironmentSpec(requirements=requirements, python=f"=={OWN}.*")
        with provide(spec, context(**variables)) as environment:
            return environment

    return install


@pytest.fixture
def install_list(user, context):
    """Installs a list for a repro that imports `lib`, and gives the environment."""

    def install(text, header=(), **variables):
        listed = read_list(user.write("list", text)).building({"lib"})
        spec = with_list(EnvironmentSpec(requirements=header, python=f"=={OWN}.*"), listed, {"lib"})
        with provide(spec, context(**variables)) as environment:
            return environment

    return install
