import sys
from pathlib import Path

import pytest

_SLOWEST_FIRST = ("reference", "packaging", "e2e", "commands", "differential")


def pytest_collection_modifyitems(items):
    """Start the long files early, so that no core is left working alone at the end."""
    ranks = {Path(__file__).with_name(folder): rank for rank, folder in enumerate(_SLOWEST_FIRST)}
    items.sort(key=lambda item: min(ranks.get(folder, len(ranks)) for folder in item.path.parents))


@pytest.fixture(autouse=True, scope="session")
def _apart_from_the_machine(tmp_path_factory):
    """No test reads the user's cache or their git or pytest options, or writes to the summary of a real CI job."""
    home = tmp_path_factory.mktemp("home")
    (home / "gitconfig").write_text("[user]\nname = test\nemail = test@example.com\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(home / "cache"))
        patch.setenv("RULEPROOF_NO_CACHE", "1")  # A test that wants verdicts kept asks for the fixture `cache`.
        patch.setenv("GIT_CONFIG_GLOBAL", str(home / "gitconfig"))
        patch.delenv("GITHUB_STEP_SUMMARY", raising=False)
        patch.delenv("PYTEST_ADDOPTS", raising=False)
        yield


@pytest.fixture(autouse=True, scope="session")
def _without_assertion_rewriting():
    """pytest's import hook may claim the modules of a plugin's package, and so load the bundled rules uninstrumented.

    The tests themselves have been imported by now.
    """
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "meta_path", [each for each in sys.meta_path if not hasattr(each, "mark_rewrite")])
        yield


@pytest.fixture
def cache(tmp_path_factory, monkeypatch):
    """Turn on the cache of verdicts and machine code, in a folder of this test's own."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(home := tmp_path_factory.mktemp("cache")))
    monkeypatch.delenv("RULEPROOF_NO_CACHE")
    return home / "ruleproof"


@pytest.fixture
def journals(tmp_path_factory, monkeypatch):
    """The folder in which sweeps keep their journals, in a cache of this test's own."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(cache := tmp_path_factory.mktemp("cache")))
    return cache / "ruleproof" / "journals"
