"""A plugin is made, checked, used and mended while the window stays open."""

from tests.helpers import recalls


def test_from_a_new_plugin_to_a_cluster_image_without_restarting(clustered, plugin_folder):
    user = clustered
    user.choose("Plugins…")
    user.press("New from template…")
    user.answer("City block")
    assert [user.find("plugins").currentItem().text(n) for n in (0, 2)] == ["City block", "Loaded, with medoids"]
    user.press("Check")
    assert "ok      sign" in user.text("plugin details")

    user.cluster({"Measure": "City block", "Power": 1.5})
    assert user.workspace.run.model.measure.title == "City block 1.5"
    assert recalls(user.workspace.experiment.runs[0].labels, user.workspace.result.labels).min() == 1
    assert "medoids" in user.text("measure summary")

    path = plugin_folder / "city_block.py"
    working = path.read_text()
    path.write_text(working.replace("np.sum", "np.summ"))
    user.press("Check")
    assert "line 16: AttributeError" in user.text("plugin details")
    user.press("Reload")
    user.cluster()
    assert "city_block.py, line 16: AttributeError" in user.notices()
    assert user.workspace.view.measure.power == 1.5
    path.write_text("import sys\nsys.exit()")
    user.press("Reload")
    assert "line 2: it called sys.exit" in user.text("plugin details")
    assert not user.start_button("cluster").isEnabled()
    assert "not loaded" in user.text("clustering caution")

    path.write_text(working)
    user.press("Check")
    assert "ok      sign" in user.text("plugin details")
    user.press("Reload")
    assert user.notices() == "The plugins were reloaded."
    user.cluster()
    assert [run.model.measure.title for run in user.workspace.experiment.runs[1:]] == ["City block 1.5"] * 2
