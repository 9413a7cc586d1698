"""A batch of 100 scans of 250 x 1000 x 224 beside a batch of one, and beside applying and exporting by hand."""

import shutil
import tempfile
import time
from pathlib import Path

from measuring import describe_machine, private_peak
from scans import write_scan

import cubelens

COUNTS, LINES = (1, 10, 100), 250


def main():
    print(describe_machine())
    with tempfile.TemporaryDirectory() as scratch:
        scratch = Path(scratch)
        model = cubelens.cluster(write_scan(scratch / "training", LINES), 12).model
        cubelens.save_model(model, scratch / "model.h5")
        original = write_scan(scratch / "original", LINES, seed=1).parent
        folders = [str(scratch / "scans" / str(number)) for number in range(max(COUNTS))]
        for folder in folders:  # links, so that all of them stay in the system's cache, as the single one does
            shutil.copytree(original, folder, copy_function=lambda source, target: Path(target).hardlink_to(source))

        def seconds(work, rounds):
            times = []
            for _ in range(rounds):
                start = time.perf_counter()
                work()
                times.append(time.perf_counter() - start)
                shutil.rmtree(scratch / "out")
            return sum(times) / rounds

        by_hand = seconds(lambda: cubelens.export(model.apply(folders[0]), scratch / "out"), 30)
        print(f"Apply and export one: {by_hand:.3f} s\nscans  seconds a scan  times that     MB")
        for count in COUNTS:
            arguments = str(scratch / "model.h5"), folders[:count], str(scratch / "out")
            each = seconds(lambda arguments=arguments: cubelens.batch(*arguments), max(1, 30 // count)) / count
            peak = private_peak(f"import cubelens; cubelens.batch(*{arguments!r})")
            shutil.rmtree(scratch / "out")
            print(f"{count:5}{each:16.3f}{each / by_hand:12.2f}{peak / 1e6:7.0f}")


if __name__ == "__main__":
    main()
