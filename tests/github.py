"""Loopback stand-ins for the parts of GitHub that the actions use: the API for an issue's comments, and a runner."""

import http.server
import json
import os
import re
import shutil
import subprocess
import sys
import threading
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import yaml

from tests.user import ROOT, TIME_LIMIT

REPOSITORY = "maker/tiler"
ISSUE = 12
BOT = "github-actions[bot]"
TOKEN = "a-token-for-the-stand-in"
EXPRESSION = re.compile(r"\$\{\{ *(.*?) *\}\}")


class Api:
    def __init__(self):
        self.comments = []
        self.requests = []  # the method of each
        self.refusals = []  # the status, headers and message with which to answer the next writes
        self.loses_a_reply = False  # the next new comment is kept, and answered with a 502
        self.before_write = lambda: None
        self._last_id = 0
        self.server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
        self.server.api = self
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.server.shutdown()
        self.server.server_close()

    def add(self, login, body):
        self._last_id += 1
        self.comments.append({"id": self._last_id, "user": login and {"login": login}, "body": body})
        return self.comments[-1]

    def variables(self, folder):
        """With these, `gh` knows no host but this one, and sends nothing of its own."""
        return {
            "GITHUB_API_URL": self.url,
            "GITHUB_REPOSITORY": REPOSITORY,
            "GH_HOST": self.url.removeprefix("http://"),
            "GH_CONFIG_DIR": str(folder / "gh"),
            "XDG_STATE_HOME": str(folder / "gh"),
            "GH_NO_UPDATE_NOTIFIER": "1",
            "GH_TELEMETRY": "false",
            "DO_NOT_TRACK": "1",
            "no_proxy": "127.0.0.1",
            "NO_PROXY": "127.0.0.1",
        }


class Handler(http.server.BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        api = self.server.api
        api.requests.append(self.command)
        address = urlsplit(self.path)
        if address.path != f"/repos/{REPOSITORY}/issues/{ISSUE}/comments":
            return self.answer(404, {"message": "Not Found"})
        query = parse_qs(address.query)
        size = min(100, int(query.get("per_page", ["30"])[0]))
        page = int(query.get("page", ["1"])[0])
        headers = {}
        if page * size < len(api.comments):
            headers["Link"] = f'<{api.url}{address.path}?per_page={size}&page={page + 1}>; rel="next"'
        return self.answer(200, api.comments[(page - 1) * size : page * size], headers)

    def write(self):
        api = self.server.api
        api.requests.append(self.command)
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["body"]
        api.before_write()
        if self.headers["Authorization"] != f"token {TOKEN}":
            return self.answer(401, {"message": "Bad credentials"})
        if api.refusals:
            status, headers, message = api.refusals.pop(0)
            return self.answer(status, {"message": message}, headers)
        if len(body) > 65_536:
            return self.answer(422, {"message": "Validation Failed"})
        if self.command == "POST" and self.path == f"/repos/{REPOSITORY}/issues/{ISSUE}/comments":
            comment = api.add(BOT, body)
            status = 502 if api.loses_a_reply else 201
            api.loses_a_reply = False
            return self.answer(status, comment)
        for comment in api.comments:
            if self.command == "PATCH" and self.path == f"/repos/{REPOSITORY}/issues/comments/{comment['id']}":
                comment["body"] = body
                return self.answer(200, comment)
        return self.answer(404, {"message": "Not Found"})

    do_POST = do_PATCH = write

    def answer(self, status, document, headers=None):
        data = json.dumps(document).encode()
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(data), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)


def read_yaml(path):
    return yaml.safe_load(Path(path).read_text("utf-8"))


class Runner:
    """Runs an example's jobs in the user's folder. Reproof is installed already, and an artifact is a folder."""

    def __init__(self, user, api):
        self._user = user
        self._folder = user.folder.with_name("runner")
        self._variables = user.variables | api.variables(self._folder)
        self._jobs = 0
        self.log = ""

    def run(self, example, event):
        """The exit code of the first step that fails, or 0."""
        for job in read_yaml(ROOT / "examples" / example)["jobs"].values():
            self._start_a_job(event)
            for step in job["steps"]:
                ours = re.fullmatch(r"OWNER/reproof/?(.*)@COMMIT", step["uses"])
                if ours and (code := self._run_action(ROOT / ours[1])):
                    return code
        return 0

    def file(self, name):
        """What the last job wrote to GITHUB_OUTPUT or GITHUB_STEP_SUMMARY."""
        return Path(self._variables[name]).read_text("utf-8")

    def _start_a_job(self, event):
        self._jobs += 1
        temporary = self._folder / f"job {self._jobs}"
        (temporary / "reproof/bin").mkdir(parents=True)
        python = temporary / "reproof/bin/python"
        python.write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
        python.chmod(0o755)
        self._variables["RUNNER_TEMP"] = str(temporary)
        for name in ("GITHUB_EVENT_PATH", "GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY"):
            self._variables[name] = str(temporary / name)
        Path(self._variables["GITHUB_EVENT_PATH"]).write_text(json.dumps(event))

    def _run_action(self, folder):
        action = read_yaml(folder / "action.yml")
        values = {"github.token": TOKEN, "github.base_ref": "main", "runner.temp": self._variables["RUNNER_TEMP"]}

        def expand(text):
            return EXPRESSION.sub(lambda expression: values[expression[1]], text)

        values |= {f"inputs.{name}": expand(facts["default"]) for name, facts in action["inputs"].items()}
        for step in action["runs"]["steps"]:
            if "-artifact@" in step.get("uses", ""):
                ends = [expand(step["with"]["path"]), self._folder / "artifacts" / step["with"]["name"]]
                shutil.copytree(*(ends if "upload" in step["uses"] else reversed(ends)), dirs_exist_ok=True)
            elif "run" in step and step["name"] != "Install Reproof":
                own = {name: expand(value) for name, value in step["env"].items()}
                if code := self._run_script(step["run"], own | {"GITHUB_ACTION_PATH": os.fspath(folder)}):
                    return code
        return 0

    def _run_script(self, script, variables):
        done = subprocess.run(
            ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script],
            cwd=self._user.folder,
            env=self._variables | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            timeout=TIME_LIMIT,
        )
        self.log += done.stdout
        return done.returncode
