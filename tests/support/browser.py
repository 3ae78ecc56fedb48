"""Headless Chromium, for the tests and the benchmark of the pages."""

from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.support.chromium import chromium_path

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium_path(), args=QUIET)
        yield browser
        browser.close()


def sign_in(page, service, token=None):
    page.goto(f"{service.url}/sign-in")
    page.get_by_label("Token").fill(token or service.token)
    page.get_by_role("button", name="Sign in").click()
    page.wait_for_url(f"{service.url}/")
