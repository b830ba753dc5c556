"""A real browser, with no network, that notes all that a page does wrong."""

import io
import shutil
from contextlib import contextmanager

import numpy as np
from support.missing import missing

_BROWSERS = ("chromium-headless-shell", "chromium", "google-chrome")


@contextmanager
def open_browser():
    """The system's Chromium, or else the one that `playwright install` fetched."""
    try:
        from playwright.sync_api import Error, sync_playwright
    except ImportError:
        missing("playwright is not installed")
    with sync_playwright() as playwright:
        try:
            browser = playwright.chromium.launch(
                executable_path=next(filter(None, map(shutil.which, _BROWSERS)), None),
                args=["--enable-unsafe-swiftshader"],  # WebGL where there is no GPU.
            )
        except Error as error:
            missing(f"cannot start Chromium: {error}")
        try:
            yield browser
        finally:
            browser.close()


@contextmanager
def opened(browser, file, width=1200):
    """Yield a report once it is drawn. It must not err, fetch anything, or open a dialog."""
    faults = []

    def note_message(message):
        if message.type == "error":
            faults.append(message.text)

    def note_request(request):
        if request.url != file.as_uri():
            faults.append(f"requested {request.url}")

    viewport = {"width": width, "height": 900}
    with browser.new_context(offline=True, viewport=viewport) as context:
        page = context.new_page()
        page.set_default_timeout(60_000)
        page.on("console", note_message)
        page.on("request", note_request)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.goto(file.as_uri())
        assert not faults, faults
        page.wait_for_selector("body.drawn")
        yield page
    assert not faults, faults


def pixels(element):
    """What is on the screen, as (rows, columns, 3) integers."""
    from PIL import Image

    return np.asarray(Image.open(io.BytesIO(element.screenshot())).convert("RGB"), int)
