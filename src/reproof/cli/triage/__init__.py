"""The comment that `triage` writes for an issue."""
