"""One Wine prefix for all tests, and a test case that starts as a new user of it.

The prefix has no drive for this machine's own files. `scripts/check-windows` sets the variables read here.
"""

import atexit
import datetime
import functools
import json
import os
import shutil
import subprocess
import tempfile
import time
import unittest
from collections.abc import Callable
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
DEADLINE_SECONDS = 180
SCRATCH = Path(tempfile.mkdtemp(prefix="wellworn-wine"))
DRIVE = SCRATCH / "prefix/drive_c"
PROFILE = DRIVE / "users/ann"
DATA = PROFILE / "AppData/Roaming/wellworn"
# All that a shell could trip over, in a name that Windows allows.
PROGRAMS = DRIVE / "Zoë O'Neil’s $tools (x86) [1] & `more`; #2"
BINARY = PROGRAMS / "wellworn.exe"
SHOP = DRIVE / "work/My Shop"
AGENT = DRIVE / "agent"
ENV = {
    "HOME": str(SCRATCH),
    "USER": "ann",
    "PATH": "/usr/bin:/bin",
    "LANG": "C.UTF-8",
    "WINEPREFIX": str(SCRATCH / "prefix"),
    "WINEDEBUG": "-all",
    "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe=",
    "WINEPATH": r"C:\agent",
}


def windows(path: Path) -> str:
    """A path as Windows spells it."""
    return "C:\\" + str(path.relative_to(DRIVE)).replace("/", "\\")


def write(path: Path, text: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def link(source: Path, path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    os.link(source, path)
    return path


def wait_for(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + DEADLINE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.2)


def wine(*command: str, stdin: str = "") -> subprocess.CompletedProcess[str]:
    """Its output goes to files, because Wine hands a Linux pipe on even to a detached process."""
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        ran = subprocess.run(
            ["wine", *command], cwd=SHOP, env=ENV, input=stdin.encode(), stdout=out, stderr=err, timeout=DEADLINE_SECONDS
        )
        out.seek(0)
        err.seek(0)
        return subprocess.CompletedProcess(command, ran.returncode, out.read().decode(), err.read().decode())


@functools.cache
def start_wine() -> None:
    atexit.register(shutil.rmtree, SCRATCH)
    (SCRATCH / "prefix").mkdir()
    atexit.register(subprocess.run, ["wineserver", "-k"], env=ENV)
    # Wine's own services start now, so that they inherit no test's pipes.
    for command in [["/usr/lib/wine/wineserver64", "-p"], ["wineboot", "--init"], ["wine", "winecfg", "-v", "win10"]]:
        subprocess.run(command, env=ENV, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
    (SCRATCH / "prefix/dosdevices/z:").unlink()
    compiler = "x86_64-w64-mingw32-gcc"
    subprocess.run([compiler, "-shared", HERE / "random.c", "-o", DRIVE / "windows/system32/bcryptprimitives.dll"], check=True)
    subprocess.run([compiler, HERE / "agent.c", "-o", SCRATCH / "agent.exe"], check=True)
    shutil.copy(os.environ["WELLWORN_TEST_EXE"], SCRATCH / "wellworn.exe")
    shutil.copytree(HERE / "../../examples/history", DRIVE / "history")


class WindowsTest(unittest.TestCase):
    def setUp(self) -> None:
        start_wine()
        for folder in [PROGRAMS, SHOP.parent, AGENT, DATA, *PROFILE.glob(".*")]:
            if folder.is_file():
                folder.unlink()
            elif folder.exists():
                shutil.rmtree(folder)
        SHOP.mkdir(parents=True)
        link(SCRATCH / "wellworn.exe", BINARY)
        link(SCRATCH / "agent.exe", AGENT / "agent.exe")

    def tearDown(self) -> None:
        # A hook may have started a worker, which would write into the next test's folders.
        wine("taskkill", "/f", "/im", "wellworn.exe", "/im", "agent.exe")

    def ok(self, *arguments: str, stdin: str = "", binary: Path = BINARY) -> str:
        ran = wine(windows(binary), *arguments, stdin=stdin)
        self.assertEqual(ran.returncode, 0, f"{arguments}:\n{ran.stdout}{ran.stderr}")
        return ran.stdout

    def json(self, *arguments: str) -> Any:
        return json.loads(self.ok(*arguments, "--json"))

    def new_skill(self, name: str, body: str = "Tag it.") -> None:
        self.ok("new", name, "--file", "-", stdin=f"---\nname: {name}\ndescription: Use for {name}.\n---\n{body}\n")

    def call_hook(self, host: str, event: str, setting: str = "model=any") -> None:
        """Has a stand-in named `codex.exe`, started with `-c SETTING`, call the hook."""
        if not (AGENT / "codex.exe").exists():
            link(SCRATCH / "agent.exe", AGENT / "codex.exe")
            link(SCRATCH / "wellworn.exe", AGENT / "wellworn.exe")
        write(AGENT / "event", event)
        write(AGENT / "hook.cmd", f"@C:\\agent\\wellworn.exe hook {host} < C:\\agent\\event\r\n")
        self.assertEqual(wine(windows(AGENT / "codex.exe"), "-c", setting).returncode, 0)

    def install_agent(self, name: str) -> None:
        """As npm does: a `.cmd` file that passes its arguments on."""
        write(AGENT / f"{name}.cmd", "@C:\\agent\\agent.exe %*\r\n")


def event(name: str, **fields: object) -> str:
    return json.dumps({"hook_event_name": name, "session_id": "1", "cwd": windows(SHOP), **fields}, ensure_ascii=False)


def hook_line(settings_file: str, event_name: str) -> str:
    [group] = json.loads((PROFILE / settings_file).read_text(encoding="utf-8"))["hooks"][event_name]
    [hook] = group["hooks"]
    return str(hook["command"])


def write_session(number: int, folder: Path = SHOP) -> Path:
    """A session of Claude Code's, in which tests fail in PowerShell until a client is generated."""
    messages: list[dict[str, object]] = [{"role": "user", "content": "Get the tests passing."}]
    calls = [("npm test", "Error: Cannot find module './gen/client'"), ("npm run codegen", ""), ("npm test", "")]
    for index, (command, error) in enumerate(calls):
        call = f"call-{number}-{index}"
        use = {"type": "tool_use", "id": call, "name": "PowerShell", "input": {"command": command}}
        output = f"Exit code 1\r\n{error}" if error else ""
        result = {"type": "tool_result", "tool_use_id": call, "content": output, "is_error": bool(error)}
        messages += [{"role": "assistant", "content": [use]}, {"role": "user", "content": [result]}]
    messages.append({"role": "assistant", "content": [{"type": "text", "text": "Done."}], "stop_reason": "end_turn"})

    session = f"00000000-0000-4000-8000-{number:012}"
    lines = ""
    for index, message in enumerate(messages):
        at = datetime.datetime.now(datetime.UTC).isoformat()
        record = {"type": message["role"], "uuid": f"{number}-{index}", "sessionId": session, "timestamp": at}
        lines += json.dumps({**record, "cwd": windows(folder), "message": message}) + "\n"
    return write(PROFILE / f".claude/projects/shop/{session}.jsonl", lines)
