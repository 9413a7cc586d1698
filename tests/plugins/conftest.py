import pytest


@pytest.fixture
def no_trial(monkeypatch):
    """Skip the child process that tries plugins, which is slow, in a test of what happens once they have loaded."""
    monkeypatch.setattr("cubelens.plugins.discovery.try_loading", lambda _: {})
