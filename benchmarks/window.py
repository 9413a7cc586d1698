"""Measure the real window's launch, first picture, frames a second, stalls and Cancel. It needs a display."""

import compileall
import gc
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from measuring import best_in_a_row, best_times, describe_machine
from PySide6.QtCore import QEventLoop, QSettings, QTimer
from PySide6.QtWidgets import QApplication, QDialog
from scans import lengthened, load_with_numpy, write_scan

LEAVE = "from PySide6.QtCore import QTimer; import os\nleave = lambda: QTimer.singleShot(0, lambda: os._exit(0))\n"
LAUNCHES = {
    "bare": LEAVE + "import pyqtgraph as pg\napp = pg.mkQApp(); plot = pg.PlotWidget(); plot.show()\n"
    "while not plot.windowHandle().isExposed(): app.processEvents()\nleave(); app.exec()",
    "Cubelens": LEAVE + "from cubelens.cli import main\nfrom cubelens.gui.shell.welcome import Welcome\n"
    "Welcome.paintEvent = lambda *_: leave()\nmain([])",
}


def spin(until, each=lambda: None):
    """Run the event loop until a condition holds. Return the seconds that this took, and the longest stall."""
    loop, timer, ticks = QEventLoop(), QTimer(interval=1), [time.perf_counter()]
    timer.timeout.connect(lambda: (ticks.append(time.perf_counter()), loop.quit() if until() else each()))
    timer.start()
    loop.exec()
    timer.stop()
    return ticks[-1] - ticks[0], max(np.diff(ticks))


def frames_a_second(step, layer, method, while_true):
    """Ask for something new at every turn of the event loop, and return how many frames are drawn a second."""
    drawn, original, start = [], getattr(layer, method), time.perf_counter()
    setattr(layer, method, lambda *given, **named: (drawn.append(1), original(*given, **named)))
    seconds, _ = spin(lambda: time.perf_counter() > start + 2 or not while_true(), step)
    delattr(layer, method)
    return len(drawn) / seconds


def main(scratch):
    print(describe_machine())
    os.environ |= {name: str(scratch) for name in ("XDG_DATA_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME")}
    compileall.compile_dir(Path(__file__).parents[1] / "cubelens", quiet=1)  # as pip does on installing
    launch = best_times(
        {
            name: lambda code=code: subprocess.run([sys.executable, "-c", code], check=True)
            for name, code in LAUNCHES.items()
        }
    )
    print(f"Launch: {launch['Cubelens']:.2f} s, {launch['Cubelens'] / launch['bare']:.2f} times a bare window")

    from cubelens.gui.shell.app import start_application
    from tests.gui.user import User

    short = write_scan(scratch / "short")
    long = lengthened(short, scratch / "long", 10)
    peer = best_in_a_row(lambda: load_with_numpy(short))
    start_application()
    user, rng = User(size=None), np.random.default_rng(0)
    QSettings().setValue("export/place", str(scratch / "exports"))
    workspace, picture = user.workspace, user.image_layer

    def settle():
        return spin(lambda: not workspace.busy)

    for name, scan in (("long", long), ("short", short)):
        times = []
        for _ in range(3):
            user.choose("New project")
            picture.clear()
            user.drop(scan, wait=False)
            times.append(spin(lambda: picture.image is not None)[0])
            settle()
        print(f"First picture of the {name} scan: {min(times):.2f} s, {min(times) / peer:.2f} times NumPy's loading")

    band, live, cluster = user.find("band slider"), user.find("spectra").live, user.start_button("cluster")
    moves = {
        "Band slider": (lambda: band.setValue((band.value() + 1) % 224), picture, "setImage"),
        "Hover": (lambda: workspace.pointer.point_at(tuple(rng.integers(1000, size=2))), live, "setData"),
    }
    for name, move in moves.items():
        idle = frames_a_second(*move, lambda: True)
        for _ in range(20):
            cluster.click()
        busy = frames_a_second(*move, lambda: workspace.jobs.busy)
        workspace.jobs.cancel()
        settle()
        print(f"{name}: {idle:.0f} frames a second, and {busy:.0f} while clustering")

    def keep():
        """Return what masks the scan to two clusters, which must be picked anew each time."""
        button = user.find("Keep")
        return lambda: (workspace.set_view(clusters=frozenset([1, 2])), button.click())

    def teach():
        user.enter("Learn from", "This run's memberships")
        return user.start_button("teach").click

    # Each of these returns what starts its job, so that the search for a control is not timed.
    jobs = {
        "Cluster": lambda: user.start_button("cluster").click,
        "Export": lambda: user.menu_entry("Export").trigger,
        "Sweep": lambda: user.find("Sweep…").click,
        "Stability": lambda: user.find("Stability").click,
        "Gammas": lambda: user.find("Gammas").click,
        "Cluster again": lambda: user.start_button("cluster").click,
        "Teach": teach,
        "Mask": keep,
        "Objects": lambda: user.start_button("find objects").click,
        "Map": lambda: user.start_button("train a map").click,
        "PCA": lambda: user.start_button("decompose").click,
        "Unmix": lambda: user.start_button("unmix").click,
    }

    def time_job(prepare):
        start = prepare()
        user.wait()
        QTimer.singleShot(0, start)
        began = time.perf_counter()
        return start, *spin(lambda: time.perf_counter() > began + 0.02 and not workspace.busy)

    def close_dialogs():
        for dialog in user.widgets(QDialog):
            dialog.close()
        gc.collect()

    print("Job            seconds  longest stall, ms  slowest Cancel, ms")
    for name, prepare in jobs.items():
        start, seconds, stall = time_job(prepare)
        cancels = []
        for share in (0.1, 0.3, 0.5, 0.7, 0.9) * (seconds > 0.3):
            start()
            end = time.perf_counter() + share * seconds
            spin(lambda end=end: time.perf_counter() > end)
            workspace.jobs.cancel()
            cancels.append(spin(lambda: not workspace.jobs.busy)[0])
            settle()
        close_dialogs()
        print(f"{name:15}{seconds:7.1f}{stall * 1000:19.0f}{max(cancels, default=np.nan) * 1000:20.0f}")
    user.choose("New project")
    user.drop(write_scan(scratch / "small", 100))
    print("On 100 lines:")
    for name, prepare in jobs.items():
        _, seconds, stall = time_job(prepare)
        close_dialogs()
        print(f"{name:15}{seconds:7.2f}{stall * 1000:19.0f}")
    user.close()
    QApplication.processEvents()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
