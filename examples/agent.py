"""A small agent that recalls and learns through a Wellworn server. It needs only Python 3.11.

    WELLWORN_URL=http://127.0.0.1:7878 WELLWORN_TOKEN=ww_... \\
    OPENAI_API_KEY=... MODEL=gpt-5 python3 examples/agent.py

Each line that you type is a prompt. OPENAI_BASE_URL names any OpenAI-compatible server. The agent
keeps its own key, so it claims each review that comes due and asks the model itself.
"""

import json
import os
import sys
import urllib.parse
import urllib.request
import uuid
from typing import Any

Json = dict[str, Any]

MODEL = os.environ["MODEL"]
LOAD_SKILL = {
    "name": "load_skill",
    "description": "Read a skill from the catalogue.",
    "parameters": {"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]},
}


def request(url: str, token: str, body: Json | None) -> Any:
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    data = None if body is None else json.dumps(body).encode()
    with urllib.request.urlopen(urllib.request.Request(url, data, headers)) as response:
        return json.load(response)


def wellworn(path: str, body: Json | None = None) -> Any:
    return request(f"{os.environ['WELLWORN_URL']}/v1/{path}", os.environ["WELLWORN_TOKEN"], body)


def ask(messages: list[Json], **options: Any) -> Any:
    url = os.environ.get("OPENAI_BASE_URL", "https://api.openai.com/v1") + "/chat/completions"
    reply = request(url, os.environ.get("OPENAI_API_KEY", ""), {"model": MODEL, "messages": messages, **options})
    return reply["choices"][0]["message"]


def work(messages: list[Json]) -> list[Json]:
    """Runs the model until it stops, and returns what happened as Wellworn's events."""
    events: list[Json] = []
    while True:
        message = ask(messages, tools=[{"type": "function", "function": LOAD_SKILL}])
        messages.append(message)
        if not message.get("tool_calls"):
            return [*events, {"type": "text", "text": message["content"]}]
        for call in message["tool_calls"]:
            name = json.loads(call["function"]["arguments"])["name"]
            try:
                result = wellworn(f"skills/{urllib.parse.quote(name, safe='')}")["text"]
                events.append({"type": "skill", "name": name})
            except OSError as error:
                result = str(error)
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})


def review() -> None:
    if job := wellworn("reviews/claim", {})["review"]:
        answer = ask([{"role": role, "content": job["prompt"][role]} for role in ("system", "user")])
        report = wellworn(f"reviews/{job['ticket']}/answer", {"text": answer["content"], "model": MODEL})
        print(f"review: {report['detail']}", file=sys.stderr)


def main() -> None:
    conversation = str(uuid.uuid4())
    messages: list[Json] = []
    state: list[Any] = []
    for number, prompt in enumerate(sys.stdin):
        recalled = wellworn("recall", {"prompt": prompt, "state": state})
        state = recalled["state"]
        messages.append({"role": "user", "content": recalled["text"] + prompt})
        events = work(messages)
        print(events[-1]["text"])
        exchange = {"conversation": conversation, "id": str(number), "model": MODEL, "prompt": prompt}
        if wellworn("exchanges", {**exchange, "events": events, "triggered": recalled["triggered"]})["is_due"]:
            review()


if __name__ == "__main__":
    main()
