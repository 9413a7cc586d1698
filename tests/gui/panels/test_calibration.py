"""References, certificates and what a file holds are chosen in the window."""

import numpy as np

from tests.helpers import striped_scene, write_envi

SCENE = striped_scene(3)[0]


def test_references_are_asked_about_picked_and_dropped(user, tmp_path):
    for name, count in (("a", 600), ("white_1", 1200), ("white_2", 2400), ("dark", 0), ("elsewhere/lid", 240)):
        write_envi(tmp_path / name, np.full((3, 4, 5), count))

    def value():
        return user.workspace.cube.read()[0, 0, 0]

    user.drop(tmp_path / "a.hdr")
    user.press("white_2")
    assert value() == 0.25
    user.press("Pick the dark reference")
    user.pick_file(tmp_path / "elsewhere" / "lid.hdr")
    user.enter("Panel reflectance", "0.75")
    assert value() == 0.125
    user.press("Use none", within="White")
    assert (value(), user.workspace.cube.quantity) == (360, "counts")
    user.undo()
    assert (value(), user.text("White")) == (0.125, "white_2")


def test_a_certificate_and_a_white_region(user, tmp_path):
    user.drop(
        write_envi(
            tmp_path / "a",
            np.where(np.arange(12) < 4, 2000, 500)[:, None, None] * np.ones((8, 3)),
            wavelength=[400, 700, 1000],
        )
    )
    user.draw("Rectangle", (-0.4, -0.4), (3.5, 9))
    user.press("Use the selected region")
    (tmp_path / "panel.csv").write_text("400;80\n1000;40\n")
    user.press("Pick the panel's certificate")
    user.pick_file(tmp_path / "panel.csv")
    np.testing.assert_allclose(user.workspace.cube.read()[9, 3], [0.2, 0.15, 0.1])


def test_many_possible_references_are_asked_about(user, tmp_path):
    write_envi(tmp_path / "leaf", np.full((4, 4, 4), 500))
    for number in range(1, 6):
        write_envi(tmp_path / f"whiteReference_{number}", np.full((4, 4, 4), 1000 * number))
    user.drop(tmp_path / "leaf.hdr")
    user.press("Choose…")
    user.answer("whiteReference_2.hdr")
    assert user.workspace.cube.read().mean() == 0.25


def test_conflicting_evidence_is_asked_about_once_and_the_verdict_can_be_overruled(user, tmp_path):
    write_envi(tmp_path / "white", np.full(SCENE.shape, 3000))
    user.drop(*(write_envi(tmp_path / f"leaf{n}_refl", 3000 * SCENE) for n in range(3)))
    assert ("What does it hold?" in user.notices(), user.workspace.experiment.scans) == (True, ())
    user.press("Raw counts")
    assert [scan.cube.quantity for scan in user.workspace.experiment.scans] == ["reflectance"] * 3
    np.testing.assert_allclose(user.workspace.cube.read(), SCENE, atol=1e-3)
    user.enter("The file holds", "Reflectance")
    user.enter("Scale", "6000")
    assert user.text("calibration verdict") == "The file holds reflectance: you said so."
    user.choose_file("Save project", tmp_path / "work.cubelens")
    user.reopen(tmp_path / "work.cubelens")
    np.testing.assert_allclose(user.workspace.cube.read(), SCENE / 2, atol=1e-3)
    user.enter("Scale", "0")
    user.enter("The file holds", "Raw counts")
    np.testing.assert_allclose(user.workspace.cube.read(), SCENE, atol=1e-3)
