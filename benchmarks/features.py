"""Every feature that reads whole scans, through the API and as a command, in units of one peer.

The unit P is the time that NumPy and faiss take from the files of a 1000 x 1000 x 224 scan to 12 clusters. Words as
arguments choose among the features, and `campus` takes another real scene, on which nothing was tuned.
"""

import compileall
import itertools
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import tifffile
from file_to_labels import with_faiss
from measuring import best_in_a_row, describe_machine
from scans import write_scan

import cubelens

CLUSTERS, SMALL_LINES = 12, 100


def features(scan, other, scratch):
    """Return a function for each feature by its name. What each needs beforehand is made once, in the first round."""
    out = (scratch / f"out {number}" for number in itertools.count())
    run = cache(lambda: cubelens.cluster(scan, CLUSTERS))
    lattice = cache(lambda: cubelens.train_map(scan))
    known = cache(lambda: np.nan_to_num(run().model.means[::2]))
    taught = cache(lambda: cubelens.teach(scan, strokes()))

    @cache
    def strokes():
        labels = np.zeros_like(run().labels)
        labels[::40] = (run().labels[::40] + 1) // 2
        return labels

    @cache
    def mapping():
        cube = cubelens.open_cube(scan)
        spectra = cube.read(slice(0, None, cube.shape[0] // 10), slice(0, None, 50)).reshape(-1, cube.shape[2])
        spectra = spectra[np.isfinite(spectra).all(axis=1)]
        return cubelens.associate(spectra, spectra[:, 50] / spectra[:, 30], wavelengths=cube.wavelengths)

    @cache
    def saved():
        cubelens.save_model(run().model, scratch / "model.h5")
        return scratch / "model.h5"

    @cache
    def painted():
        tifffile.imwrite(scratch / "strokes.tif", strokes())
        return scratch / "strokes.tif"

    def prepared(**preparation):
        return lambda: cubelens.cluster(scan, CLUSTERS, "euclidean", preparation=preparation)

    def command(*words):
        return lambda: subprocess.run(
            [
                sys.executable,
                "-m",
                "cubelens",
                *(str(word() if callable(word) else word) for word in words),
                "--out",
                next(out),
            ],
            check=True,
            capture_output=True,
        )

    return {
        "file to labels": lambda: cubelens.cluster(scan, CLUSTERS),
        "apply to a new scan": lambda: run().model.apply(other),
        "memberships": lambda: run().memberships(),
        "prediction map": lambda: mapping().apply(other),
        "lattice on a new scan": lambda: lattice().apply(other),
        "after SNV": prepared(scaling="snv"),
        "after a derivative": prepared(smoothing=9, derivative="first"),
        "after absorbance": prepared(absorbance=True),
        "teach": lambda: cubelens.teach(scan, strokes()),
        "apply what was taught": lambda: taught().apply(other),
        "stability study": lambda: cubelens.study_stability(run()),
        "measures study": lambda: cubelens.study_measures(run()),
        "paper bundle": lambda: cubelens.export(run(), next(out), cubelens.BUNDLE),
        "train a lattice": lambda: cubelens.train_map(scan),
        "PCA": lambda: cubelens.decompose(scan, components=3),
        "match": lambda: cubelens.match(scan, known()),
        "unmix": lambda: cubelens.unmix(scan, known()),
        "find objects": lambda: cubelens.find_objects(scan),
        "convert": lambda: cubelens.export_cube(scan, scratch / "cube.hdr", overwrite=True),
        "command cluster": command("cluster", scan, "--clusters", CLUSTERS),
        "command apply": command("apply", saved, other),
        "command decompose": command("decompose", scan),
        "command teach": command("teach", scan, "--labels", painted),
        "command unmix": command("unmix", scan),
        "command map": command("map", scan),
    }


def main(words):
    scene, words = ("campus", words[1:]) if words[:1] == ["campus"] else ("aviris", words)
    compileall.compile_dir(Path(cubelens.__file__).parent, quiet=1)  # as installing does
    print(describe_machine())
    with tempfile.TemporaryDirectory() as folder:
        sizes = {}
        for lines in (1000, SMALL_LINES):
            own = Path(folder, str(lines))
            scan, other = (write_scan(own / str(seed), lines, seed=seed, scene=scene) for seed in (0, 1))
            sizes[lines] = features(scan, other, own)
        print(f"{'':24}{'P':>6}{'seconds':>9}{'times P':>9}{f'{SMALL_LINES} lines':>11}")
        for name in (name for name in sizes[1000] if not words or any(word in name for word in words)):
            # The peer is timed again beside each feature, since a shared machine's speed drifts.
            peer = best_in_a_row(lambda: with_faiss(Path(folder, "1000", "0", "scan.hdr")), rounds=3)
            large, small = (best_in_a_row(own[name], rounds=3) for own in sizes.values())
            print(f"{name:24}{peer:6.2f}{large:9.2f}{large / peer:9.2f}{small:11.2f}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
