"""Source without its secrets computes the same values, given the variables."""

import os

import pytest

from reproof.commands.secret_literals import without_secrets
from reproof.repro.redaction.secrets import Secrets


@pytest.mark.parametrize(
    "code",
    [
        "result = password",
        "result = ('https://me:' 'swordfish@host').upper()",
        "result = b'\\xff swordfish'",
        """result = f"{1 + 1:>{2}} {{swordfish}} {'swordfish'!r}\"""",
        "result = '''名\nswordfish'''  # it is swordfish",
        "def result():\n    'Uses swordfish.'\nresult = result()",
        "match 1:\n    case 'swordfish': pass\nresult = 1",
    ],
)
def test_the_code_means_the_same(monkeypatch, code):
    source = f"password = 'swordfish'\n{code}\n"
    secrets = Secrets()
    clean = without_secrets(source, secrets)
    assert "swordfish" not in clean.text
    for name in clean.variables:
        monkeypatch.setenv(name, secrets.values[name])
    before = {}
    after = {"os": os}
    exec(source, before)
    exec(clean.text, after)
    assert after["result"] == before["result"]


def test_a_line_can_say_that_it_holds_no_secret():
    source = "expected = '9f86d081884c7d659a2feaa0c55ad015'  # not secret\n"
    assert without_secrets(source, Secrets()).text == source
