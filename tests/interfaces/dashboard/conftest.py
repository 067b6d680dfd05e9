"""The dashboard in Chromium, and the few small models that its tests share."""

from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from tests.interfaces.browser import CHROMIUM, chromium
from tests.interfaces.dashboard.pages import leave
from tests.interfaces.dashboard.tables import customers
from tests.interfaces.samples import LINEAR
from tests.service.servers import require

DESKTOP = {"viewport": {"width": 1240, "height": 800}}
PHONE = {"viewport": {"width": 390, "height": 780}, "has_touch": True, "is_mobile": True}


@pytest.fixture(scope="module")
def browser():
    require(CHROMIUM, "`chromium` on PATH")
    expect.set_options(timeout=90_000)
    with chromium() as running:
        yield running


@contextmanager
def tab(browser, device):
    """A page whose `errors` gathers the console's. It agrees to every question."""
    # Spinners would keep a core busy.
    with browser.new_context(**device, reduced_motion="reduce") as context:
        context.set_default_timeout(90_000)
        page = context.new_page()
        page.errors = []
        page.on("console", lambda message: message.type == "error" and page.errors.append(message.text))
        page.on("pageerror", lambda error: page.errors.append(str(error)))
        page.on("dialog", lambda ask: ask.accept() if ask.type == "confirm" else page.errors.append("alert"))
        yield page


def lend(page):
    """Fails the test on a console error, unless the test takes it out of `page.errors`."""
    yield page
    errors = list(page.errors)
    leave(page)
    page.unroute_all()
    page.errors.clear()
    assert errors == []


@pytest.fixture(scope="module")
def desktop_tab(browser):
    """Loading the dashboard costs more than most tests do, so a file's tests share it."""
    with tab(browser, DESKTOP) as page:
        yield page


@pytest.fixture(scope="module")
def phone_tab(browser):
    with tab(browser, PHONE) as page:
        yield page


@pytest.fixture
def page(desktop_tab):
    yield from lend(desktop_tab)


@pytest.fixture
def phone(phone_tab):
    yield from lend(phone_tab)


@pytest.fixture
def own_page(browser):
    """For a test that changes what the browser keeps, or must see the dashboard load."""
    with tab(browser, DESKTOP) as page:
        yield from lend(page)


@pytest.fixture(scope="session")
def table(service):
    """The id of the customers' table, which no test may change."""
    return service.upload(customers(), "customers.csv")["id"]


@pytest.fixture
def own_table(service):
    """The same, to change, to delete, or to choose in a menu, which offers only the latest tables."""
    return service.upload(customers(), "customers.csv")["id"]


@pytest.fixture(scope="session")
def churn_job(service, table):
    return service.train(name="churn", dataset_id=table, target="churned", **LINEAR)


@pytest.fixture(scope="session")
def months_job(service, table):
    return service.train(name="months", dataset_id=table, target="months", **LINEAR)
