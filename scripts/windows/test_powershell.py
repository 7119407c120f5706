"""The hook commands that `setup` writes on Windows, parsed and run by a real PowerShell, and by Bash.

PowerShell does not run under Wine, so this is PowerShell 7 for Linux. Linux has no drives, so to run a line its
first `C:` is replaced with a folder. There a script passes the call on to the Windows binary under Wine.
"""

import json
import os
import shlex
import shutil
import subprocess

from wine import BINARY, DEADLINE_SECONDS, DRIVE, ENV, HERE, PROFILE, PROGRAMS, SCRATCH, WindowsTest
from wine import event, hook_line, windows, write

SHELL_DRIVE = SCRATCH / "c"
RELAY = SHELL_DRIVE / BINARY.relative_to(DRIVE)
POWERSHELL = [os.environ["WELLWORN_TEST_POWERSHELL"], "-NoProfile", "-NonInteractive"]
# The data folder is an argument, so its name has to survive the shell too.
HOME_OPTION = ["--home", windows(PROGRAMS / "data")]


def run(command: list[str], stdin: str) -> subprocess.CompletedProcess[str]:
    env = {**ENV, "POWERSHELL_TELEMETRY_OPTOUT": "1", "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1"}
    return subprocess.run(command, cwd=SCRATCH, env=env, input=stdin, capture_output=True, encoding="utf-8", timeout=DEADLINE_SECONDS)


def in_powershell(script: str, stdin: str) -> subprocess.CompletedProcess[str]:
    return run([*POWERSHELL, "-Command", script], stdin)


def prompt(session: int) -> str:
    return event("UserPromptSubmit", session_id=str(session), prompt="Use ship-it.")


def commands_in(value: object) -> set[str]:
    """Every hook command in a host's settings."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return {command for item in value for command in commands_in(item)}
    return {value} if isinstance(value, str) and "wellworn.exe hook " in value else set()


class HookCommands(WindowsTest):
    HOSTS = ["claude-code", "codex", "gemini-cli", "copilot-cli", "cursor"]

    def setUp(self) -> None:
        super().setUp()
        skill = "---\nname: ship-it\ndescription: Use to ship.\n---\nRäume auf. 片付ける。\n"
        self.ok("new", "ship-it", "--file", "-", *HOME_OPTION, stdin=skill)
        self.ok("setup", "--yes", *self.HOSTS, *HOME_OPTION)
        self.line = hook_line(".claude/settings.json", "UserPromptSubmit").replace("C:", str(SHELL_DRIVE), 1)
        write(RELAY, f'#!/bin/sh\nexec wine {shlex.quote(windows(BINARY))} "$@"\n').chmod(0o755)
        self.addCleanup(shutil.rmtree, SHELL_DRIVE)

    def parse(self, line: str) -> subprocess.CompletedProcess[str]:
        return run([*POWERSHELL, "-File", str(HERE / "parse.ps1")], line)

    def test_each_parses_as_powershell_5_into_the_intended_words(self) -> None:
        lines = set()
        for file in PROFILE.glob(".*/**/*.json"):
            lines |= commands_in(json.loads(file.read_text(encoding="utf-8")))
        program, home = (path.replace("\\", "/") for path in [windows(BINARY), HOME_OPTION[1]])
        self.assertCountEqual(
            [json.loads(self.parse(line).stdout) for line in lines],
            [[program, "hook", host, "--home", home] for host in self.HOSTS],
        )

    def test_the_parser_refuses_what_powershell_5_would(self) -> None:
        for line in [r'"C:\wellworn.exe" "hook" "codex"', "C:/wellworn.exe hook codex || exit 0"]:
            self.assertEqual(self.parse(line).returncode, 1, line)

    def ways_to_run(self) -> dict[str, subprocess.CompletedProcess[str]]:
        gemini_ending = "; if ($LASTEXITCODE -ne 0) { exit $LASTEXITCODE }"
        return {
            "alone": in_powershell(self.line, prompt(1)),
            "with Gemini CLI's ending": in_powershell(self.line + gemini_ending, prompt(2)),
            "after a pipe": in_powershell(f"'{prompt(3)}' | & {{ $input | {self.line} }}", ""),
            "in Bash": run(["bash", "-c", self.line], prompt(4)),
        }

    def test_a_hook_delivers_a_skill(self) -> None:
        for way, ran in self.ways_to_run().items():
            self.assertEqual((ran.returncode, ran.stderr), (0, ""), way)
            self.assertTrue(ran.stdout, way)
            self.assertIn("Räume auf. 片付ける。", json.loads(ran.stdout)["hookSpecificOutput"]["additionalContext"], way)

    def test_a_hook_exits_0_and_answers_nothing_once_the_binary_is_gone(self) -> None:
        RELAY.unlink()
        for way, ran in self.ways_to_run().items():
            self.assertEqual((ran.returncode, ran.stdout), (0, ""), way)
            # Only Claude Code uses Bash, and it shows no error of a hook that exits 0.
            if way != "in Bash":
                self.assertEqual(ran.stderr, "", way)
