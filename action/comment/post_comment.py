"""Keeps one comment on the event's issue up to date, through `gh`. It needs only the standard library."""

import email
import itertools
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from email.message import Message
from http import HTTPStatus
from pathlib import Path

MARK = "<!-- reproof triage -->"
LONGEST_COMMENT = 65_536  # characters
MOST_TRIES = 5
LONGEST_WAIT = 900  # seconds
FIRST_WAIT = 60  # where GitHub names no time, it asks for a minute, and then for longer each time
TOO_LONG = "Reproof's answer is too long for a comment. It is in the artifact `reproof-triage` of the workflow's run."


@dataclass(frozen=True)
class Reply:
    status: int  # 0 where none came
    headers: Message
    body: str


class Refused(Exception):
    def __init__(self, reply: Reply) -> None:
        super().__init__(f"GitHub answered {reply.status or 'nothing'}: {' '.join(reply.body.split())[:300]}")
        self.reply = reply


def call(method: str, path: str, fields: dict | None = None) -> Reply:
    address = f"{os.environ['GITHUB_API_URL']}/repos/{os.environ['GITHUB_REPOSITORY']}/{path}"
    command = ["gh", "api", "--include", "--method", method, address]
    if fields:
        request = Path(os.environ["RUNNER_TEMP"], "reproof-request.json")
        request.write_text(json.dumps(fields))
        command += ["--input", str(request)]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8")
    if not done.stdout.startswith("HTTP/"):
        raise Refused(Reply(0, Message(), done.stderr))
    status_line, _, rest = done.stdout.partition("\n")
    headers, _, body = rest.partition("\n\n")
    reply = Reply(int(status_line.split()[1]), email.message_from_string(headers), body)
    if done.returncode:
        raise Refused(reply)
    return reply


def comments_on(issue: int) -> Iterator[dict]:
    for page in itertools.count(1):
        reply = call("GET", f"issues/{issue}/comments?per_page=100&page={page}")
        yield from json.loads(reply.body)
        if 'rel="next"' not in reply.headers.get("link", ""):
            return


def is_ours(comment: dict, author: str) -> bool:
    """Anyone can write the mark. A comment of a deleted account has no user."""
    user = comment["user"] or {}
    return user.get("login") == author and comment["body"].startswith(MARK)


def post_once(issue: int, body: str, author: str) -> str:
    """Says what it did."""
    earlier = next((comment for comment in comments_on(issue) if is_ours(comment, author)), None)
    if earlier and earlier["body"] == body:
        return "the comment is up to date"
    if earlier and has_updated(earlier["id"], body):
        return "updated the comment"
    call("POST", f"issues/{issue}/comments", {"body": body})
    return "posted the comment"


def has_updated(comment: int, body: str) -> bool:
    """False where somebody has deleted it since it was listed."""
    try:
        call("PATCH", f"issues/comments/{comment}", {"body": body})
    except Refused as refusal:
        if refusal.reply.status == HTTPStatus.NOT_FOUND:
            return False
        raise
    return True


def seconds_to_wait(reply: Reply, earlier_tries: int) -> float | None:
    """None where trying again cannot help."""
    growing = FIRST_WAIT * 2**earlier_tries
    if reply.status == 0 or reply.status >= HTTPStatus.INTERNAL_SERVER_ERROR:
        return growing
    if reply.status not in (HTTPStatus.FORBIDDEN, HTTPStatus.TOO_MANY_REQUESTS):
        return None
    if "retry-after" in reply.headers:
        return int(reply.headers["retry-after"])
    if reply.headers.get("x-ratelimit-remaining") == "0":
        return max(0, int(reply.headers["x-ratelimit-reset"]) - time.time()) + 1
    is_a_limit = reply.status == HTTPStatus.TOO_MANY_REQUESTS or "rate limit" in reply.body.lower()
    return growing if is_a_limit else None


def post(issue: int, text: str, author: str, sleep: Callable[[float], None] = time.sleep) -> str:
    """Each try lists the comments anew, since a request that got no answer may have posted one."""
    body = f"{MARK}\n{text}"
    if len(body) > LONGEST_COMMENT:  # a cut could end inside a block of code, or let out what one holds
        body = f"{MARK}\n{TOO_LONG}"
    for earlier_tries in range(MOST_TRIES - 1):
        try:
            return post_once(issue, body, author)
        except Refused as refusal:
            seconds = seconds_to_wait(refusal.reply, earlier_tries)
            if seconds is None or seconds > LONGEST_WAIT:
                raise
            print(f"{refusal}; trying again in {seconds:.0f} s", flush=True)
            sleep(seconds)
    return post_once(issue, body, author)


def main() -> None:
    event = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
    text = Path(os.environ["RUNNER_TEMP"], "reproof-triage/comment.md").read_text("utf-8")
    try:
        print(post(int(event["issue"]["number"]), text, os.environ["AUTHOR"]))
    except Refused as refusal:
        sys.exit(f"reproof: the comment was not posted. {refusal}")


if __name__ == "__main__":
    main()
