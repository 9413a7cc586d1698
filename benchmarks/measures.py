"""File to labels under every built-in measure and the plugins of the guide, on the scan of file_to_labels.py."""

import os
import re
import tempfile
from functools import partial
from pathlib import Path

from measuring import best_times, describe_machine
from scans import write_scan

import cubelens
from cubelens.plugins.registry import plugin_registry

GUIDE = Path(__file__).parents[1] / "docs" / "plugins.md"
PLUGINS = """
import numpy as np
from cubelens.plugins import L2Measure

class Hellinger(L2Measure):
    id, label, accepts, scale_free = "hellinger", "Hellinger", "positive", True

    def features(self, x):
        return np.sqrt(x / x.sum(axis=1, keepdims=True))

class QuickSobolev(L2Measure):
    id, label = "quick-sobolev", "Sobolev"

    def features(self, x):
        return np.hstack([x, 10 * np.diff(x)])
"""


def main():
    with tempfile.TemporaryDirectory() as folder:
        examples = re.findall(r"```python\n(.*?)```", GUIDE.read_text("utf-8"), re.DOTALL)
        Path(folder, "measures.py").write_text("\n".join([PLUGINS, *examples[:2]]))
        os.environ["CUBELENS_PLUGINS"] = folder
        header = write_scan(Path(folder, "scan"))
        works = {measure: partial(cubelens.cluster, header, 12, measure) for measure in plugin_registry().measures}
        plain = {"sobolev": works.pop("sobolev")}  # which has only pairwise
        seconds = best_times(works, turns=2) | best_times(plain, turns=1)
    print(describe_machine())
    for measure, own in seconds.items():
        print(f"{measure:16}{own:7.2f} s{own / seconds['gamma']:6.1f} x gamma")


if __name__ == "__main__":
    main()
