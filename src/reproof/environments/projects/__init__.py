"""The code of a project whose own test is the target: from its working tree, or from another state of it."""
