"""A project's own pytest tests as targets: what the project's files say, as far as reading them can tell."""
