import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
expect.set_options(timeout=30_000)  # for a busy machine


@pytest.fixture(scope="module")
def browser():
    if not (chromium := next(filter(None, map(shutil.which, BROWSERS)), None)):
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])


@pytest.fixture
def tab(browser):
    """An empty page. No script may fail in it, none of a user's may run, and nothing may reach a network."""
    page, faults = browser.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    local = ("file:", "data:", "blob:", "http://127.0.0.1:")
    page.on("request", lambda request: request.url.startswith(local) or faults.append(request.url))
    yield page
    assert (faults, page.evaluate("window.broken")) == ([], None)
    page.close()
