"""How the real window responds: launch, first picture, frames a second, stalls and Cancel. It needs a display."""

import compileall
import gc
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from measuring import best_times, describe_machine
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
    """Run the event loop. Returns the seconds that it took, and the longest that it did not turn."""
    loop, timer, ticks = QEventLoop(), QTimer(interval=1), [time.perf_counter()]
    timer.timeout.connect(lambda: (ticks.append(time.perf_counter()), loop.quit() if until() else each()))
    timer.start()
    loop.exec()
    timer.stop()
    return ticks[-1] - ticks[0], max(np.diff(ticks))


def frames_a_second(step, layer, method, while_true):
    """Asks for something new at every turn, and counts what gets drawn."""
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
    from cubelens.gui.shell.window import MainWindow
    from cubelens.gui.workflows import exporting

    short = write_scan(scratch / "short")
    long = lengthened(short, scratch / "long", 10)
    peer = best_times({"NumPy": lambda: load_with_numpy(short)})["NumPy"]
    start_application()
    window, rng = MainWindow(), np.random.default_rng(0)
    QSettings().setValue("export/place", str(scratch / "exports"))
    workspace, viewer = window.workspace, window.viewer
    window.show()

    def settle():
        return spin(lambda: not workspace.busy)

    for name, scan in (("long", long), ("short", short)):
        times = []
        for _ in range(3):
            window.projects.new.trigger()
            settle()
            viewer.picture.clear()
            window.projects.open_paths([scan])
            times.append(spin(lambda: viewer.picture.image is not None)[0])
            settle()
        print(f"First picture of the {name} scan: {min(times):.2f} s, {min(times) / peer:.2f} times NumPy's loading")

    moves = {
        "Band slider": (lambda: viewer.band.setValue((viewer.band.value() + 1) % 224), viewer.picture, "setImage"),
        "Hover": (lambda: workspace.point_at(tuple(rng.integers(1000, size=2))), window.inspector.plot.live, "setData"),
    }
    for name, move in moves.items():
        idle = frames_a_second(*move, lambda: True)
        for _ in range(20):
            window.cluster.run_button.click()
        busy = frames_a_second(*move, lambda: workspace.jobs.busy)
        workspace.jobs.cancel()
        settle()
        print(f"{name}: {idle:.0f} frames a second, and {busy:.0f} while clustering")

    def keep():
        workspace.look(clusters=frozenset([1, 2]))
        window.legend.keep.click()

    def teach():
        window.teach.source.choose("run")
        window.teach.run_button.click()

    jobs = {
        "Cluster": window.cluster.run_button.click,
        "Export": lambda: exporting.export_now(workspace),
        "Sweep": window.cluster.sweep_button.click,
        "Stability": window.compare.stability.click,
        "Gammas": window.compare.gammas.click,
        "Cluster again": window.cluster.run_button.click,
        "Teach": teach,
        "Mask": keep,
        "Objects": window.objects.find_button.click,
        "Map": window.mapping.run_button.click,
    }
    print("Job            seconds  longest stall, ms  slowest Cancel, ms")
    for name, start in jobs.items():
        QTimer.singleShot(0, start)
        began = time.perf_counter()
        seconds, stall = spin(lambda began=began: time.perf_counter() > began + 0.02 and not workspace.busy)
        cancels = []
        for share in (0.1, 0.3, 0.5, 0.7, 0.9) * (seconds > 0.3):
            start()
            end = time.perf_counter() + share * seconds
            spin(lambda end=end: time.perf_counter() > end)
            workspace.jobs.cancel()
            cancels.append(spin(lambda: not workspace.jobs.busy)[0])
            settle()
        for dialog in window.findChildren(QDialog):
            dialog.close()
        gc.collect()
        print(f"{name:15}{seconds:7.1f}{stall * 1000:19.0f}{max(cancels, default=np.nan) * 1000:20.0f}")
    window.close()
    QApplication.processEvents()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
