"""Runs `reproof verify` on each test that the checkout has and its base lacks, and writes the job's summary."""

import ast
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from reproof.cli import codes
from reproof.cli.markdown import code, joined, table

TEST_FILES = (":(glob)**/test_*.py", ":(glob)**/*_test.py")
HEADLINES = {codes.EXPECTED: "verified", codes.OPPOSITE: "**not verified**", codes.CANNOT_TELL: "cannot tell"}


class Answer(NamedTuple):
    headline: str
    reason: str
    fails_the_job: bool


def git(*words: str) -> bytes:
    return subprocess.run(["git", *words], stdout=subprocess.PIPE, check=True).stdout


def tests_in(body: list[ast.stmt]) -> Iterator[str]:
    """Their node ids, without the file."""
    for node in body:
        if isinstance(node, ast.ClassDef):
            yield from (f"{node.name}::{test}" for test in tests_in(node.body))
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name.startswith("test"):
            yield node.name


def tests_at(revision: str, path: str) -> list[str]:
    try:
        return list(tests_in(ast.parse(git("show", f"{revision}:./{path}")).body))
    except SyntaxError:  # the project's own test job reports that
        return []


def new_tests(base: str) -> Iterator[str]:
    """A test of a file that was only renamed is not new."""
    changes = git(
        "diff", "--relative", "-M", "--name-status", "--diff-filter=AMR", "-z", base, "HEAD", "--", *TEST_FILES
    )
    fields = map(os.fsdecode, changes.split(b"\0")[:-1])
    for status in fields:
        old_path = next(fields)
        path = next(fields) if status.startswith("R") else old_path
        old_tests = [] if status == "A" else tests_at(base, old_path)
        yield from (f"{path}::{test}" for test in tests_at("HEAD", path) if test not in old_tests)


def verify(test: str, base: str) -> Answer:
    command = [sys.executable, "-I", "-m", "reproof", "verify", f"./{test}", "--base", base, "--json"]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8")
    if not done.stdout:
        return Answer("error", done.stderr.strip().rpartition("\n")[2], fails_the_job=True)
    document = json.loads(done.stdout)
    # A new test of old behaviour passes on both sides. It guards no fix, but it is no fault.
    fails_with_the_change = document["after"]["failure"] is not None
    return Answer(HEADLINES[done.returncode], document["reason"], fails_the_job=fails_with_the_change)


def main() -> None:
    base = git("merge-base", "--end-of-options", os.environ["BASE"], "HEAD").decode().strip()
    tests = list(dict.fromkeys(new_tests(base)))
    answers = {test: verify(test, base) for test in tests[: int(os.environ["MOST_TESTS"])]}

    rows = [[code(test), answer.headline, code(answer.reason)] for test, answer in answers.items()]
    blocks = ["### Do the new tests fail without the change?"]
    blocks.append(table(["test", "answer", "why"], rows) if tests else "This pull request adds no test.")
    if len(tests) > len(answers):
        blocks.append(f"Not tried: {len(tests) - len(answers)} more.")
    with Path(os.environ["GITHUB_STEP_SUMMARY"]).open("a", encoding="utf-8") as summary:
        print(joined(blocks), file=summary)

    failed = sum(answer.fails_the_job for answer in answers.values())
    if failed:
        sys.exit(f"reproof: {failed} of the new tests fail with the change, or cannot run; see the job's summary")


if __name__ == "__main__":
    main()
