"""Only the notes of revised rules enter a scan's signature."""

import numpy as np

from cubelens.engine.cube.opening import open_array
from cubelens.engine.io.revisions import Revision
from cubelens.engine.report.notes import Note


def test_only_a_revision_code_changes_the_signature():
    def signature(note):
        return open_array(np.ones((2, 2, 5))).with_note(note).signature

    plain = signature("A sentence.")
    assert signature(Note("A sentence.", "another code")) == plain
    assert signature(Note("A sentence.", Revision.FILL)) != plain
