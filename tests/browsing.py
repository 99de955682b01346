"""Drive pages in headless Chromium."""

import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest


@contextmanager
def browser_page():
    """Yield a page, and a list that collects its errors and its requests to other machines."""
    chromium = (
        shutil.which("chromium")
        or shutil.which("chromium-browser")
        or shutil.which("google-chrome")
    )
    if chromium is None:
        pytest.skip("needs Chromium on the PATH")
    from playwright.sync_api import sync_playwright

    troubles = []

    def guard(route):
        if route.request.url.startswith(("file:", "data:", "http://127.0.0.1:")):
            return route.continue_()
        troubles.append(f"request to {route.request.url}")
        return route.abort()

    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=chromium).new_page(
            viewport={"width": 1200, "height": 900}
        )
        page.route("**/*", guard)
        page.on(
            "console", lambda message: message.type == "error" and troubles.append(message.text)
        )
        page.on("pageerror", lambda error: troubles.append(str(error)))
        page.on("dialog", lambda dialog: (troubles.append("dialog"), dialog.dismiss()))
        yield page, troubles


@contextmanager
def app_page():
    """Start `bayesirt app`, and yield what `browser_page` does, open on it."""
    with browser_page() as (page, troubles):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        server = subprocess.Popen(
            [sys.executable, "-m", "bayesirt", "app", "--port", str(port), "--no-browser"]
        )
        try:
            while server.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.1)
            page.goto(f"http://127.0.0.1:{port}")
            yield page, troubles
        finally:
            server.kill()
            server.wait()


def move_slider(page, name, value, output):
    """Move a slider as a hand does, and return the seconds until the output has changed."""
    page.wait_for_timeout(200)
    script = """([name, value, output]) => new Promise((resolve, reject) => {
        const start = performance.now(), shown = document.querySelector(output);
        const before = shown.innerHTML;
        const changed = () => shown.innerHTML !== before && shown.textContent;
        new MutationObserver(() => changed() && resolve(performance.now() - start))
            .observe(shown, { childList: true, subtree: true });
        setTimeout(() => reject(new Error("no change")), 20000);
        $("#" + name).data("ionRangeSlider").update({ from: value });
    })"""
    return page.evaluate(script, [name, value, output]) / 1000
