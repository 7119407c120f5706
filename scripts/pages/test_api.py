"""The OpenAPI file, and the example agent."""

import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

from openapi_spec_validator import validate

from harness import REPOSITORY, Harness
from library import furnish


class Model(BaseHTTPRequestHandler):
    """Loads a skill and repeats it. As a reviewer, it finds nothing to keep."""

    def do_POST(self) -> None:
        last = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"][-1]
        message: dict[str, Any] = {"role": "assistant", "content": last["content"]}
        if "review packet" in last["content"]:
            message["content"] = '{"changes": []}'
        elif "- cut-release:" in last["content"]:
            message["tool_calls"] = [
                {"id": "1", "function": {"name": "load_skill", "arguments": '{"name": "cut-release"}'}}
            ]
        self.send_response_only(200)
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": message}]}).encode())


class Api(Harness):
    def setUp(self) -> None:
        super().setUp()
        self.serve()
        furnish(self)

    def test_answers_match_the_openapi_file(self) -> None:
        validate(self.openapi)
        self.api("POST", "/v1/proposals/lint-before-commit/reject")
        for path, operations in self.openapi["paths"].items():
            name = "commit-style" if path.startswith("/v1/admin/") else "migrate-before-seeding"
            if "get" in operations:
                self.assertTrue(self.api("GET", path.replace("{name}", name)), path)
        self.assertEqual(self.api("POST", "/v1/recall", {"prompt": "/cut-release"})["triggered"], ["cut-release"])

    def test_the_example_agent_recalls_reports_and_reviews(self) -> None:
        model = self.enterContext(HTTPServer(("127.0.0.1", 0), Model))
        threading.Thread(target=model.serve_forever).start()
        self.addCleanup(model.shutdown)
        self.api("PATCH", "/v1/admin/settings", {"every_tool_calls": 1})
        environment = {
            "WELLWORN_URL": self.url,
            "WELLWORN_TOKEN": self.token,
            "MODEL": "scripted",
            "OPENAI_BASE_URL": f"http://127.0.0.1:{model.server_port}",
        }
        ran = subprocess.run(
            [sys.executable, REPOSITORY / "examples/agent.py"],
            env=environment,
            input="Ship it.\n",
            text=True,
            capture_output=True,
        )
        self.assertIn("make release", ran.stdout, ran.stderr)
        self.assertIn("review: nothing worth keeping", ran.stderr)
        self.assertEqual(self.api("GET", "/v1/skills/cut-release/health")["uses"], 1)
