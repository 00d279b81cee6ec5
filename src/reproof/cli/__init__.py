"""The command line, the terminal, JSON and nox sessions. Only this layer prints or exits."""
