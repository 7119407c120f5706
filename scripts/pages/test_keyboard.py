"""The main jobs with no mouse: only Tab, Enter, Space and typing."""

from playwright.sync_api import Locator, expect

import test_pages
from library import furnish
from test_pages import PASSWORD

MOST_TABS = 80
# Whether the element has the focus, and shows it.
IS_FOCUSED = "element => element === document.activeElement && getComputedStyle(element).outlineStyle !== 'none'"


class Keyboard(test_pages.SignedIn):
    def tab_to(self, target: Locator) -> None:
        for _ in range(MOST_TABS):
            if target.first.evaluate(IS_FOCUSED):
                return
            self.page.keyboard.press("Tab")
        self.fail(f"Tab does not reach {target}")

    def go(self, target: Locator, key: str = "Enter") -> None:
        self.tab_to(target)
        with self.page.expect_navigation():
            self.page.keyboard.press(key)

    def press(self, button: str) -> None:
        self.go(self.page.get_by_role("button", name=button, exact=True))

    def follow(self, *links: str) -> None:
        for link in links:
            self.go(self.page.get_by_role("link", name=link))

    def type_into(self, field: Locator, text: str) -> None:
        self.tab_to(field)
        self.page.keyboard.press("Control+A")
        self.page.keyboard.type(text)

    def test_a_member_writes_a_skill_decides_a_proposal_and_makes_a_token(self) -> None:
        furnish(self)
        self.follow("Skills", "New skill")
        self.type_into(self.page.locator("[name=name]"), "typed")
        self.type_into(self.page.get_by_label("Skill file"), "---\ndescription: Use for typing.\n---\nType.\n")
        self.press("Save")
        self.assertIn("Type.", self.api("GET", "/v1/skills/typed")["body"])

        self.follow("Proposals")
        self.press("Approve lint-before-commit")
        self.assertIn("make lint", self.api("GET", "/v1/skills/lint-before-commit")["body"])

        self.follow("Account")
        self.type_into(self.page.get_by_label("Label"), "agent")
        self.press("Make a token")
        expect(self.page.locator(".secret")).to_contain_text("ww_")
        self.press("Revoke agent")
        self.assertEqual(len(self.api("GET", "/v1/account/tokens")), 1)

    def test_an_administrator_signs_in_sets_a_limit_and_manages_an_account(self) -> None:
        self.follow("Account")
        self.press("Sign out")
        self.page.goto(f"{self.url}/admin")
        self.type_into(self.page.get_by_label("Name"), "admin")
        self.type_into(self.page.get_by_label("Password"), PASSWORD)
        self.press("Sign in")
        self.type_into(self.page.get_by_label("Storage for each account"), "20")
        self.press("Save limits")

        self.follow("Accounts")
        self.type_into(self.page.get_by_label("Name"), "support")
        self.press("Add account")
        expect(self.main()).to_contain_text("0.0 of 20 MB")
        self.go(self.page.get_by_role("switch", name="Disabled"), "Space")
        self.assertTrue(self.api("GET", "/v1/admin/accounts")[1]["is_disabled"])
        self.follow("Delete support")
        self.press("Delete the account")
        self.assertEqual(len(self.api("GET", "/v1/admin/accounts")), 1)
