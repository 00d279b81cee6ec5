"""Tiny packages, and a loopback index that serves them to the real uv."""

import base64
import hashlib
import http.server
import io
import json
import marshal
import subprocess
import tarfile
import threading
import zipfile
from importlib import machinery, metadata, util
from pathlib import Path

USED_PORTS = set()
BACKEND = """
import pathlib, shutil
def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    {on_build}
    wheel = next(pathlib.Path("prebuilt").glob("*.whl"))
    shutil.copy(wheel, wheel_directory)
    return wheel.name
"""


def wheel_bytes(name, version, files, requires=(), python=None, tag="py3-none-any"):
    info = f"{name.replace('-', '_')}-{version}.dist-info"
    lines = ["Metadata-Version: 2.2", f"Name: {name}", f"Version: {version}"]
    lines += [f"Requires-Dist: {requirement}" for requirement in requires]
    if python:
        lines.append(f"Requires-Python: {python}")
    contents = {**files, f"{info}/METADATA": "\n".join(lines) + "\n"}
    contents[f"{info}/WHEEL"] = f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n"
    contents[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*contents, f"{info}/RECORD"])
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as wheel:
        for path, text in contents.items():
            wheel.writestr(zipfile.ZipInfo(path), text)  # with no time, so that equal wheels have equal hashes
    return f"{name.replace('-', '_')}-{version}-{tag}.whl", archive.getvalue()


def repack_pytest(folder):
    """Wheels of the pytest that is running us, so that repros with tests need no network."""
    for name in ("pytest", "pluggy", "iniconfig", "packaging", "pygments"):
        distribution = metadata.distribution(name)
        paths = [path for path in distribution.files if path.suffix == ".py" and ".." not in path.parts]
        files = {str(path): path.read_binary() for path in paths}
        files |= {util.cache_from_source(path): bytecode(path.locate()) for path in paths}
        filename, data = wheel_bytes(name, distribution.version, files, distribution.requires or ())
        (folder / filename).write_bytes(data)


def bytecode(source):
    """A .pyc that holds whatever the source's date (PEP 552). Without it, each environment compiles pytest anew."""
    code = machinery.SourceFileLoader("module", str(source)).get_code("module")
    return util.MAGIC_NUMBER + (1).to_bytes(4, "little") + bytes(8) + marshal.dumps(code)


def listen():
    """On a port that no earlier index had: uv caches by URL, and tests publish different files under one name."""
    while True:
        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if server.server_port not in USED_PORTS:
            USED_PORTS.add(server.server_port)
            return server
        server.server_close()


