"""What a reporter should not have pasted stays out of all that `new` writes, but for the code itself."""

import pytest

from reproof.commands.new.drafting import source_of
from reproof.commands.new.reports.reading import read
from tests.failures import matches
from tests.unit.commands.test_new_failures import HANDLED, PLAIN, raised, with_message

MESSAGES = [
    "login failed for password=sesame-1.2.3-opens",
    "cannot reach postgres://ada:sesame9@db.example/x",
    "refused Authorization: Bearer sesame1234567opens",
    "bad config {'api_key': 'sesame opens'}",
]
CHAIN_LINK = "\nDuring handling of the above exception, another exception occurred:\n\n"


@pytest.mark.parametrize("message", MESSAGES)
def test_a_signature_without_the_secret_still_matches(message):
    report = read(with_message(message))
    assert "sesame" not in source_of(report)
    assert matches(report.signatures, raised(message=message))
    assert not matches(report.signatures, raised(message="another bug"))


@pytest.mark.parametrize(
    "text",
    [
        f"{PLAIN}\nAnd on another day:\n{HANDLED.replace('KeyError: 7', f'KeyError: {MESSAGES[0]}')}",
        HANDLED.replace("KeyError: 7", f"KeyError: {MESSAGES[0]}") + CHAIN_LINK + PLAIN,
        f"export DB_PASSWORD=opensesame\n{with_message('no user has opensesame')}",
        PLAIN.replace("raise ValueError(f", 'connect(password="opensesame", why=f').replace("_split\n", "forward\n"),
        f"A warning\n```python\ncut()\n```\nUserWarning: {MESSAGES[0]}",
        "cut hangs with password=opensesame\n```python\ncut()\n```",
        "```\n>>> connect()\n{'password': 'opensesame', 'port': 0}\n```",
    ],
    ids=["another failure", "a cause", "named elsewhere", "a frame", "a warning", "the title", "an output"],
)
def test_no_secret_reaches_the_file(text):
    report = read(text, "tiler")
    assert report.signatures
    assert "sesame" not in source_of(report)


def test_a_secret_in_the_code_stays_and_gets_a_note():
    report = read("```python\nimport tiler\ntiler.connect(password='opensesame')\n```")
    assert "opensesame" in report.program.source
    assert any("hold a secret" in note.text for note in report.notes)
