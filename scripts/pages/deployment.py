"""A server as a team runs it: two replicas on PostgreSQL, behind a proxy that ends TLS."""

import http.client
import itertools
import os
import secrets
import ssl
import subprocess
import threading
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Iterator

from harness import Harness

HOST = "skills.test"


class Proxy(ThreadingHTTPServer):
    """Gives each request to the next replica. Like nginx by default, it sends the replica's address as the Host."""

    replicas: Iterator[str]
    forms_sent = 0

    def __init__(self, folder: Path) -> None:
        super().__init__(("127.0.0.1", 0), Relay)
        # While this is cleared, the answers to forms are held back, as on a slow network.
        self.answers_forms = threading.Event()
        self.answers_forms.set()
        certificate, key = folder / "certificate.pem", folder / "key.pem"
        request = f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={HOST}".split()
        subprocess.run([*request, "-out", certificate, "-keyout", key], check=True, capture_output=True)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate, key)
        self.socket = context.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)


class Relay(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: Proxy

    def handle(self) -> None:
        # A browser hangs up on the first request of a double click.
        with suppress(OSError):
            super().handle()

    def relay(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name: value for name, value in self.headers.items() if name.lower() != "host"}
        with closing(http.client.HTTPConnection(next(self.server.replicas))) as replica:
            replica.request(self.command, self.path, body, headers)
            answer = replica.getresponse()
            content = answer.read()
        if self.command == "POST":
            self.server.forms_sent += 1
            self.server.answers_forms.wait()
        self.send_response_only(answer.status)
        for name, value in answer.getheaders():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = relay


class Deployment(Harness):
    """Needs the PG variables that `pg_virtualenv` sets."""

    def start_servers(self) -> tuple[str, Any]:
        database = f"pages_{secrets.token_hex(4)}"
        subprocess.run(["createdb", database], check=True)
        self.variables["WELLWORN_DATABASE_URL"] = f"postgres:///{database}"
        for name in ["PGHOST", "PGPORT", "PGUSER", "PGPASSWORD"]:
            self.variables[name] = os.environ[name]

        self.proxy = self.enterContext(Proxy(self.home.parent))
        url = f"https://{HOST}:{self.proxy.server_port}"
        replicas = [self.spawn("serve", "--listen", "127.0.0.1:0", "--public-url", url) for _ in range(2)]
        self.proxy.replicas = itertools.cycle([replica["url"].removeprefix("http://") for replica in replicas])
        threading.Thread(target=self.proxy.serve_forever).start()
        self.addCleanup(self.proxy.shutdown)
        self.addCleanup(self.proxy.answers_forms.set)
        return url, replicas[-1]
