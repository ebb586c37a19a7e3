"""The system's Chromium, driven by Playwright."""

import shutil
from contextlib import contextmanager

from axe_playwright_python.base import AXE_SCRIPT
from playwright.sync_api import sync_playwright

from automations.model.messaging.places import OPERATOR
from automations.people import sessions
from automations.runs import webhooks

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 800}


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)
        yield browser
        browser.close()


def sign_in(page, daybook, actor=OPERATOR):
    """Playwright holds this thread's event loop, so no command can be run on it."""
    page.goto(daybook.call(webhooks.address) + daybook.call(sessions.link, actor))
    page.get_by_role("button", name="Continue as").click()
    page.wait_for_selector("nav")


def barriers(page):
    """What axe finds serious or critical, and whether the page is wider than its window."""
    page.evaluate(AXE_SCRIPT)
    found = page.evaluate("axe.run({resultTypes: ['violations'], preload: false})")["violations"]
    serious = [one for one in found if one["impact"] in ("serious", "critical")]
    too_wide = page.evaluate("document.documentElement.scrollWidth > innerWidth")
    return [(one["id"], [node["html"] for node in one["nodes"][:3]]) for one in serious] + [
        "too wide"
    ] * too_wide
