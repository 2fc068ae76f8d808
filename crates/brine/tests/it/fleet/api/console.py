"""Drives the console in headless Chromium, for console.rs. Any error in the browser's console fails it."""

import contextlib
import fcntl
import json
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from playwright.sync_api import expect, sync_playwright

MARKUP = "<img src=x onerror=alert(1)>"
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
PATIENCE_MS = 60_000


class Visitor:
    """A browser profile of its own, with one tab."""

    def __init__(self, browser: Any, address: str) -> None:
        self.page = browser.new_context(viewport={"width": 1400, "height": 900}).new_page()
        self.page.set_default_timeout(PATIENCE_MS)
        self.errors: list[str] = []
        self.may_fail_requests = False
        self.page.on("console", self.hear)
        self.page.on("pageerror", lambda error: self.errors.append(str(error.stack)))
        self.page.on("dialog", lambda dialog: self.errors.append("a script opened a dialog"))
        self.response = self.page.goto(address)

    def hear(self, message: Any) -> None:
        is_expected = self.may_fail_requests and message.text.startswith("Failed to load resource")
        if message.type == "error" and not is_expected:
            self.errors.append(f"{message.text} at {message.location}")

    @contextlib.contextmanager
    def failing_requests(self) -> Iterator[None]:
        self.may_fail_requests = True
        yield
        self.page.evaluate("fetch('icon.svg').then(() => null)")
        self.may_fail_requests = False

    def log_in(self, user: str, password: str) -> None:
        self.fill("User", user)
        self.fill("Password", password)
        self.page.keyboard.press("Enter")

    def go(self, place: str) -> None:
        self.page.evaluate(
            "place => new Promise(done => {"
            " addEventListener('hashchange', () => done(), {once: true}); location.hash = place })",
            f"#/{place}",
        )

    def fill(self, label: str, text: str) -> None:
        self.page.get_by_label(label, exact=True).fill(text)

    def press(self, name: str) -> None:
        self.page.get_by_role("button", name=name, exact=True).last.click()

    def sees(self, selector: str, *texts: str) -> None:
        for text in texts:
            expect(self.page.locator(selector).filter(has_text=text).first).to_be_visible()
        assert not self.page.locator("main img, dialog img").count() or self.page.locator(".login").count()
        assert not self.errors, self.errors

    def sees_rows(self, *ids: str) -> None:
        expect(self.page.locator(".rows .row > :first-child code")).to_have_text(list(ids))

    def row(self, name: str) -> Any:
        return self.page.locator(".rows .row").filter(has=self.page.get_by_text(name, exact=True))

    def read(self, path: str) -> Any:
        return self.page.evaluate("path => fetch(path).then(it => it.json())", f"api/{path}")["return"]


def command(*words: str) -> str:
    brine, root = sys.argv[3:5]
    return subprocess.check_output([brine, *words, "-c", f"{root}/master"], text=True)


def fleet(ada: Visitor) -> None:
    ada.sees_rows("a", "b", "b2", "gone")
    expect(ada.row("gone")).to_contain_text("Down")
    ada.fill("Grains to show", "motto")
    ada.page.keyboard.press("Enter")
    expect(ada.row("a")).to_contain_text(MARKUP)
    ada.fill("Target", "G@motto:*img* or b")
    ada.sees_rows("a", "b")
    ada.page.reload()
    ada.sees_rows("a", "b")
    ada.page.keyboard.press("j")
    ada.page.keyboard.press("Enter")
    ada.sees(".panel", MARKUP)
    ada.page.keyboard.press("?")
    ada.sees("dialog", "Go to Drift")
    ada.page.keyboard.press("Escape")
    expect(ada.page.locator("dialog")).to_have_count(0)


def run(ada: Visitor) -> None:
    note = Path(sys.argv[4], "a/note")
    ada.go("run?tgt=a&fun=state.apply")
    ada.sees(".preview", "1 minion")
    ada.sees(".help", "state.apply(")
    assert not ada.read("jobs?search=ada")["jobs"], "a link ran a job"
    ada.press("Apply")
    ada.sees("dialog", "not tried this as a dry run")
    ada.press("Cancel")
    ada.press("Dry run")
    ada.sees(".state", "Would change")
    assert not note.exists()
    ada.sees(".tally", "1 would change")
    ada.fill("Arguments", "test=True saltenv=base")
    ada.sees(".last .badge", "The form has changed")
    ada.press("Apply")
    ada.sees("[role=alert]", "With test=True in Arguments")
    ada.fill("Arguments", "")
    ada.press("Apply")
    ada.sees(".group", "1 changed")
    note.write_text("by hand\n")
    ada.press("Dry run")
    ada.sees(".diff", f"+{MARKUP}", "-by hand")

    ada.fill("Target", "b2")
    ada.press("Dry run")
    ada.sees(".tally", "1 failed")
    ada.press("Apply")
    ada.sees("dialog", "The dry run failed on 1 minion")
    ada.press("Cancel")

    ada.fill("Target", "*")
    ada.sees(".preview", "1 is down")
    ada.fill("Function", "test.ech")
    ada.sees("[role=option]", "test.echo")
    ada.page.keyboard.press("Tab")
    ada.page.keyboard.type(f"'{MARKUP}'\n")
    ada.sees(".tally", "3 succeeded", "1 not delivered")
    expect(ada.page.locator(".group").first.locator(".chip")).to_have_text(["a", "b", "b2"])
    ada.sees(".group", MARKUP)


