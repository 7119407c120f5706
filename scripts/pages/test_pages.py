"""The pages, as a person uses them."""

import shutil
from contextlib import contextmanager
from typing import Iterator, Literal

from playwright.sync_api import Locator, expect, sync_playwright

from harness import REPOSITORY, TARGET, Harness
from library import furnish

PASSWORD = "a-long-enough-password"
SKILL = "generate-client-before-tests"
VIEWS: list[tuple[str, int, Literal["light", "dark"]]] = [
    ("light", 1100, "light"),
    ("dark", 1100, "dark"),
    ("phone", 360, "light"),
]
PAUSE_ANIMATIONS = """
    if (sessionStorage.paused) {
        const sheet = new CSSStyleSheet();
        sheet.replaceSync("* { animation-play-state: paused !important; }");
        document.adoptedStyleSheets = [sheet];
    }
"""

# A busy machine may be slow to show what is expected.
expect.set_options(timeout=30_000)


class Browser(Harness):
    def setUp(self) -> None:
        super().setUp()
        playwright = self.enterContext(sync_playwright())
        # The proxy's made-up name is on loopback, and no other name is looked up.
        arguments = ["--disable-quic", "--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=arguments)
        self.addCleanup(browser.close)
        self.page = browser.new_context(ignore_https_errors=True).new_page()
        self.complaints: list[str] = []
        self.page.on(
            "console", lambda it: self.complaints.append(it.text) if "Content Security Policy" in it.text else None
        )
        self.page.on("dialog", lambda it: self.complaints.append(it.message))

    def tearDown(self) -> None:
        self.assertEqual(self.complaints, [])

    @contextmanager
    def next_page_kept_new(self) -> Iterator[None]:
        """A page's buttons are deaf for its first half second. Here that lasts, so that no test races it."""
        self.page.add_init_script(PAUSE_ANIMATIONS)
        self.page.evaluate("sessionStorage.paused = 'yes'")
        yield
        self.page.evaluate("sessionStorage.clear(); document.adoptedStyleSheets = []")

    def press(self, button: str) -> None:
        self.page.get_by_role("button", name=button, exact=True).click()

    def follow(self, *links: str) -> None:
        for link in links:
            self.page.get_by_role("link", name=link).first.click()

    def main(self) -> Locator:
        return self.page.get_by_role("main")


class Local(Browser):
    def test_a_mined_draft_is_approved_into_a_file(self) -> None:
        self.spawn("learn", str(REPOSITORY / "examples/history"), "--project", ".", "--reviewer", "none")
        self.page.goto(self.spawn("ui")["url"])
        self.follow("Proposals")
        self.page.get_by_role("button", name="Approve").first.click()
        expect(self.page.get_by_role("status")).to_contain_text("Approved")
        self.assertEqual(len(list(self.home.parent.glob("data/projects/*/skills/*/SKILL.md"))), 1)


class SignedIn(Browser):
    def setUp(self) -> None:
        super().setUp()
        self.serve()
        self.page.goto(self.invitation)
        self.page.get_by_label("New password").fill(PASSWORD)
        self.press("Save and sign in")
        # The tests' API token was made from the shell.
        self.press("I have seen this")
        self.page.goto(self.url)


class Served(SignedIn):
    def test_signing_in_and_the_switch_need_only_a_keyboard(self) -> None:
        self.follow("Account")
        self.press("Sign out")
        expect(self.page.get_by_label("Name")).to_be_focused()
        for text, key in [("admin", "Tab"), (PASSWORD, "Enter")]:
            self.page.keyboard.type(text)
            self.page.keyboard.press(key)
        expect(self.page.locator("#status")).to_contain_text("learning is off")
        # A browser drops keys until it has the style sheet and can draw the page.
        self.page.wait_for_load_state()
        for key in ["Tab", "Enter", "Tab"]:
            self.page.keyboard.press(key)
        expect(self.page.get_by_role("switch", name="Skill learning")).to_be_focused()
        self.page.keyboard.press("Space")
        expect(self.page.get_by_role("switch", name="Skill learning")).to_be_checked()
        expect(self.page.locator("#status")).to_contain_text("100 tool calls until the next")

    def test_a_skill_is_found_edited_reverted_and_deleted(self) -> None:
        furnish(self)
        self.follow("Skills")
        self.page.get_by_role("searchbox").fill("API client")
        self.press("Search")
        expect(self.page.locator(".rows li")).to_have_count(1)
        self.follow(SKILL)
        self.press("Promote")
        expect(self.page.locator(".tags")).to_contain_text("curated")

        self.follow("Edit")
        editor = self.page.get_by_label("Skill file")
        text = editor.input_value()
        editor.fill("Not a skill.")
        self.press("Save")
        expect(self.page.get_by_role("alert")).to_contain_text("frontmatter")
        expect(editor).to_have_value("Not a skill.")
        markup = "</textarea><script>alert(1)</script><img src=x onerror=alert(1)>"
        editor.fill(text + markup)
        self.press("Save")
        expect(self.page.locator("pre")).to_contain_text(markup)
        self.page.get_by_role("switch", name="Show to agent automatically").click()
        expect(self.page.get_by_role("switch")).not_to_be_checked()

        self.follow("History")
        expect(self.page.locator("ins", has_text=markup)).to_have_count(1)
        self.follow("Revert to revision 1")
        self.press("Revert")
        expect(self.page.get_by_role("status")).to_contain_text(f"Reverted {SKILL}")
        self.assertEqual(self.api("GET", f"/v1/skills/{SKILL}")["file"], text)
        self.press("Delete")
        expect(self.page.locator(".tags")).to_contain_text("deleted")
        self.press("Restore")
        expect(self.page.locator(".tags")).to_contain_text("active")

    def test_proposals_are_decided(self) -> None:
        furnish(self)
        self.follow("Proposals")
        expect(self.page.locator("ins")).to_contain_text("ENV=test")
        self.follow("Edit lint-before-commit")
        editor = self.page.get_by_label("Skill file")
        editor.fill(editor.input_value() + "Then run it again.")
        self.press("Save")
        expect(self.main()).to_contain_text("Then run it again.")
        self.press("Approve migrate-before-seeding")
        self.press("Reject lint-before-commit")
        expect(self.main()).to_contain_text("Nothing is waiting")
        self.assertIn("ENV=test", self.api("GET", "/v1/skills/migrate-before-seeding")["body"])

    def test_an_administrator_sets_limits_providers_skills_and_accounts(self) -> None:
        self.follow("Administration")
        for value, role in [("many", "alert"), ("25", "status")]:
            self.page.get_by_label("Review every N tool calls").fill(value)
            self.press("Save limits")
            expect(self.page.locator(f"[role={role}]")).to_be_visible()
        self.page.get_by_text("Add a provider account").click()
        self.page.locator("[name=name]").fill("own")
        for label, value in [("Format", "anthropic"), ("Input price", "3"), ("Output price", "15")]:
            self.page.get_by_role("textbox", name=label).fill(value)
        self.press("Save provider")
        expect(self.page.get_by_role("alert")).to_contain_text("without an address")
        self.page.locator("[name=name]").fill("anthropic")
        self.press("Save provider")
        self.page.get_by_text("Change anthropic").click()
        self.page.get_by_role("textbox", name="Key variable").fill("TEAM_KEY")
        self.press("Save anthropic")
        expect(self.page.get_by_role("table")).to_contain_text("$3 in, $15 out")
        settings = self.api("GET", "/v1/admin/settings")
        self.assertEqual([settings["every_tool_calls"], settings["providers.anthropic.api"]], [25, "anthropic"])
        self.press("Remove anthropic")
        expect(self.page.get_by_role("table")).to_have_count(0)

        self.follow("Instance skills", "New instance skill")
        self.page.locator("[name=name]").fill("house-style")
        self.press("Save")
        self.assertEqual(self.api("GET", "/v1/skills/house-style")["scope"], "instance")

        self.follow("Administration", "Accounts")
        self.page.get_by_label("Name").fill("support")
        self.press("Add account")
        expect(self.page.locator(".secret")).to_contain_text("/welcome?token=")
        self.follow("Delete support")
        self.press("Delete the account")
        self.assertEqual(len(self.api("GET", "/v1/admin/accounts")), 1)


class Screens(SignedIn):
    def test_every_page_fits_its_screen(self) -> None:
        furnish(self)
        paths = f"/ /skills /skills/{SKILL} /skills/{SKILL}/history /new-skill /proposals /account /admin /admin/accounts /admin/skills /admin/reviews /sign-in"
        for view, width, scheme in VIEWS:
            self.page.set_viewport_size({"width": width, "height": 700})
            self.page.emulate_media(color_scheme=scheme)
            for path in paths.split():
                self.page.goto(self.url + path)
                self.page.screenshot(
                    path=TARGET / "screenshots" / f"{view}{path.replace('/', '-')}.png", full_page=True
                )
                self.assertEqual(self.page.evaluate("document.documentElement.scrollWidth"), width, f"{view} {path}")
