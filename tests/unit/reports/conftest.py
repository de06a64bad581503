import pytest
from browsers import Browser


@pytest.fixture(scope="session")
def _started(tmp_path_factory):
    """Each browser starts once, when a test first needs it."""
    browsers, logs = {}, tmp_path_factory.mktemp("drivers")
    yield lambda name: browsers.get(name) or browsers.setdefault(name, Browser(name, logs / name))
    for each in browsers.values():
        each.session.close()


@pytest.fixture(params=["chromium", "firefox"])
def browser(request, _started):
    yield (found := _started(request.param))
    assert found.trouble() == []


@pytest.fixture
def opened(_started):
    """Opens a report in Chromium, with all its contracts and tables open."""
    return lambda file, **options: _started("chromium").open(file, **options).unfold()
