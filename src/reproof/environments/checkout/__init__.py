"""The user's own code: source trees, commits and patches."""
