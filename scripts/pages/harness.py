"""The binary in a scratch home, and an API client that holds every call to the OpenAPI file."""

import json
import os
import re
import subprocess
import tempfile
import unittest
import urllib.request
from pathlib import Path
from typing import Any

from openapi_schema_validator import validate

REPOSITORY = Path(__file__).parents[2]
TARGET = Path(os.environ["WELLWORN_TEST_TARGET"])


class Harness(unittest.TestCase):
    def setUp(self) -> None:
        self.home = Path(self.enterContext(tempfile.TemporaryDirectory())) / "shop"
        self.home.mkdir()
        self.variables = {"HOME": str(self.home), "WELLWORN_HOME": str(self.home.parent / "data"), "PATH": str(self.home)}

    def spawn(self, *arguments: str) -> Any:
        """Runs a command until the test ends, and returns the JSON that it prints first."""
        command = [str(TARGET / "debug/wellworn"), *arguments, "--json"]
        process = self.enterContext(
            subprocess.Popen(command, env=self.variables, cwd=self.home, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        )
        self.addCleanup(process.terminate)
        assert process.stdout
        return json.loads(process.stdout.readline())

    def start_servers(self) -> tuple[str, Any]:
        """Returns the address for a browser, and what the last server printed."""
        started = self.spawn("serve", "--listen", "127.0.0.1:0")
        return started["url"], started

    def serve(self) -> None:
        self.url, started = self.start_servers()
        self.api_url, self.invitation = started["url"], started["invitation"]
        self.token = self.spawn("admin", "token", "admin")["token"]
        self.openapi = json.load(urllib.request.urlopen(f"{self.api_url}/openapi.json"))

    def api(self, method: str, path: str, body: Any = None) -> Any:
        request = urllib.request.Request(
            self.api_url + path,
            json.dumps(body or {}).encode(),
            {"Authorization": f"Bearer {self.token}"},
            method=method,
        )
        reply = json.load(urllib.request.urlopen(request))
        paths = self.openapi["paths"]
        operation = next(
            paths[it][method.lower()] for it in paths if re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", it), path)
        )
        for value, part in [(body, operation.get("requestBody")), (reply, operation["responses"]["200"])]:
            if value is not None:
                validate(
                    value, {**part["content"]["application/json"]["schema"], "components": self.openapi["components"]}
                )
        return reply
