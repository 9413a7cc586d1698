"""The 1000 x 1000 x 224 scan in other layouts and at ten times the length, and k-means' cost beside scikit-learn's."""

import shutil
import tempfile
from pathlib import Path

import numpy as np
from measuring import best_times, describe_machine, private_peak
from scans import lengthened, write_scan
from sklearn.cluster import KMeans

import cubelens

CLUSTERS = 12


def cost(pixels, labels):
    """The sum of squared distances to each cluster's own mean."""
    return sum(len(own := pixels[labels == label]) * own.var(axis=0, dtype=float).sum() for label in np.unique(labels))


def main():
    print(describe_machine())
    with tempfile.TemporaryDirectory() as scratch:
        scans = {name.upper(): write_scan(Path(scratch, name), interleave=name) for name in ("bil", "bip", "bsq")}
        scans["float32"] = Path(shutil.copytree(scans["BIL"].parent, Path(scratch, "float")), "scan.hdr")
        for header in scans["float32"].parent.glob("*.hdr"):
            np.fromfile(raw := header.with_suffix(".raw"), np.uint16).astype(np.float32).tofile(raw)
            header.write_text(header.read_text().replace("data type = 12", "data type = 4"))
        scans["Ten times as long"] = long = lengthened(scans["BIL"], Path(scratch, "long"), 10)
        seconds = best_times({name: lambda scan=scan: cubelens.cluster(scan, CLUSTERS) for name, scan in scans.items()})
        for name, own in seconds.items():
            print(f"{name:20}{own:7.3f} s {own / seconds['BIL']:6.2f} x")
        peak = private_peak(f"import cubelens; cubelens.cluster({str(long)!r}, {CLUSTERS})")
        print(f"Peak memory of the long one, not file-backed: {peak / 1e6:.0f} MB")

        cube = cubelens.open_cube(scans["BIL"])
        run = cubelens.cluster(cube, CLUSTERS, "euclidean", method="k-means")
        pixels = np.ascontiguousarray(cube.read().reshape(-1, cube.shape[2])[:, run.model.preparation.kept])
        np.copyto(pixels, np.nanmean(pixels[::97], axis=0), where=np.isnan(pixels))  # the dead elements
        theirs = KMeans(CLUSTERS, random_state=0).fit_predict(pixels)
        print(f"Cost of k-means, times KMeans': {cost(pixels, run.labels.ravel()) / cost(pixels, theirs):.4f}")


if __name__ == "__main__":
    main()
