"""The fixtures of the GUI tests.

pytest-qt fails a test on any exception in a slot, and the `user` fixture also fails it on an error that was logged.
"""

import gc

import pytest
from PySide6.QtCore import QEvent, QSettings

from cubelens.gui.widgets import dialogs
from cubelens.gui.workflows import exporting, plugin_window
from tests.gui.seed_trays import VALUES
from tests.gui.user import User
from tests.helpers import striped_scene, write_capture
from tests.trays import tray_image, write_tray


@pytest.fixture(scope="session", autouse=True)
def quick_collections():
    """Exempt all that is imported from garbage collection, as the application does, since each test ends with one."""
    gc.collect()
    gc.freeze()


@pytest.fixture
def home(tmp_path, qapp, monkeypatch):
    """Keep settings, documents and caches out of the real user's folders."""
    home = tmp_path / "home"
    qapp.setOrganizationName("Cubelens tests")
    QSettings.setDefaultFormat(QSettings.Format.IniFormat)
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(home))
    for module in (dialogs, exporting):
        monkeypatch.setattr(module, "documents", lambda: home)
    for folder in ("cache", "data", "log"):
        monkeypatch.setattr(f"platformdirs.user_{folder}_path", lambda *_, folder=folder, **__: home / folder)
    monkeypatch.setattr(plugin_window, "open_in_system", lambda _: None)
    return home


@pytest.fixture
def user(qapp, home, caplog, monkeypatch):
    monkeypatch.setattr("os.fsync", lambda _: None)  # every change is saved, and no test here cuts the power
    gc.disable()  # as in the application: Qt objects must not be collected in a worker
    user = User()
    yield user
    user.quit()
    qapp.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.collect()
    gc.enable()
    assert not [record for record in caplog.get_records("call") if record.exc_info]


@pytest.fixture
def capture(tmp_path):
    """The folder of a raw capture that shows three stripes, each ten columns wide."""
    header = write_capture(tmp_path, striped_scene(3)[0])
    return header.parents[1]


@pytest.fixture
def clustered(user, capture):
    """A user who has found the three stripes of `capture` as clusters."""
    user.drop(capture)
    user.cluster({"Clusters": 3})
    return user


@pytest.fixture
def project(clustered, tmp_path):
    """The folder in which `clustered` has saved the project."""
    clustered.choose_file("Save project as…", tmp_path / "trial")
    return tmp_path / "trial.cubelens"


@pytest.fixture
def found(user, tmp_path):
    """A user who has found the twelve seeds of a scan named a."""
    user.drop(write_tray(tmp_path / "scans", "a", tray_image(3, 4), VALUES))
    user.find_objects()
    return user
