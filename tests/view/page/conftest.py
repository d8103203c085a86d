"""Chromium, Firefox and a few servers, for all the tests of the viewer's page."""

import contextlib

import pytest
from marionette_driver.marionette import Marionette
from playwright.sync_api import sync_playwright

from support import page_samples, program, tools
from support.browser import FLAGS, Viewer
from support.firefox import FirefoxViewer
from support.viewer import Server


@pytest.fixture(scope="session")
def browser():
    if program.SANITIZED:
        pytest.skip("the page is the same in every build, and the server has tests of its own")
    chromium = tools.required("chromium")
    with sync_playwright() as playwright:
        with contextlib.closing(playwright.chromium.launch(executable_path=chromium, args=FLAGS)) as browser:
            yield browser


@pytest.fixture(scope="session")
def tab(browser):
    return browser.new_page(viewport={"width": 1200, "height": 700})


@pytest.fixture
def viewer(tab):
    """The test fails if a script fails, or asks for anything that is not on this machine."""
    errors, addresses = [], []
    listeners = {"pageerror": lambda error: errors.append(error), "request": lambda asked: addresses.append(asked.url)}
    for event, listener in listeners.items():
        tab.on(event, listener)
    yield Viewer(tab)
    tab.unroute_all()
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert not errors
    assert all(address.startswith(("http://127.0.0.1:", "file:", "data:")) for address in addresses)


@pytest.fixture(scope="session")
def serve(browser):
    """Starts a server for a trace, and gives its address."""
    with contextlib.ExitStack() as servers:

        def serve(anchor, *arguments):
            server = servers.enter_context(Server(anchor, *arguments))
            return f"http://127.0.0.1:{server.port}/?token={server.token}"

        yield serve


@pytest.fixture(scope="session")
def run_anchor(browser, tmp_path_factory):
    return page_samples.run().write(tmp_path_factory.mktemp("run") / "trace")


@pytest.fixture(scope="session")
def run_address(serve, run_anchor):
    return serve(run_anchor)


@pytest.fixture
def run(viewer, run_address):
    """Opens page_samples.run() with the fields given in its address."""
    return lambda **fields: viewer.open(run_address, page_samples.WHOLE, **fields)


@pytest.fixture(scope="session")
def far_anchor(browser, tmp_path_factory):
    return page_samples.far_apart().write(tmp_path_factory.mktemp("far") / "trace")


@pytest.fixture(scope="session")
def far_address(serve, far_anchor):
    return serve(far_anchor)


@pytest.fixture(scope="session")
def far_report(far_anchor):
    program.run("report", far_anchor, "-o", report := far_anchor.parent.parent / "report.html")
    return report.as_uri()


@pytest.fixture(scope="session")
def firefox(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("firefox")
    session = Marionette(
        bin=tools.required("firefox-esr"),
        port=0,
        headless=True,
        workspace=str(folder),
        gecko_log=str(folder / "log"),
        prefs={"fission.autostart": False, "dom.ipc.processPrelaunch.enabled": False, "general.smoothScroll": False},
    )
    try:
        session.start_session()
        session.set_window_rect(width=1200, height=790)
        yield FirefoxViewer(session)
    finally:
        session.cleanup()
