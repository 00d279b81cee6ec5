"""Collects the secrets that a reporter has pasted, to keep them out of the signature and the notes."""

from reproof.repro.redaction.secrets import Secrets

_REACH = 30_000  # characters at each end of a report. The redaction is too slow for a long log


def secrets_in(text: str) -> Secrets:
    """Those that the text gives away, as "password: abc" does. They are then known where they stand alone too."""
    secrets = Secrets()
    if len(text) <= 2 * _REACH:
        secrets.collect_from(text)
    else:
        secrets.collect_from(text[:_REACH], text[-_REACH:])
    return secrets
