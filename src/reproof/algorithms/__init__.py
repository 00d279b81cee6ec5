"""Pure algorithms. They know nothing of packages or processes."""
