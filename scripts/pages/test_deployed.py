"""The pages on PostgreSQL, behind a TLS proxy that sends each request to another replica."""

import time

from playwright.sync_api import expect

import test_pages
from deployment import Deployment
from library import furnish
from test_pages import PASSWORD


class Deployed(Deployment, test_pages.Served):
    """It also runs every test of `Served`."""

    def click_twice(self, button: str) -> None:
        """Both clicks reach the server before the browser has an answer."""
        self.proxy.forms_sent = 0
        self.proxy.answers_forms.clear()
        target = self.page.get_by_role("button", name=button).first
        target.hover()
        # Playwright's own mouse would wait for the navigation in between.
        mouse = self.page.context.new_cdp_session(self.page)
        box = target.bounding_box()
        assert box
        spot = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2, "button": "left"}
        for count in [1, 2]:
            for kind in ["mousePressed", "mouseReleased"]:
                mouse.send("Input.dispatchMouseEvent", {"type": kind, "clickCount": count, **spot})
            self.wait_for_forms(count)
        self.proxy.answers_forms.set()

    def wait_for_forms(self, count: int) -> None:
        deadline = time.monotonic() + 120
        while self.proxy.forms_sent < count:
            self.assertLess(time.monotonic(), deadline, "the form was never sent")
            time.sleep(0.02)

    def test_a_double_click_and_a_reload_make_one_token(self) -> None:
        self.follow("Account")
        self.page.get_by_label("Label").fill("agent")
        self.click_twice("Make a token")
        token = self.page.locator(".secret").inner_text()
        self.page.reload()
        expect(self.page.locator(".secret")).to_have_text(token)
        self.assertEqual(self.proxy.forms_sent, 3)
        self.token = token
        self.assertEqual([made["label"] for made in self.api("GET", "/v1/account/tokens")].count("agent"), 1)

    def test_a_click_that_lands_on_the_next_page_presses_nothing(self) -> None:
        furnish(self)
        self.follow("Proposals")
        approve = self.page.get_by_role("button", name="Approve").first
        with self.next_page_kept_new():
            # A forced click does not wait for the style sheet, without which a browser draws nothing to click on.
            with self.page.expect_navigation(wait_until="load"):
                approve.click()
            expect(self.page.get_by_role("status")).to_be_visible()
            self.proxy.forms_sent = 0
            approve.click(force=True)
        self.page.reload()
        self.assertEqual((self.proxy.forms_sent, len(self.api("GET", "/v1/proposals"))), (0, 1))

    def test_the_cookie_is_secure_and_text_outlives_a_sign_out_in_another_tab(self) -> None:
        [cookie] = self.page.context.cookies()
        self.assertEqual((cookie["name"], cookie["secure"]), ("__Host-wellworn", True))
        self.page.goto(f"{self.url}/new-skill?project=shop")
        text = "---\ndescription: Use for releases.\n---\nAn hour of <typing> & more.\n"
        self.page.locator("[name=name]").fill("release")
        self.page.get_by_label("Skill file").fill(text)

        other_tab = self.page.context.new_page()
        other_tab.goto(f"{self.url}/account")
        other_tab.get_by_role("button", name="Sign out").click()
        expect(other_tab.get_by_role("heading", name="Sign in")).to_be_visible()
        self.page.bring_to_front()

        self.press("Save")
        expect(self.page.get_by_label("Your text")).to_have_value(text)
        self.page.get_by_label("Name").fill("admin")
        self.page.get_by_label("Password").fill(PASSWORD)
        self.press("Sign in")
        self.press("Save")
        expect(self.main()).to_contain_text("An hour of <typing> & more.")
        self.assertIn("project=shop", self.page.url)
