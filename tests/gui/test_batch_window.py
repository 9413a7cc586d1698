import pytest

import cubelens
from cubelens.engine.batch import running
from cubelens.gui.workflows.batch_window import BatchWindow
from tests.helpers import striped_scene, write_capture
from tests.holding import held


@pytest.fixture
def camera(tmp_path, monkeypatch):
    monkeypatch.setattr(running, "SETTLE_SECONDS", 0.1)
    monkeypatch.setattr(running, "POLL_SECONDS", 0.02)
    write_capture(tmp_path / "camera", striped_scene(3)[0], "a")
    return tmp_path / "camera"


def test_a_watch_shows_an_open_table_until_it_is_closed_and_a_renamed_capture_once(user, camera, tmp_path):
    cubelens.batch(cubelens.cluster(camera, 3).model, camera, out := tmp_path / "out")
    user.choose(user.window.commands.batch)
    batch = user.showing(BatchWindow)
    for field, path in ((batch.file, out / "model.h5"), (batch.scans, camera), (batch.results, out)):
        user.type_into(field, str(path))
    user.press(batch.watching)

    def shows(rows, notices):
        items = map(batch.list.topLevelItem, range(batch.list.topLevelItemCount()))
        texts = [strip.notice.text.split(",")[0] for strip in batch.notices.strips()]
        return ([(item.text(0), item.text(1)) for item in items], texts) == (rows, notices)

    with held(out / "scans.csv", readable=True):
        user.press(batch.start)
        user.qtbot.waitUntil(lambda: shows([("a", "Done")], ["scans.csv is open in another program"]), timeout=60_000)
    staged = (camera / "a").rename(tmp_path / "staged")
    for file in list((staged / "capture").iterdir()):
        file.rename(file.with_stem(file.stem[:-1] + "b"))
    staged.rename(camera / "b")
    user.qtbot.waitUntil(lambda: shows([("b", "Done")], []), timeout=60_000)
