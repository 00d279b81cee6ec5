"""All that a comment takes from a report or a run goes through here, and comes out as code.

In a span or a block of code, GitHub makes no mention, link or markup. Escaped prose would still get links.
"""

from reproof.cli.markdown import code, fenced
from reproof.cli.text import excerpt
from reproof.commands.publishing import without_paths
from reproof.commands.triage.results import Triage
from reproof.repro.redaction.secrets import Secrets

_LONGEST_SPAN = 300  # characters


class Quoting:
    """Text is redacted before it is cut or escaped, since that could leave a secret unrecognisable."""

    def __init__(self, result: Triage, secrets: Secrets) -> None:
        self.secrets = secrets
        self._reporters_secrets = result.draft.report.secrets
        self._root = result.run.repro.root

    def without_secrets(self, text: str) -> str:
        return self.secrets.hide(self._reporters_secrets.hide(text))

    def span(self, text: str) -> str:
        line = self._public(text).strip().partition("\n")[0] or "?"
        return code(f"{line[:_LONGEST_SPAN]}..." if len(line) > _LONGEST_SPAN else line)

    def message(self, text: str) -> str:
        """The start of a failure, as a block."""
        return fenced(excerpt(self._public(text)))

    def _public(self, text: str) -> str:
        return without_paths(self.without_secrets(text), self._root)
