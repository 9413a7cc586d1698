"""Running a batch on a local Dask cluster."""

import pickle

import pytest
from distributed import Client, LocalCluster

import cubelens
from cubelens.api.batches import batch_runner
from cubelens.engine.batch.folder import BatchFolder
from cubelens.engine.batch.records import Holdup
from cubelens.engine.batch.running import run_batch
from cubelens.engine.core.progress import Progress
from cubelens.engine.io.source import Source
from tests.engine.batch.batches import contents


@pytest.fixture
def cluster(tmp_path):
    places = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": tmp_path}
    with LocalCluster(
        n_workers=0, threads_per_worker=1, processes=False, protocol="tcp://", silence_logs=50, **places
    ) as started:
        yield started


def test_a_scheduler_without_workers_says_so_and_the_batch_goes_on_when_one_comes(
    model, scans, tmp_path, cluster, caplog
):
    holdups, reports = [], iter(range(1000))

    def tell(news):
        if isinstance(news, Holdup):
            holdups.append(news.remark)
            cluster.scale(1)

    progress = Progress(lambda *_: next(reports, None) is None and not holdups and progress.cancel())
    batch = BatchFolder(tmp_path / "out", model, ["labels"], overwrite=False)
    (outcome,) = run_batch(batch, [Source(scans / "tray0")], batch_runner(cluster.scheduler_address), tell, progress)
    assert (outcome.status, len(holdups), holdups[-1]) == ("done", 2, "")
    assert f"{cluster.scheduler_address} has no workers" in caplog.text


def test_no_path_object_is_sent_to_a_worker(model, scans, tmp_path, cluster, monkeypatch):
    sent, submit = [], Client.submit

    def noting(client, *arguments, **options):
        sent.append(pickle.dumps(arguments))
        return submit(client, *arguments, **options)

    monkeypatch.setattr(Client, "submit", noting)
    cluster.scale(1)
    cubelens.batch(model, scans / "tray0", tmp_path / "out", scheduler=cluster.scheduler_address)
    assert [b"pathlib" in one for one in sent] == [False]
    cubelens.batch(model, scans / "tray0", tmp_path / "local")
    assert contents(tmp_path / "out") == contents(tmp_path / "local")
