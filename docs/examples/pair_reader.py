"""A reader for a camera that writes each scan as two files: counts in leaf.cam, and their layout in leaf.json."""

import json

import numpy as np

from cubelens.plugins import Reader, array_contents


class Pair(Reader):
    id = "pair"
    label = "Pair"
    suffixes = (".cam",)
    companion_suffixes = (".json",)

    def read(self, path, options):
        about = json.loads(path.with_suffix(".json").read_text("utf-8"))
        counts = np.memmap(path, "<u2", "r", shape=(about["lines"], about["bands"], about["samples"]))
        header = {"wavelength units": "nm"}
        return array_contents(path, counts, axes="ybx", wavelengths=about["wavelengths"], header=header)
