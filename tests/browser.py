"""Opens pages from disk in headless Chromium, and fails on a console error or a request to the network."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import Browser, Page, Route, sync_playwright

DESKTOP = (1280, 800)
PHONE = (390, 780)
NAMES = ("chromium", "chromium-browser", "google-chrome")
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
THE_MAP = "window[document.querySelector('.folium-map').id]"  # folium names the variable after the element


@contextmanager
def chromium() -> Iterator[Browser]:
    """Start the Chromium on PATH. Without one the test is skipped, except in CI."""
    path = next(filter(None, map(shutil.which, NAMES)), None)
    if path is None:
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up("Chromium is not on PATH")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=path, args=QUIET) as browser,
    ):
        yield browser


@contextmanager
def opened(
    browser: Browser, file: Path, size: tuple[int, int] = DESKTOP, allow: str | None = None
) -> Iterator[Page]:
    """Yield the loaded page. Any request but those for URLs that start with `allow` is stopped unsent."""
    problems: list[str] = []

    def vet(request: Route) -> None:
        url = request.request.url
        if url == file.as_uri() or (allow and url.startswith(allow)):
            request.continue_()
        else:
            problems.append(f"requested {url}")
            request.abort()

    with browser.new_context(viewport={"width": size[0], "height": size[1]}) as context:
        context.route("**/*", vet)
        page = context.new_page()
        page.on("console", lambda message: problems.append(message.text) if message.type == "error" else None)
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.goto(file.as_uri())
        assert not problems, problems
        yield page
        assert not problems, problems


def painted_share(page: Page, selector: str, box: tuple[float, float, float, float] = (0, 0, 1, 1)) -> float:
    """Return how much of a canvas is painted within (left, top, right, bottom), as shares of the window."""
    script = """(canvas, [left, top, right, bottom]) => {
        const at = canvas.getBoundingClientRect();
        const { data } = canvas.getContext("2d").getImageData(
            left * innerWidth - at.left, top * innerHeight - at.top,
            (right - left) * innerWidth, (bottom - top) * innerHeight);
        let painted = 0;
        for (let alpha = 3; alpha < data.length; alpha += 4) painted += data[alpha] > 0;
        return painted / (data.length / 4);
    }"""
    return float(page.locator(selector).evaluate(script, box))
