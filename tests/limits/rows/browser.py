"""The console in headless Chromium, with the visitor of its own test."""

import runpy
import shutil
import site
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..box import Box, equal, expect, until
from ..page import PROJECT
from ..trial import each, trial
from ..wire import firing, local, rest
from .api import PORT, Api


@contextmanager
def visit(box: Box) -> Iterator[Any]:
    libraries = list(Path.home().glob(".cache/brine/playwright/lib/*/site-packages"))
    expect(libraries and shutil.which("chromium"), "it needs chromium, and scripts/install-playwright")
    site.addsitedir(str(libraries[0]))
    console = runpy.run_path(f"{PROJECT}/crates/brine/tests/it/fleet/api/console.py")
    console["expect"].set_options(timeout=console["PATIENCE_MS"])
    api = Api(box)
    with console["sync_playwright"]() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=console["FLAGS"])
        visitor = console["Visitor"](browser, "about:blank")
        with visitor.failing_requests():
            visitor.page.goto(f"http://127.0.0.1:{PORT}/console/")
            visitor.page.get_by_role("combobox").select_option("sharedsecret")
            visitor.log_in("ada", api.password)
            visitor.sees_rows("box")
        yield visitor


@trial("A text in a result")
def long_text(box: Box, lines: int, characters: int) -> None:
    with visit(box) as visitor:
        for fits, more in [(each("line @", lines, "\n"), "\nlast"), ("line".ljust(characters, "x"), "y")]:
            for text in (fits, fits + more):
                jid = box.salt("--async", "file.read", box.write(str(len(text)), text)).output.split()[-1]
                visitor.go(f"jobs/{jid}")
                result = visitor.page.locator("main pre").filter(has_text="line")
                equal(result.text_content().partition("\nShow all")[0], fits)
                equal(result.get_by_role("button").count(), int(text != fits))
            result.get_by_role("button").click()
            equal(result.text_content(), text)


@trial("Event streams of a tab")
def many_pages(box: Box, most: int) -> None:
    """A headless tab is never hidden, so the page is told that it is."""
    hide = """value => {
        Object.defineProperty(document, "hidden", {value, configurable: true});
        document.dispatchEvent(new Event("visibilitychange"));
    }"""
    with visit(box) as visitor:
        streams = set()

        def note(response: Any) -> None:
            if response.request.resource_type == "eventsource":
                streams.add(response.request)

        visitor.page.on("response", note)
        visitor.page.on("requestfailed", lambda request: streams.discard(request))

        def settles_at(count: int) -> None:
            # Playwright hears of requests only during a call.
            until(f"{count} streams are open", lambda: visitor.page.title() and len(streams) == count)

        visitor.page.reload()
        settles_at(most)
        for place in ["events", "jobs", "drift", "events", "keys", "events"]:
            visitor.go(place)
        visitor.sees("main", "Listening")
        settles_at(most)
        for is_hidden in (True, False):
            visitor.page.evaluate(hide, is_hidden)
            settles_at(0 if is_hidden else most)


@trial("Events that a browser keeps", seconds=10, mib=512)
def many_events(box: Box, most: int, characters: int) -> None:
    with visit(box) as visitor:
        visitor.go("events")
        visitor.sees("main", "Listening")
        received, length = 0, 500_000
        for count, text, kept in [
            (most + 9, "", most),
            (characters // length + 3, "x" * length, characters // length),
        ]:
            rest(local(firing(text, count)))
            received += count
            visitor.sees("main", f"{received:,} events received")
            equal(visitor.page.locator("[aria-rowcount]").get_attribute("aria-rowcount"), str(kept + 1))
