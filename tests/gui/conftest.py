"""pytest-qt fails a test on any exception in a slot; the `user` fixture also fails it on a hidden error."""

import gc

import pytest
from PySide6.QtCore import QEvent, QSettings

from cubelens.gui.widgets import dialogs
from cubelens.gui.workflows import exporting, plugin_window
from tests.gui.user import User
from tests.helpers import striped_scene, write_capture


@pytest.fixture
def home(tmp_path, qapp, monkeypatch):
    """Keeps settings, documents and caches out of the real user's folders."""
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
def user(qtbot, qapp, home, caplog):
    gc.disable()  # as in the application: Qt objects must not be collected in a worker
    user = User(qtbot)
    yield user
    user.quit()
    qapp.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.collect()
    gc.enable()
    assert not [record for record in caplog.get_records("call") if record.exc_info]


@pytest.fixture
def capture(tmp_path):
    """Three stripes of ten columns."""
    header = write_capture(tmp_path, striped_scene(3)[0])
    return header.parents[1]


@pytest.fixture
def clustered(user, capture):
    user.drop(capture)
    user.type_into(user.window.cluster.plain.fields["clusters"], "3")
    user.press(user.window.cluster.run_button)
    return user
