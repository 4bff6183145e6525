"""The report, in a real browser."""

import os
import shutil
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By

from rig import mail

PLOTS = ["roc", "cost", "learning", "errors", "calibration", "noise"]
HOSTILE = "</td></table><script>document.title='x'</script><img src=/seen>{{7*7}}&amp;"


@pytest.fixture
def browser(tmp_path):
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    assert chromium and driver, "install chromium and chromium-driver"
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    off = ("gpu", "quic", "background-networking", "component-update", "sync")
    flags = [
        "headless",
        "no-first-run",
        f"user-data-dir={tmp_path}/profile",
        "window-size=1200,900",
    ]
    for flag in flags + [f"disable-{what}" for what in off] + ["no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as started:
        yield started


@pytest.fixture
def server(tmp_path):
    """Serves the test's folder, and lists what was asked for."""
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def __init__(self, *arguments):
            super().__init__(*arguments, directory=tmp_path)

        def log_request(self, *_):
            asked.append(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as started:
        threading.Thread(target=started.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{started.server_port}", asked
        started.shutdown()


def test_report_shows_plots_and_accidents_and_mail_stays_text(site, tmp_path, browser, server):
    index = mail.write_index(tmp_path, 600)
    for file in tmp_path.glob("mail/spam-*"):  # The accident: all spam came to one address.
        file.write_bytes(file.read_bytes().replace(b"To: bob@", b"To: honeypot@"))
    name = "<b onclick=x>.eml"
    hostile = mail.message(" ".join(mail.WORDS["spam"]), subject=f"{HOSTILE}\u202e")
    (tmp_path / name).write_bytes(hostile)
    index.write_text(f"{index.read_text()}ham {name}\n")
    site.run("replay", index, "--noise", "uniform", "--report", tmp_path / "page.html")
    assert (tmp_path / "page.html").stat().st_mode & 0o077 == 0

    address, asked = server
    browser.get(f"{address}/page.html")

    def found(selector):
        return browser.find_elements(By.CSS_SELECTOR, selector)

    assert [figure.get_attribute("id") for figure in found("figure")] == PLOTS
    for plot in PLOTS:
        assert found(f"#{plot} svg")[0].size["width"] > 400
        assert found(f"#{plot} polyline, #{plot} circle")
    assert f"{HOSTILE}\\u202e" in [cell.text for cell in found("#worst .subject")]
    assert name in [cell.text for cell in found("#worst .path")]
    assert "to-local honeypot" in found("#features")[0].text
    assert "simulated" in found("#measures")[0].text
    assert browser.title.startswith("Replay of") and not found("script, [src], [href], [onclick]")

    # Were markup ever to get through, the page's policy would still load nothing.
    browser.execute_async_script(
        "const image = new Image(); image.onerror = () => arguments[0](); image.src = '/seen'"
    )
    assert set(asked) - {"/favicon.ico"} == {"/page.html"}


@pytest.mark.parametrize(("count", "method"), [(1, "default"), (30, "paper")])
def test_any_run_has_a_report_and_always_the_same(site, tmp_path, count, method):
    index = mail.write_index(tmp_path, count)
    pages = []
    for _ in range(2):
        site.run("replay", index, "--method", method, "--report", tmp_path / "page.html")
        pages.append((tmp_path / "page.html").read_text())
    assert pages[0] == pages[1] and pages[0].count("<svg") == len(PLOTS)
    assert "Signs of ham" in pages[0] and '"nan' not in pages[0]
