"""Settings and fixtures that all tests share."""

import os
import sys
from importlib.resources import files
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import HealthCheck, settings

from cubelens.engine.demo.trial import cached_trial
from cubelens.engine.demo.writing import write_demo
from cubelens.plugins import registry

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
if sys.platform == "win32":  # where Qt finds no font offscreen by itself, and lays text out as empty boxes
    os.environ.setdefault("QT_QPA_FONTDIR", str(files("matplotlib") / "mpl-data" / "fonts" / "ttf"))

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """Return the folder of real, public data sets, which docs/development.md lists."""
    if not (folder := os.environ.get("CUBELENS_TEST_DATA")):
        pytest.skip("CUBELENS_TEST_DATA is not set")
    assert Path(folder).is_dir(), f"CUBELENS_TEST_DATA names {folder}, which is not a folder"
    return Path(folder)


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """Return a folder that holds the simulated demo. All tests share it, so none may change it."""
    folder = tmp_path_factory.mktemp("demo")
    write_demo(folder)
    return folder


@pytest.fixture(scope="session")
def trial(tmp_path_factory, worker_id):
    """Return a folder that holds the simulated trial. All tests and workers share it, so none may change it."""
    own = tmp_path_factory.getbasetemp()
    shared = own if worker_id == "master" else own.parent
    with FileLock(shared / "simulated-trial.lock"):
        cached_trial(shared / "simulated-trial")
    return shared / "simulated-trial"


@pytest.fixture(autouse=True)
def plugin_folder(tmp_path, monkeypatch):
    """Give each test an empty plugin folder, so that none sees the plugins of whoever runs it."""
    monkeypatch.setattr("platformdirs.user_data_path", lambda *_, **__: tmp_path / "home" / "data")
    monkeypatch.setattr("platformdirs.user_cache_path", lambda *_, **__: tmp_path / "home" / "cache")
    monkeypatch.delenv("CUBELENS_PLUGINS", raising=False)
    registry.forget()
    return tmp_path / "home" / "data" / "plugins"
