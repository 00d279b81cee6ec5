"""Your package index, relayed on loopback, with all downloads of wheels sharing one link of a given speed."""

import contextlib
import http.server
import json
import threading
import time
from urllib.parse import urljoin

from unearth import PackageFinder

from reproof.environments.index.listing import connect
from reproof.environments.index.sources import read_sources

PAGE = "application/vnd.pypi.simple.v1+json"
SLACK = 0.02  # seconds. Without it, each late wake-up would slow the link down


class Relay(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def do_GET(self):
        kind, name = self.path.strip("/").split("/")[-2:]
        if kind == "files":
            self.send_file(self.server.files[name])
        else:
            self.send_page(name)

    do_HEAD = do_GET

    def send_page(self, name):
        """At full speed, since an index compresses its pages. Each is prepared once."""
        if name not in self.server.pages:
            response = self.server.client.get(f"{self.server.index}/{name}/", headers={"Accept": PAGE})
            page = response.raise_for_status().json()
            for file in page["files"]:
                self.server.files[file["filename"]] = urljoin(str(response.url), file["url"])
                file.update({"url": f"{self.server.url}/files/{file['filename']}"})
                file.update({"core-metadata": False, "data-dist-info-metadata": False})
            self.server.pages[name] = json.dumps(page).encode()
        body = self.server.pages[name]
        self.start(200, {"Content-Type": PAGE, "Content-Length": len(body), "Cache-Control": "max-age=600"})
        if self.command == "GET":
            self.wfile.write(body)

    def send_file(self, url):
        asked = {"Accept-Encoding": "identity"}
        if "Range" in self.headers:
            asked["Range"] = self.headers["Range"]
        with self.server.client.stream(self.command, url, headers=asked, follow_redirects=True) as response:
            kept = ("Content-Length", "Content-Range", "Accept-Ranges")
            headers = {key: response.headers[key] for key in kept if key in response.headers}
            self.start(response.status_code, headers | {"Cache-Control": "max-age=86400, immutable"})
            for chunk in response.iter_raw(2**16):
                self.server.wait_for_link(len(chunk))
                self.wfile.write(chunk)

    def start(self, status, headers):
        self.send_response(status)
        for key, value in headers.items():
            self.send_header(key, str(value))
        self.end_headers()


class Link(http.server.ThreadingHTTPServer):
    def __init__(self, client, index, megabits):
        super().__init__(("127.0.0.1", 0), Relay)
        self.client = client
        self.index = index.rstrip("/")
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.pages = {}  # by the package's name
        self.files = {}  # each one's real address, by its name
        self.bytes_per_second = megabits * 1e6 / 8
        self.free_at = 0.0
        self.lock = threading.Lock()

    def wait_for_link(self, size):
        with self.lock:
            sent_at = max(self.free_at, time.monotonic() - SLACK) + size / self.bytes_per_second
            self.free_at = sent_at
        time.sleep(max(0, sent_at - time.monotonic()))

    def handle_error(self, *_):
        """Clients call off downloads."""


@contextlib.contextmanager
def slow_index(megabits):
    """The variables that send pip, uv and Reproof there."""
    sources = read_sources()
    index = sources.index or PackageFinder().sources[0]["url"]
    with connect(sources) as client, Link(client, index, megabits) as link:
        threading.Thread(target=link.serve_forever, daemon=True).start()
        yield dict.fromkeys(["PIP_INDEX_URL", "UV_DEFAULT_INDEX"], f"{link.url}/simple") | {"no_proxy": "127.0.0.1"}
        link.shutdown()