def run_again(ada: Visitor) -> None:
    ada.go("run?tgt=b*&fun=test.fib&line=3&batch=50%25")
    ada.press("Run")
    ada.sees(".tally", "2 succeeded")
    # The second click of a double click, arriving once the first has been answered.
    ada.page.get_by_role("button", name="Run", exact=True).hover()
    ada.page.mouse.down(click_count=2)
    ada.page.mouse.up(click_count=2)
    ada.page.locator(".last a").click()
    ada.sees(".facts", "50%")
    ada.page.go_back()
    ada.sees(".last", "test.fib 3 on b*")
    ada.page.go_forward()
    ada.page.get_by_role("link", name="Run again…").click()
    expect(ada.page.get_by_label("Batch", exact=True)).to_have_value("50%")
    assert len(ada.read("jobs?search=test.fib")["jobs"]) == 1


def turned_away(ada: Visitor) -> None:
    """Drift must go on showing the run of salt-call on b."""
    with next(Path(sys.argv[4], "b").rglob("state.lock")).open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        print("1\t1\t20200101000000000000\tstate.apply\tnoon", file=lock, flush=True)
        ada.go("run?tgt=b&fun=state.apply")
        ada.press("Apply")
        ada.sees("dialog", "not tried this as a dry run")
        ada.press("Run")
        ada.sees(".group", "is running as PID")


def drift_and_jobs(ada: Visitor) -> None:
    ada.page.locator("main").focus()
    ada.page.keyboard.type("gd")
    for name, words in {
        "a": "Changed.*master",
        "b": "Failed.*salt-call",
        "b2": "schedule",
        "gone": "No high",
    }.items():
        for text in words.split(".*"):
            expect(ada.row(name)).to_contain_text(text)
    ada.press("Dry runs")
    expect(ada.row("a")).to_contain_text("Would change")
    expect(ada.row("b")).to_contain_text("No dry run")
    ada.press("Applied")
    failing = ada.page.locator(".failing")
    expect(failing).to_contain_text(["missing", "no disk", "requisite failed"])
    expect(failing.nth(1)).not_to_contain_text("second line")
    failing.nth(1).click()
    ada.sees_rows("b")
    expect(ada.page.locator(".heading a")).to_have_attribute(
        "href", "#/run?tgt=b&tgt_type=list&fun=state.apply"
    )
    ada.row("b").click()
    expect(ada.page.locator(".state > summary").first).to_contain_text("broken")
    expect(ada.page.locator(".group .chip")).to_have_text(["b"])

    ada.go("jobs")
    ada.sees(".rows .row", MARKUP, "1 of 4 missing", "1 of 1 failed")
    ada.fill("Search", "echo")
    expect(ada.page.locator(".rows .row")).to_have_count(1)
    ada.page.locator(".rows .row").click()
    ada.sees(".facts", MARKUP)
    ada.go("jobs/20200101000000000000")
    ada.sees("main", "There is no such job")


def keys_and_events(ada: Visitor) -> None:
    ada.go("keys?show=pending")
    prints = json.loads(command("key", "--finger-all", "--out=json"))
    expect(ada.row(MARKUP)).to_contain_text(prints["minions_pre"][MARKUP])
    for action, name in [("Accept", "*"), ("Reject", MARKUP)]:
        ada.press(f"{action} {name}")
        ada.sees("dialog", name)
        ada.press(action)
        expect(ada.row(name)).to_have_count(0)
    listed = json.loads(command("key", "--list-all", "--out=json"))
    assert ("*" in listed["minions"], listed["minions_pre"], listed["minions_rejected"]) == (
        True,
        ["other"],
        [MARKUP],
    )

    ada.go("events?filter=shown/*")
    ada.sees(".heading", "Listening")
    command("exec", "a", "event.send", "shown/<b>", json.dumps({"text": MARKUP}))
    ada.sees(".rows .row", "shown/<b>", MARKUP)
    expect(ada.page.locator(".rows .row")).to_have_count(1)
    ada.page.locator(".rows .row").click()
    ada.sees(".panel", MARKUP)


