"""A simulated user, through whom the GUI tests, the screenshots and the window's benchmark work the real window.

`layout` alone knows where things are in the window. `driver` finds controls and works them with the mouse and the
keyboard, and `tasks` builds what users often do from that. Nothing here needs pytest.
"""

from tests.gui.user.driver import pixels
from tests.gui.user.tasks import User, run_application

__all__ = ["User", "pixels", "run_application"]
