"""The window outlives plugins that crash while loading or never return."""

import subprocess
import sys

import pytest

from cubelens.gui.state import workers
from cubelens.gui.workflows.batch_window import BatchWindow
from tests.plugins.misbehaving import environment, write_plugin

CLOSE_WHILE_STUCK = """
import sys
from pathlib import Path
from PySide6.QtCore import QTimer
from cubelens.gui.shell import app

class Window(app.MainWindow):
    def __init__(self):
        super().__init__()
        self.timer, self.steps = QTimer(self, interval=20), self.act()
        self.timer.timeout.connect(lambda: next(self.steps, None))
        self.timer.start()

    def act(self):
        while self.workspace.busy or not self.workspace.cube:
            yield
        print(self.workspace.catalogue.problems)
        self.cluster.picker.choice.setCurrentText("Mine")
        self.cluster.run_button.click()
        while not Path(sys.argv[2]).exists():
            yield
        self.close()

app.MainWindow = Window
sys.exit(app.run_app([Path(sys.argv[1])], demo=False))
"""


@pytest.fixture
def stuck(clustered, plugin_folder):
    """Has a run with a plugin whose later calls hang until the file named hang is removed."""
    user = clustered
    write_plugin(plugin_folder, hang="while Path(__file__).with_name('hang').exists(): time.sleep(0.01)")
    user.choose(user.window.commands.show_plugins)
    user.press("Reload")
    user.select(user.window.cluster.picker.choice, "Mine")
    user.press("Run")
    (plugin_folder / "hang").touch()
    yield user
    (plugin_folder / "hang").unlink(missing_ok=True)


def until_it_hangs(user, folder):
    user.qtbot.waitUntil((folder / "hanging").exists, timeout=60_000)
    (folder / "hanging").unlink()


def test_cancel_gives_up_on_a_run_and_a_check_and_work_goes_on(stuck, plugin_folder, home):
    user, plugins = stuck, stuck.window.plugins
    user.press("Run", wait=False)
    until_it_hangs(user, plugin_folder)
    user.press(user.window.status.cancel)
    user.click_item(plugins.list, 0)
    (plugin_folder / "hanging").unlink(missing_ok=True)
    user.press("Check", wait=False)
    until_it_hangs(user, plugin_folder)
    user.press(user.window.status.cancel)
    assert plugins.details.toPlainText().startswith("mine:")

    user.select(user.window.cluster.picker.choice, "Euclidean")
    user.press("Run")
    user.choose(user.window.commands.export)
    assert list(home.rglob("prototypes.csv"))
    assert [run.model.measure.id for run in user.window.keeper.store.saved.runs] == ["gamma", "mine", "euclidean"]


def test_a_stuck_batch_can_be_stopped_and_started_again_in_its_folder(stuck, plugin_folder, capture, tmp_path):
    user = stuck
    user.choose(user.window.commands.batch)
    batch = user.showing(BatchWindow)
    user.type_into(batch.scans, str(capture))
    user.type_into(batch.results, str(tmp_path / "out"))
    user.press(batch.start)
    until_it_hangs(user, plugin_folder)
    user.press(batch.stop)
    user.qtbot.waitUntil(batch.start.isEnabled, timeout=60_000)
    assert not list((tmp_path / "out").glob("*.tif"))
    (plugin_folder / "hang").unlink()
    user.press(batch.start)
    user.qtbot.waitUntil(batch.start.isEnabled, timeout=60_000)
    assert batch.tally.text() == "1 scan: 1 done"


def test_the_viewer_does_not_wait_for_a_stuck_readout(stuck, plugin_folder, monkeypatch):
    user, viewer = stuck, stuck.window.viewer
    monkeypatch.setattr(workers, "PATIENCE", 0.1)
    user.move_to(viewer.canvas, user.position(4, 4))
    until_it_hangs(user, plugin_folder)
    user.select(viewer.mode, viewer.mode.itemText(viewer.mode.findData("band")))
    assert "The plugin Mine did not return" in user.notices()


def test_the_process_exits_when_the_window_is_closed_on_a_stuck_run(capture, tmp_path):
    write_plugin(folder := tmp_path / "plugins")
    write_plugin(folder, "crashing", "os.abort()")
    (folder / "hang").touch()
    command = [sys.executable, "-c", CLOSE_WHILE_STUCK, capture, folder / "hanging"]
    window = subprocess.run(command, env=environment(folder), capture_output=True, text=True, timeout=100)
    assert (window.returncode, (folder / "hanging").exists()) == (0, True), window.stderr
    assert "crashing.py, line 5: it crashed" in window.stdout
