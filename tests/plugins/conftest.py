import pytest

from cubelens.plugins import registry


@pytest.fixture
def no_trial(monkeypatch):
    """Skip the child process that tries plugins, which is slow, in a test of what happens once they have loaded."""
    monkeypatch.setattr("cubelens.plugins.discovery.try_loading", lambda _: {})


@pytest.fixture
def install(plugin_folder):
    def install(text, name="mine.py"):
        plugin_folder.mkdir(parents=True, exist_ok=True)
        (plugin_folder / name).write_text(text)
        return registry.reload()

    return install
