"""The system's Chromium, driven by Playwright."""

import shutil
from contextlib import contextmanager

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
