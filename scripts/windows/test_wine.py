"""The Windows binary under Wine."""

import json
import subprocess

from wine import AGENT, BINARY, DATA, ENV, PROFILE, SCRATCH, SHOP, WindowsTest
from wine import event, hook_line, link, wait_for, windows, wine, write, write_session

NO_CHANGES = json.dumps({"changes": []})
SETUP = ["setup", "--yes", "pi", "claude-code", "codex", "opencode", "gemini-cli", "copilot-cli", "cursor"]


class Learning(WindowsTest):
    def test_a_skill_is_learned_approved_and_delivered(self) -> None:
        self.assertIn("set-tz-for-npm-test", self.ok("learn", r"C:\history", "--reviewer", "none"))
        self.ok("approve", "set-tz-for-npm-test")
        self.assertTrue(list(DATA.glob("projects/*/skills/set-tz-for-npm-test/SKILL.md")))
        # PowerShell may put a byte order mark in front, and an agent may spell the folder in its own way.
        prompt = event("UserPromptSubmit", prompt="Use set-tz-for-npm-test.", cwd="c:/work/my shop")
        self.assertIn("TZ=UTC npm test", self.ok("hook", "claude-code", stdin="\ufeff" + prompt))

    def test_history_is_found_in_the_profile_unless_it_is_excluded(self) -> None:
        for number in range(3):
            write_session(number)
        for pattern in [r"c:\WORK\my*", r"work\My Shop"]:
            self.ok("config", "set", "exclude", json.dumps([pattern]))
            wine(windows(BINARY), "learn", "--reviewer", "none")
            self.assertEqual(self.json("pending"), [], pattern)
        self.ok("config", "unset", "exclude")
        self.assertIn("npm run codegen", self.ok("learn", "--reviewer", "none"))
        self.ok("forget", "--all", "--yes")
        self.assertEqual(self.json("pending"), [])

    def test_the_worker_learns_after_its_hook_has_returned(self) -> None:
        self.ok("setup", "claude-code", "--yes")
        self.ok("config", "set", "reviewer", r'command:"C:\agent\agent.exe" "two words"')
        transcript = write_session(1)
        # The reviewer has no answer yet. So this would never return if the worker held the hook's pipes.
        self.call_hook("claude-code", event("Stop", session_id=transcript.stem, transcript_path=windows(transcript)))
        wait_for((AGENT / "arguments").exists, "the worker to start the reviewer")
        body = "1. Run `npm run codegen`. Done when it exits 0.\n2. Run `npm test`. Done when it passes."
        change = {"action": "create", "name": "generate-client", "description": "Generate the client before testing."}
        change_with_proof = {**change, "body": body, "reason": "Get the tests passing.", "evidence": ["npm run codegen"]}
        write(AGENT / "draft", json.dumps({"changes": [change_with_proof]})).rename(AGENT / "answer")
        # This waits for the detached worker's lock.
        self.ok("worker")
        self.assertIn("generate-client", self.ok("log"))
        self.assertEqual((AGENT / "arguments").read_text(), "two words\n")
        self.assertFalse((DATA / "spool/worker/trouble.log").exists())


class Reviewers(WindowsTest):
    def test_agents_that_npm_installed_are_found_and_review(self) -> None:
        pi_message = {"role": "assistant", "content": [{"text": NO_CHANGES}], "stopReason": "stop"}
        answers = [
            ("claude-code", "claude", {"result": NO_CHANGES}),
            ("pi", "pi", {"type": "message_end", "message": pi_message}),
        ]
        for host, program, answer in answers:
            self.install_agent(program)
            write(AGENT / "answer", json.dumps(answer))
            self.ok("config", "set", "reviewer", host)
            self.assertRegex(self.ok("doctor", "--review"), rf"review +ok +{host} .*answered")

    def test_a_late_reviewer_is_ended_with_all_that_it_started(self) -> None:
        self.install_agent("claude")
        self.ok("config", "set", "reviewer", "claude-code")
        self.ok("config", "set", "deadline_seconds", "10")
        self.assertRegex(wine(windows(BINARY), "doctor", "--review").stdout, "review +FAULT")
        self.assertIn("--system-prompt-file", (AGENT / "arguments").read_text())
        wine("cmd", "/c", r"del C:\agent\arguments")
        self.assertFalse((AGENT / "arguments").exists(), "the agent behind claude.cmd is still running")

    def test_a_hook_sees_that_codex_was_given_another_endpoint(self) -> None:
        # Wine 8 lacks the call by which Windows 8.1 and later tell another process's command line.
        version = r"HKCU\Software\Wine\AppDefaults\wellworn.exe"
        wine("reg", "add", version, "/v", "Version", "/d", "win7")
        self.addCleanup(wine, "reg", "delete", version, "/f")
        is_known = []
        for setting in ["model=other", "openai_base_url=https://a.example"]:
            self.call_hook("codex", event("UserPromptSubmit", prompt="Hello."), setting)
            [log] = DATA.glob("spool/routes/*")
            is_known.append(json.loads(log.read_text())["digest"] is not None)
            log.unlink()
        self.assertEqual(is_known, [True, False])


