"""Fills an account through the API, with scripted answers in place of a reviewer."""

import json
from typing import Any

from harness import Harness

# Name, description, the command that fails, its error, the fix, and the later outcomes.
LESSONS = [
    (
        "generate-client-before-tests",
        "Generate the API client before running the tests.",
        "npm test",
        "Error: Cannot find module './gen/client'",
        "npm run codegen",
        "11101111",
    ),
    (
        "migrate-before-seeding",
        "Apply migrations before seeding a fresh database.",
        "make seed",
        'ERROR: relation "orders" does not exist',
        "make migrate",
        "111111",
    ),
    (
        "build-assets-for-e2e",
        "Build the assets that the browser suite serves.",
        "just e2e",
        "Error: dist/index.html: No such file or directory",
        "just assets",
        "110",
    ),
]


def steps(fix: str, command: str) -> str:
    return f"1. Run `{fix}`. Done when it exits 0.\n2. Run `{command}`. Done when it passes."


def review(test: Harness, name: str, commands: list[dict[str, str]], change: dict[str, Any]) -> None:
    prompt = f"Remember how to get `{commands[-1]['command']}` working."
    events = [{"type": "skill", "name": change["name"]}] * (change["action"] == "patch") + [
        {"type": "shell", "status": "ok", **it} for it in commands
    ]
    test.api(
        "POST",
        "/v1/exchanges",
        {"conversation": name, "id": "1", "prompt": prompt, "events": events, "model": "scripted"},
    )
    ticket = test.api("POST", "/v1/reviews/claim")["review"]["ticket"]
    answer = json.dumps(
        {"changes": [{"reason": prompt, "evidence": [it["command"] for it in commands[-2:]], **change}]}
    )
    report = test.api(
        "POST",
        f"/v1/reviews/{ticket}/answer",
        {"text": answer, "usage": {"input": 1900, "cached": 1200, "output": 160}},
    )
    test.assertIn(report["outcome"], ["saved", "proposed"], report["detail"])
    # A description in richer words than the user's makes a new skill wait.
    if change["action"] == "create" and report["outcome"] == "proposed":
        test.api("POST", f"/v1/proposals/{change['name']}/approve")


def furnish(test: Harness) -> None:
    test.api("PUT", "/v1/account/learning", {"on": True})
    for name, description, command, error, fix, outcomes in LESSONS:
        commands = [{"command": command, "status": "failed", "output": error}, {"command": fix}, {"command": command}]
        review(
            test,
            name,
            commands,
            {"action": "create", "name": name, "description": description, "body": steps(fix, command)},
        )
        for outcome in outcomes:
            test.api("POST", f"/v1/skills/{name}/outcomes", {"succeeded": outcome == "1"})
    edits = [{"old": "`make migrate`", "new": "`make migrate ENV=test`"}]
    review(
        test,
        "patch",
        [{"command": "make migrate ENV=test"}, {"command": "make seed"}],
        {"action": "patch", "name": "migrate-before-seeding", "edits": edits},
    )
    test.api(
        "POST",
        "/v1/proposals",
        {
            "name": "lint-before-commit",
            "description": "Lint before each commit.",
            "body": "Run `make lint`, and fix what it reports.",
        },
    )
    release = "---\ndescription: Tag, build and publish a release.\n---\n1. Run `make release`.\n"
    test.api("POST", "/v1/skills", {"name": "cut-release", "file": release, "scope": "personal"})
    test.api(
        "PUT",
        "/v1/admin/skills/commit-style",
        {"file": "---\ndescription: How this team writes commit messages.\n---\nUse an imperative subject.\n"},
    )
