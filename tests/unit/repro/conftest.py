import pytest

from reproof.repro.lists import read_list


@pytest.fixture
def list_from(tmp_path):
    """Reads a text as a list of packages."""

    def read(text):
        path = tmp_path / "packages.txt"
        path.write_text(text, "utf-8")
        return read_list(path)

    return read
