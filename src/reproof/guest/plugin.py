"""What a project's conftest.py loads, to give its repros their meaning under plain pytest."""

from reproof.guest import report

# Under the harness, the same conftest.py is loaded, and the verdict is made outside.
pytest_plugins = [] if report.is_open() else ["reproof.plain_pytest.hooks"]
