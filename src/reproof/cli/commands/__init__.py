"""One module for each command, with `add_arguments` and `execute`: it parses, calls one workflow, and renders."""

# A command's module is imported only when it is called, since start-up counts towards every run.
COMMANDS = {
    "run": "run repros, and say whether the bug is there",
    "shell": "open a shell, or run one command, in a repro's environment",
    "verify": "check that a fix makes the bug go away",
    "bisect": "find the releases or commits that have the bug",
    "explain": "find the dependency, files and hunks that make the difference between two releases",
    "fuzz": "find the shortest sequence of calls that shows a stale cache",
    "capture": "turn a failing run of your program into a small repro with synthetic inputs",
    "new": "write a repro from a pasted bug report",
    "triage": "reproduce and bisect a bug report, and write one comment for its issue",
    "init": "add repros/, fixtures/ and their nox sessions to your own project",
    "shrink": "cut a failing script down to what the bug needs",
    "export": "write one pinned file that shows the bug without Reproof",
    "matrix": "run repros against their packages' releases, and write a page",
    "list": "list the repros",
    "lock": "write or check the exact versions of a repro's packages",
    "cache": "show or free the disk space in use",
    "doctor": "show what this machine can run",
}
