import pytest

from support.browser import Studio, launch


@pytest.fixture(scope="session")
def browser():
    with launch() as running:
        yield running


@pytest.fixture
def studio(browser):
    with Studio(browser) as opened:
        yield opened
