"""File to labels beside the usual scripts: a 1000 x 1000 x 224 BIL scan with references, 12 clusters.

python benchmarks/file_to_labels.py
"""

import tempfile
from functools import partial
from pathlib import Path

import faiss
from measuring import best_in_a_row, describe_machine, private_peak
from scans import BANDS, load_with_numpy, write_scan
from sklearn.cluster import KMeans

import cubelens

CLUSTERS = 12


def with_cubelens(header):
    return cubelens.cluster(header, clusters=CLUSTERS).labels


def with_faiss(header):
    pixels = load_with_numpy(header)
    kmeans = faiss.Kmeans(BANDS, CLUSTERS)
    kmeans.train(pixels)
    return kmeans.assign(pixels)[1]


def with_scikit_learn(header):
    return KMeans(CLUSTERS, random_state=0).fit_predict(load_with_numpy(header))


def main():
    pipelines = {"Cubelens": with_cubelens, "NumPy + faiss": with_faiss, "NumPy + KMeans": with_scikit_learn}
    with tempfile.TemporaryDirectory() as folder:
        header = write_scan(Path(folder))
        seconds = {name: best_in_a_row(partial(run, header), rounds=5) for name, run in pipelines.items()}
        peak = private_peak(f"import cubelens; cubelens.cluster({str(header)!r}, clusters={CLUSTERS})")
    print(describe_machine())
    for name, own in seconds.items():
        print(f"{name:16}{own:7.3f} s  {own / seconds['Cubelens']:5.1f} x")
    print(f"Cubelens' peak memory, not file-backed: {peak / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
