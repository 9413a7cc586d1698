"""The steps of docs/tutorial.md, which a test checks and docs/screenshots.py photographs."""

from PySide6.QtCore import Qt

PANELS = ("Box plot", "Over time", "Spectra", "Pictures")


def follow_tutorial(user, folder, photograph=lambda name: None):
    """Do what the tutorial says, call `photograph` at each of its pictures, and save the figure in a folder."""
    user.choose("New project")
    user.choose("Open the simulated trial")
    assert "Set Clusters to 4" in user.notices()
    user.click_row("scans", "day_6_simulated_tray_F")
    user.point_at(25, 25)
    photograph("trial_opened")

    user.cluster({"Clusters": 4})
    for row, name in enumerate(("Tray", "Lesion", "Blade", "Vein")):
        user.edit("legend", row, name)
    photograph("trial_clusters")

    user.find_objects()
    photograph("trial_table")

    user.begin("groups", {"Trait": "Lesion fraction"})
    user.press("Compare groups")
    user.press("Over time")
    photograph("groups")

    for tab in PANELS:
        user.press(tab)
        user.press("Add to figure", within="groups report")
    user.press("Show")
    user.press("Enlarge the result")
    user.wait_until(lambda: user.text("figure size").startswith("183 × "))
    photograph("figure")
    user.save("Save figure…", folder / "figure.pdf")
    user.press_key("figure preview", Qt.Key.Key_Escape)