def interruptions(ada: Visitor) -> None:
    with ada.failing_requests():
        ada.page.context.set_offline(True)
        ada.go("fleet?tgt=b")
        ada.sees("[role=alert]", "connection to the master is lost")
        ada.page.context.set_offline(False)
        ada.fill("Target", "a")
        ada.sees_rows("a")
        expect(ada.page.get_by_role("alert")).to_have_count(0)
        ada.fill("Target", "a and (")
        expect(ada.page.get_by_role("alert")).to_have_count(1)
        ada.fill("Target", "b")
        ada.sees_rows("b")
        ada.page.evaluate("fetch('../logout', {method: 'POST'}).then(() => null)")
        ada.sees("[role=alert]", "Your session has ended")
        ada.log_in("ada", "lovelace")
        ada.sees_rows("b")
        ada.press("Log out")
        ada.sees("form", "Log in")
    assert "user" not in ada.read("session")


def restricted(bob: Visitor, failed_jid: str) -> None:
    """He may run only test.echo, and only on a."""
    bob.log_in("bob", "builder")
    bob.sees_rows("a")
    bob.sees(".heading", "may not read the grains")
    assert bob.read("fleet/a") is None
    assert bob.read("drift") == {"minions": [{"id": "a", "up": True, "run": None}], "failing": []}
    for path in [f"jobs/{failed_jid}", f"tallies/{failed_jid}", f"returns/{failed_jid}?id=b"]:
        assert bob.read(path) is None, path
    [echo] = bob.read("jobs")["jobs"]
    assert [group["ids"] for group in bob.read(f"jobs/{echo['jid']}")["groups"]] == [["a"]]
    assert [bob.read(f"returns/{echo['jid']}?id={name}") for name in "ab"] == [MARKUP, None]
    assert bob.read(f"tallies/{echo['jid']}") == {"targets": 1, "open": 0, "returned": 1, "failed": 0}
    bob.go("keys")
    bob.sees("[role=alert]", "bob may not run the wheel function")
    bob.go("run?tgt=a&fun=test.ping")
    bob.press("Run")
    bob.sees("[role=alert]", "bob may not run 'test.ping'")


def without_clients(ada: Visitor) -> None:
    ada.log_in("ada", "lovelace")
    ada.sees(".preview", "1 minion")
    ada.sees(".notice", "Running jobs is not enabled")
    expect(ada.page.get_by_role("button", name="Run", exact=True)).to_be_disabled()
    ada.go("keys")
    ada.sees(".notice", "Changing keys is not enabled")
    ada.sees(".rows .row", "other")


def long_history(ada: Visitor) -> None:
    jobs = [{"client": "local_async", "tgt": "gone", "fun": "test.arg"}] * 105
    ada.page.evaluate("body => fetch('../', {method: 'POST', body}).then(it => it.text())", json.dumps(jobs))
    ada.go("jobs?search=test.arg")
    table = ada.page.get_by_role("grid")
    expect(table).to_have_attribute("aria-rowcount", "101")
    assert ada.page.locator(".rows .row").count() < 50
    table.press("End")
    expect(table).to_have_attribute("aria-rowcount", "106")


def drive_fleet(browser: Any, url: str) -> None:
    ada = Visitor(browser, f"{url}/console")
    assert "require-trusted-types-for 'script'" in ada.response.headers["content-security-policy"]
    with ada.failing_requests():
        ada.log_in("ada", "wrong")
        ada.sees("[role=alert]", "not accepted")
    ada.log_in("ada", "lovelace")
    for part in [fleet, run, run_again, turned_away, drift_and_jobs, keys_and_events, long_history]:
        part(ada)
    failed_jid = ada.read("drift?tgt=b")["minions"][0]["run"]["jid"]
    interruptions(ada)
    bob = Visitor(browser, f"{url}/console/")
    with bob.failing_requests():
        restricted(bob, failed_jid)
    without_clients(Visitor(browser, f"{sys.argv[5]}/console/#/run?tgt=a"))
    assert not ada.errors + bob.errors, ada.errors + bob.errors


def drive_demo(browser: Any, address: str) -> None:
    first = Visitor(browser, address)
    first.sees_rows("db1", "web1", "web2")
    assert "ticket" not in first.page.url
    first.go("drift")
    first.sees(".rows .row", "Failed", "Changed", "Converged")
    first.go("keys?show=pending")
    first.sees_rows("web3")
    second = Visitor(browser, "about:blank")
    with second.failing_requests():
        second.page.goto(address)
        second.sees("[role=alert]", "one-time login has been used")


def main() -> None:
    chromium = shutil.which("chromium")
    assert chromium, "chromium is not on PATH"
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=FLAGS)
        {"fleet": drive_fleet, "demo": drive_demo}[sys.argv[1]](browser, sys.argv[2])


if __name__ == "__main__":
    main()