class Setup(WindowsTest):
    def test_an_agent_is_found_when_the_variable_is_spelled_path(self) -> None:
        self.install_agent("gemini")
        link(SCRATCH / "wellworn.exe", SHOP / "wellworn.exe")
        write(SHOP / "run.cmd", "@set PATH=\r\n@set Path=C:\\agent\r\n@.\\wellworn.exe setup --dry-run\r\n")
        self.assertIn("gemini-cli", wine("cmd", "/c", "run.cmd").stdout)

    def test_removal_restores_every_byte(self) -> None:
        original = '\ufeff{\r\n  "theme": "dark"\r\n}\r\n'
        settings = write(PROFILE / ".claude/settings.json", original)
        self.ok(*SETUP)
        permissions = json.loads(settings.read_text(encoding="utf-8-sig"))["permissions"]
        self.assertIn("Read(//c/users/ann/AppData/Roaming/wellworn/**/skills/**)", permissions["allow"])
        for rule in ["PowerShell(*wellworn approve*)", "PowerShell(*wellworn.* approve*)", "Bash(*wellworn.* approve*)"]:
            self.assertIn(rule, permissions["ask"])
        self.assertEqual(self.ok(*SETUP).count("nothing to change"), 7)
        self.ok("config", "set", "reviewer", "none")
        self.ok("doctor")
        self.ok("setup", "--remove", "--yes")
        self.assertEqual(settings.read_bytes(), original.encode())
        self.assertEqual([path.name for path in PROFILE.glob(".*")], [".claude"])

    def test_hooks_of_earlier_versions_are_upgraded_and_removed(self) -> None:
        released = r'"C:\Old Place\wellworn.exe" "hook" "gemini-cli"'
        for old in [released, released + " || exit 0"]:
            hooks = json.dumps({"hooks": {"AfterAgent": [{"hooks": [{"type": "command", "command": old}]}]}})
            settings = write(PROFILE / ".gemini/settings.json", hooks)
            self.ok("setup", "gemini-cli", "--remove", "--yes")
            self.assertFalse(settings.exists())

            write(settings, hooks)
            self.ok("setup", "gemini-cli", "--yes")
            self.assertIn("wellworn.exe hook gemini-cli;", hook_line(".gemini/settings.json", "AfterAgent"))
            self.ok("setup", "--remove", "--yes")

    def test_the_copy_for_npx_is_upgraded_while_an_agent_runs_it(self) -> None:
        cached = link(SCRATCH / "wellworn.exe", SHOP / "_npx/1/node_modules/wellworn-windows-x64/bin/wellworn.exe")
        self.ok("setup", "gemini-cli", "--yes", binary=cached)
        cached.unlink()
        copy = DATA / "program/wellworn.exe"
        self.assertIn("/wellworn/program/wellworn.exe hook", hook_line(".gemini/settings.json", "AfterAgent"))
        with self.running(windows(copy)):
            first = copy.stat().st_ino
            write(copy.with_suffix(".version"), "0.0.1")
            self.ok("list")
            self.assertNotEqual(copy.stat().st_ino, first)
        self.ok("setup", "--remove", "--yes")
        self.assertFalse(copy.exists())

    def running(self, program: str) -> "subprocess.Popen[str]":
        """A hook that has answered one event, and waits for the next."""
        command = ["wine", program, "hook", "pi", "--stream"]
        hook = subprocess.Popen(command, cwd=SHOP, env=ENV, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        assert hook.stdin and hook.stdout
        print(event("Nothing"), file=hook.stdin, flush=True)
        self.assertEqual(hook.stdout.readline().strip(), "{}")
        return hook


class Files(WindowsTest):
    def own_skills(self) -> list[str]:
        return [skill["name"] for skill in self.json("list") if skill["scope"] == "project"]

    def test_a_name_in_another_case_is_not_the_same_skill(self) -> None:
        self.new_skill("ship")
        self.assertEqual(wine(windows(BINARY), "delete", "SHIP", "--yes").returncode, 1)
        self.assertEqual(self.own_skills(), ["ship"])

        [folder] = DATA.glob("projects/*/skills")
        write(folder / "Deploy/SKILL.md", "---\nname: Deploy\ndescription: Use to deploy.\n---\nPush it.\n")
        self.ok("rename", "Deploy", "deploy")
        self.assertEqual(self.own_skills(), ["deploy", "ship"])
        self.assertEqual(sorted(path.name for path in folder.iterdir()), ["deploy", "ship"])

    def test_skills_are_edited_deleted_restored_and_exported(self) -> None:
        self.new_skill("ship", "Run `c:/work/my shop/ship.cmd`.")
        self.ok("delete", "ship", "--yes")
        self.ok("restore", "ship")
        write(SHOP / ".git/HEAD", "ref: refs/heads/main\n")
        self.ok("export", "--repo", "ship", "--yes")
        self.assertIn("`./ship.cmd`", (SHOP / ".agents/skills/ship/SKILL.md").read_text())

    def test_a_damaged_database_is_rebuilt(self) -> None:
        self.new_skill("ship")
        write(DATA / "wellworn.db", "Not a database. " * 1000)
        self.ok("doctor", "--repair")
        self.assertEqual(self.own_skills(), ["ship"])

    def test_a_full_log_starts_again(self) -> None:
        log = write(DATA / "spool/worker/trouble.log", "Old trouble.\n" * 10_000)
        self.ok("hook", "claude-code", stdin="Not an event.")
        self.assertRegex(log.read_text(), r"\A[^\n]*not a hook's payload\n\Z")
