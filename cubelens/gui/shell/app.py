"""Starting the application."""

import gc
import logging
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from types import TracebackType

from pyqtgraph.util.garbage_collector import GarbageCollector
from PySide6.QtWidgets import QApplication

from cubelens.gui.shell.logs import start_log
from cubelens.gui.shell.window import MainWindow
from cubelens.gui.workflows import opening


def start_application() -> QApplication:
    app = QApplication(sys.argv[:1])
    app.setOrganizationName("Cubelens")
    app.setApplicationName("Cubelens")
    app.setDesktopFileName("cubelens")
    app.setStyle("Fusion")  # the one style that follows a dark theme on every system
    # Every call into Qt lets go of the GIL, and would wait 5 ms for a worker to return it.
    sys.setswitchinterval(0.0005)
    collect_garbage_on_gui_thread(app)
    return app


def collect_garbage_on_gui_thread(app: QApplication) -> None:
    """Collect garbage only on this thread, since a collection in a worker would destroy Qt objects there, and crash."""
    collector = GarbageCollector()
    gc.freeze()  # going through all that was imported would make each full collection a visible pause
    collector.timer.setParent(app)
    app.aboutToQuit.connect(lambda: collector.timer.stop())  # which also keeps it alive


def run_app(paths: Sequence[Path], *, demo: bool) -> int:
    start_log()
    app = start_application()
    window = MainWindow()

    def report(kind: type[BaseException], error: BaseException, traceback: TracebackType | None) -> None:
        logging.getLogger(__name__).error("Uncaught error", exc_info=(kind, error, traceback))
        window.workspace.show_error(error)

    sys.excepthook = report
    signal.signal(signal.SIGINT, lambda *_: window.close())
    window.show()
    if demo:
        opening.open_demo(window.workspace)
    if paths:
        window.projects.open_paths(paths)
    return app.exec()
