"""What only a browser can show of skills and proposals: double clicks, line endings and layout."""

from pathlib import Path

from playwright.sync_api import Locator, expect

import test_pages
from harness import REPOSITORY, TARGET
from library import furnish
from test_pages import SKILL, VIEWS

# The names of the buttons that reach past the screen's edge.
CUT_OFF = """buttons => buttons
    .filter(button => button.checkVisibility() && button.getBoundingClientRect().right > innerWidth)
    .map(button => button.textContent)"""


def double_click(test: test_pages.Browser, button: Locator) -> None:
    """The second click comes once the next page is there, as it does on a quick server."""
    button.click(trial=True)
    # Waiting for the button may have scrolled the page, and the next one opens at its top.
    test.page.evaluate("scrollTo(0, 0)")
    box = button.bounding_box()
    assert box
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    with test.next_page_kept_new():
        with test.page.expect_navigation():
            test.page.mouse.click(x, y)
        test.page.mouse.click(x, y)
        test.page.wait_for_load_state("networkidle")


def check_layout(test: test_pages.Browser, name: str) -> None:
    """The page that is open fits each screen, and so does each of its buttons."""
    for view, width, scheme in VIEWS:
        test.page.set_viewport_size({"width": width, "height": 700})
        test.page.emulate_media(color_scheme=scheme)
        test.page.screenshot(path=TARGET / "screenshots" / f"{view}-{name}.png", full_page=True)
        test.assertEqual(test.page.evaluate("document.documentElement.scrollWidth"), width, f"{view} {name}")
        test.assertEqual(test.page.locator("button, .button").evaluate_all(CUT_OFF), [], f"{view} {name}")


class OnServer(test_pages.SignedIn):
    def test_a_double_click_approves_one_proposal(self) -> None:
        for name in ["build", "check", "seed"]:
            offer = {"name": name, "description": f"Use for {name}.", "body": f"Run `make {name}`."}
            self.api("POST", "/v1/proposals", offer)
        self.follow("Proposals")
        double_click(self, self.page.get_by_role("button", name="Approve build"))
        expect(self.page.get_by_role("status")).to_have_text("Approved build.")
        self.assertEqual([proposal["name"] for proposal in self.api("GET", "/v1/proposals")], ["check", "seed"])

    def test_a_double_click_changes_a_skill_once(self) -> None:
        self.api("POST", "/v1/skills", {"name": "ship", "file": "---\ndescription: Ship it.\n---\nTag it.\n"})
        self.page.goto(f"{self.url}/skills/ship")
        self.page.get_by_role("switch").click()
        # From here on each page has a notice, so the switch and then Restore come under the pointer.
        double_click(self, self.page.get_by_role("switch"))
        double_click(self, self.page.get_by_role("button", name="Delete"))
        actions = [revision["action"] for revision in self.api("GET", "/v1/skills/ship/history")]
        self.assertEqual(actions, ["create", "set", "set", "archive"])

    def test_a_decision_leaves_the_reader_where_they_were(self) -> None:
        furnish(self)
        self.page.set_viewport_size({"width": 360, "height": 500})
        self.follow("Proposals")
        self.press("Reject lint-before-commit")
        expect(self.page.get_by_role("status")).to_be_in_viewport()
        expect(self.page.get_by_role("heading", name="Proposals")).not_to_be_in_viewport()

    def test_tables_keep_their_buttons_and_labels_on_a_phone(self) -> None:
        furnish(self)
        self.api("POST", "/v1/admin/accounts", {"name": "someone-with-a-long-name@example.com"})
        for path in ["/account", "/admin/accounts", "/admin/skills/commit-style", f"/skills/{SKILL}"]:
            self.page.goto(self.url + path)
            check_layout(self, "rows" + path.replace("/", "-"))
        expect(self.page.locator("th").first).to_be_hidden()
        label = "cell => getComputedStyle(cell, '::before').content"
        self.assertEqual(self.page.locator("td").first.evaluate(label), '"When"')


class OnMachine(test_pages.Browser):
    def test_a_line_typed_into_a_crlf_file_changes_no_other(self) -> None:
        text = b"---\r\nname: ship\r\ndescription: Ship it.\r\n---\r\nTag it.\n"
        (self.home / "ship.md").write_bytes(text)
        self.page.goto(self.spawn("ui")["url"])
        published = Path(self.spawn("new", "ship", "--file", "ship.md")["path"])
        self.follow("Skills", "ship", "Edit")
        self.page.get_by_label("Skill file").press("Control+End")
        self.page.keyboard.type("Push it.\n")
        self.press("Save")
        expect(self.page.get_by_role("status")).to_have_text("Saved ship.")
        self.assertEqual(published.read_bytes(), text + b"Push it.\r\n")

    def test_topics_and_pictures_fit_each_screen(self) -> None:
        self.spawn("learn", str(REPOSITORY / "examples/history"), "--project", ".", "--reviewer", "none")
        self.spawn("approve-all")
        self.page.goto(self.spawn("ui")["url"])
        self.follow("Topics")
        expect(self.page.locator("#proposed")).to_contain_text("approved")
        check_layout(self, "topics")
        self.follow("Skills", "Before and after")
        check_layout(self, "effects")
        bar = self.page.locator(".before .affected").first.bounding_box()
        assert bar
        self.assertGreater(bar["width"], 0)
