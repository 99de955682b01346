"""Put the pages together, and serve them."""

from typing import Any

from shiny import App, ui

from bayesirt.app import curves, guessing, three_items
from bayesirt.app.charts import SCRIPT, STYLE

_PAGES = {"Curves": curves, "A three-item test": three_items, "Guessing": guessing}


def _server(input: Any, output: Any, session: Any) -> None:
    for page in _PAGES.values():
        page.serve(input)


def make_app() -> App:
    """Return the app."""
    pages = [ui.nav_panel(title, page.layout()) for title, page in _PAGES.items()]
    head = ui.head_content(
        ui.tags.style(STYLE), ui.tags.script(SCRIPT), ui.tags.link(rel="icon", href="data:,")
    )
    return App(ui.page_navbar(*pages, title="bayesirt", header=head), _server)


def serve(port: int, *, open_browser: bool) -> None:
    """Serve the app to this machine only."""
    print(f"The app is at http://127.0.0.1:{port}. Ctrl-C stops it.", flush=True)
    make_app().run(host="127.0.0.1", port=port, launch_browser=open_browser, log_level="warning")