class Index:
    def __init__(self, folder: Path):
        self.folder = folder
        self.facts = {}  # about the files of each package
        self.requests = []  # their paths
        self.logins = []  # the Authorization headers that it was sent
        self.status = None  # that it answers everything with
        self.password = None
        self.gives_hashes = True
        self.omitted = ()  # the facts about files that it does not give
        self.before_download = lambda filename: None
        folder.mkdir()
        self.server = listen()
        self.server.index = self
        self.server.handle_error = lambda *_: None  # clients are killed in mid-request on purpose
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()
        self.url = f"http://127.0.0.1:{self.server.server_port}/simple"

    def close(self):
        self.server.shutdown()
        self.server.server_close()

    def add(self, name, version, code="", *, files=None, day="2020-01-01", yanked=False, **wheel):
        files = files or {f"{name.replace('-', '_')}/__init__.py": f"VERSION = {version!r}\n{code}\n"}
        filename, data = wheel_bytes(name, version, files, **wheel)
        return self.publish(name, filename, data, day, yanked, wheel.get("python"))

    def add_source(self, name, version, code="", extra_files=(), on_build="pass", day="2020-01-01", tools=()):
        filename, wheel = wheel_bytes(name, version, {f"{name}/__init__.py": code})
        build_system = f'[build-system]\nrequires = {list(tools)}\nbuild-backend = "backend"\nbackend-path = ["."]\n'
        contents = {
            "pyproject.toml": build_system.encode(),
            "backend.py": BACKEND.format(on_build=on_build).encode(),
            "PKG-INFO": f"Metadata-Version: 2.2\nName: {name}\nVersion: {version}\n".encode(),
            f"prebuilt/{filename}": wheel,
            **dict.fromkeys(extra_files, b""),
        }
        archive = io.BytesIO()
        with tarfile.open(fileobj=archive, mode="w:gz") as tar:
            for path, data in contents.items():
                member = tarfile.TarInfo(f"{name}-{version}/{path}")
                member.size = len(data)
                tar.addfile(member, io.BytesIO(data))
        return self.publish(name, f"{name}-{version}.tar.gz", archive.getvalue(), day)

    def publish(self, name, filename, data, day="2020-01-01", yanked=False, python=None):
        (self.folder / filename).write_bytes(data)
        facts = {
            "filename": filename,
            "url": f"/files/{filename}",
            "hashes": {"sha256": hashlib.sha256(data).hexdigest()} if self.gives_hashes else {},
            "yanked": yanked,
            "size": len(data),
            "upload-time": f"{day}T12:00:00Z",
            "requires-python": python,
        }
        self.facts.setdefault(name, []).append(facts)
        return self.folder / filename

    def url_of(self, file):
        return f"{self.url.removesuffix('/simple')}/files/{file.name}"


class Handler(http.server.BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        index = self.server.index
        kind, name = self.path.strip("/").split("/")[-2:]
        index.requests.append(self.path)
        index.logins += self.headers.get_all("Authorization", [])
        login = "Basic " + base64.b64encode(f"user:{index.password}".encode()).decode()
        if index.status or (index.password and self.headers.get("Authorization") != login):
            self.answer(index.status or 401, b"", "text/plain")
        elif kind == "files":
            index.before_download(name)
            self.answer(200, (index.folder / name).read_bytes(), "application/octet-stream")
        elif name in index.facts:
            files = [{key: file[key] for key in file.keys() - index.omitted} for file in index.facts[name]]
            page = {"meta": {"api-version": "1.1"}, "name": name, "files": files}
            self.answer(200, json.dumps(page).encode(), "application/vnd.pypi.simple.v1+json")
        else:
            self.answer(404, b"", "text/plain")

    do_HEAD = do_GET

    def answer(self, status, body, kind):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "max-age=600" if status == 200 and "/files/" in self.path else "no-store")
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)


def git(folder, *words):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    return subprocess.run(["git", *identity, "-C", folder, *words], check=True, capture_output=True, text=True).stdout


def commit(folder, message, files):
    if not (folder / ".git").exists():
        folder.mkdir(exist_ok=True)
        git(folder, "init", "-b", "main")
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    git(folder, "add", "-A")
    git(folder, "commit", "--allow-empty", "-m", message)
    return git(folder, "rev-parse", "HEAD").strip()


def contents(folder):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*") if path.is_file()}


# A project that builds with no download: its backend packs lib/ into a wheel, and litters as real ones do.
PROJECT = {
    "pyproject.toml": '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n',
    "requires.txt": "",
    "backend.py": """
import pathlib, zipfile
def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    pathlib.Path("litter").touch()
    requires = "".join(f"Requires-Dist: {line}\\n" for line in open("requires.txt").read().split())
    with zipfile.ZipFile(f"{wheel_directory}/lib-9.0-py3-none-any.whl", "w") as wheel:
        for path in pathlib.Path("lib").glob("*.py"):
            wheel.write(path)
        wheel.writestr("lib-9.0.dist-info/METADATA", "Metadata-Version: 2.1\\nName: lib\\nVersion: 9.0\\n" + requires)
        wheel.writestr("lib-9.0.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n")
        wheel.writestr("lib-9.0.dist-info/RECORD", "")
    return "lib-9.0-py3-none-any.whl"
""",
}
