"""A loopback proxy that answers for the default index and for PyTorch's. It never passes a request on."""

import http.server
import ssl
import subprocess
import threading
from urllib.parse import unquote

from tests.packages import Handler


class DefaultIndexes:
    def __init__(self, folder, default, cpu):
        self.folder = folder
        self.default = default
        self.cpu = cpu
        self.hosts = []  # that it was asked to connect to
        self.cpu_is_down = False
        self._lock = threading.Lock()
        self._contexts = {}
        folder.mkdir()
        self._certificate("authority", "-addext", "keyUsage=keyCertSign")
        self.server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Proxy)
        self.server.indexes = self
        self.server.handle_error = lambda *_: None
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()

    @property
    def variables(self):
        proxy = f"http://127.0.0.1:{self.server.server_port}"
        proxies = dict.fromkeys(["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"], proxy)
        direct = dict.fromkeys(["NO_PROXY", "no_proxy"], "127.0.0.1")
        return proxies | direct | {"SSL_CERT_FILE": str(self.folder / "authority.pem")}

    @property
    def cpu_connections(self):
        return [host for host in self.hosts if "pytorch" in host]

    def close(self):
        self.server.shutdown()
        self.server.server_close()

    def context_for(self, host):
        with self._lock:
            if host not in self._contexts:
                signer = ["-CA", "authority.pem", "-CAkey", "authority.key"]
                extensions = ["-addext", f"subjectAltName=DNS:{host}", "-addext", "basicConstraints=CA:FALSE"]
                self._certificate(host, *signer, *extensions)
                self._contexts[host] = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
                self._contexts[host].load_cert_chain(self.folder / f"{host}.pem", self.folder / f"{host}.key")
            return self._contexts[host]

    def _certificate(self, name, *words):
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes", "-keyout", f"{name}.key"]
        command = ["openssl", "req", "-x509", *key, "-subj", f"/CN={name}", "-out", f"{name}.pem", *words]
        subprocess.run(command, cwd=self.folder, check=True, capture_output=True)


class Proxy(http.server.BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_CONNECT(self):
        indexes = self.server.indexes
        host = self.path.partition(":")[0]
        indexes.hosts.append(host)
        is_for_cpu = host in indexes.cpu_connections
        if is_for_cpu and indexes.cpu_is_down:
            self.send_error(502)
            return
        self.send_response(200)
        self.end_headers()
        index = indexes.cpu if is_for_cpu else indexes.default
        with indexes.context_for(host).wrap_socket(self.connection, server_side=True) as connection:
            Unquoting(connection, self.client_address, index.server)


class Unquoting(Handler):
    def parse_request(self):
        is_valid = super().parse_request()
        self.path = unquote(self.path)
        return is_valid
