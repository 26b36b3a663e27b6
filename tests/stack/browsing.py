"""`peakflow ui`, and a browser that uses it as a person would."""

import json
import shutil
from contextlib import contextmanager

import psutil
from playwright.sync_api import expect, sync_playwright

from tests.stack.services import family, free_port, kill, wait_for

PASSWORD = "only for this test"
PATIENCE = 180_000  # milliseconds

expect.set_options(timeout=PATIENCE)


@contextmanager
def chromium():
    program = shutil.which("chromium")
    assert program, "Chromium is not on PATH. stack/install.sh installs it."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@contextmanager
def airflow_ui(program, home, environment, users=("admin",)):
    """Start the embedded Airflow of this home, and yield its address."""
    (home / "airflow").mkdir(exist_ok=True)
    passwords = home / "airflow/simple_auth_manager_passwords.json.generated"
    passwords.write_text(json.dumps(dict.fromkeys(users, PASSWORD)))
    log, port = home / "ui.log", free_port()
    with log.open("w") as output:
        command = [program, "ui", "--port", str(port)]
        ui = psutil.Popen(command, env=environment, stdout=output, stderr=output)
    try:
        wait_for(lambda: ui.poll() is not None or "Password" in log.read_text(), "Airflow")
        assert ui.poll() is None, log.read_text()
        yield f"http://127.0.0.1:{port}"
    finally:
        kill(family(ui))


def log_in(browser, address, user, password=PASSWORD):
    page = browser.new_page(base_url=address, viewport={"width": 1500, "height": 1400})
    page.set_default_timeout(PATIENCE)
    page.goto("/auth/login")
    page.locator("input[name=username]").fill(user)
    page.locator("input[name=password]").fill(password)
    with page.expect_response("**/auth/token"):
        page.keyboard.press("Enter")
    wait_for(lambda: any(each["name"] == "_token" for each in page.context.cookies()), "a login")
    page.wait_for_url(lambda url: "/auth/" not in url)
    return page


def open_tab(page):
    page.get_by_role("link", name="Report", exact=True).click()
    return page.frame_locator("iframe")


def look_up(tab, text):
    tab.locator("[name=text]").fill(text)
    tab.get_by_role("button", name="Look up").click()
    return tab.locator("#answer")
