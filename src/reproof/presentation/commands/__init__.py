"""One module for each command, with `add_arguments` and `execute`: it parses, calls one workflow, and renders."""

# Each is imported only when called: start-up counts towards every run.
COMMANDS = {
    "run": "run repros, and say whether the bug is there",
    "list": "list the repros",
    "lock": "write or check the exact versions of a repro's packages",
    "cache": "show or free the disk space in use",
    "doctor": "show what this machine can run",
}
