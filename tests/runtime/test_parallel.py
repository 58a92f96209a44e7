import errno
import functools
import io
import itertools
import os
import signal
import sys
import threading
import time

import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster, get_worker
from threadpoolctl import threadpool_info, threadpool_limits

import bowlab
from bowlab.runtime.cache import clear_cache
from bowlab.runtime.parallel import map_blocks, map_jobs, threads
from tests.helpers import python


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def workers():
    return {thread for thread in threading.enumerate() if thread.name.startswith("ThreadPool")}


def test_overlapping_work_gives_blas_its_threads_back():
    with threadpool_limits(2, "blas"):
        before = blas_threads()
        first, second = threads(), threads()
        first.__enter__()
        second.__enter__()
        assert blas_threads() == {1}
        first.__exit__(None, None, None)
        second.__exit__(None, None, None)
        assert blas_threads() == before != {1}


def test_a_full_disk_during_extraction_names_the_way_out(toys, monkeypatch):
    class Full(io.BytesIO):
        def write(self, content):
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("tempfile.TemporaryFile", lambda dir: Full())
    before = workers()
    with pytest.raises(OSError, match="BOWLAB_CACHE") as failure:
        bowlab.DenseSIFT().extract(toys)
    # `failure` holds every frame's variables, as a notebook does, and yet the workers are gone.
    assert workers() <= before, failure


def test_jobs_keep_their_order_and_wait_for_a_slow_reader():
    started = []
    results = map_jobs(lambda item: started.append(item) or item, range(5000), "Counting")
    assert next(results) == 0
    time.sleep(0.2)
    assert len(started) <= 4 * joblib.cpu_count()
    assert list(results) == list(range(1, 5000))


LOOP = """
from bowlab.runtime.parallel import compiled
@compiled
def double(x):
    return 2 * x
print(double(21), sum(double.stats.cache_hits.values()))
"""


def test_a_loop_is_compiled_only_once(tmp_path, monkeypatch):
    (tmp_path / "loop.py").write_text(LOOP)
    monkeypatch.chdir(tmp_path)
    runs = [python("import loop", NUMBA_CACHE_DIR=str(tmp_path / "numba")) for _ in range(2)]
    assert runs == ["42 0", "42 1"]


@pytest.mark.skipif(sys.platform != "linux", reason="moves the user's cache as Linux does")
def test_loops_run_where_numba_can_write_nothing(tmp_path, monkeypatch):
    (tmp_path / "loop.py").write_text(LOOP)
    (blocked := tmp_path / "__pycache__").touch()  # A file, so even root cannot write under it.
    monkeypatch.chdir(tmp_path)
    places = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    assert python("import loop", **places) == "42 0"


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
@pytest.mark.parametrize(
    "run",
    [lambda task: map_blocks(task, 500, 1), lambda task: list(map_jobs(task, range(500), "Jobs"))],
    ids=["blocks", "jobs"],
)
def test_an_interrupt_drops_the_waiting_tasks_and_leaves_no_workers(run):
    started = itertools.count()

    def task(_):
        if next(started) == 20:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        time.sleep(0.01)

    before = workers()
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        run(task)
    signal.signal(signal.SIGINT, handler)
    assert workers() <= before
    assert next(started) < 500


class FatalOnce(bowlab.KMeansWords):
    """Kills the first worker that fits it."""

    def __init__(self, marker=None):
        super().__init__(30)
        self.marker = marker

    def build(self, features):
        try:
            os.close(os.open(self.marker, os.O_CREAT | os.O_EXCL))
        except FileExistsError:
            return super().build(features)
        get_worker()
        os.kill(os.getpid(), signal.SIGTERM)
        signal.pause()


def test_a_dask_cluster_gives_equal_results_even_if_it_loses_a_worker(toys, tmp_path, empty_cache):
    def everything(marker):
        clear_cache()
        features = bowlab.DenseSIFT().extract(toys)
        model = bowlab.BagOfWordsClassifier(words=bowlab.KMeansWords(30)).fit(features)
        table = bowlab.compare({"words": FatalOnce(str(marker))}, features, splits=2)
        return (
            features.descriptors,
            model.decision_function(features),
            table.drop(columns="seconds"),
        )

    (tmp_path / "spared").touch()
    expected = everything(tmp_path / "spared")
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    cluster = functools.partial(LocalCluster, n_workers=2, local_directory=tmp_path, **options)
    with cluster() as local, Client(local) as client, joblib.parallel_config(backend="dask"):
        before = set(client.run(os.getpid).values())
        found = everything(tmp_path / "killed")
        assert before - set(client.run(os.getpid).values())
    np.testing.assert_array_equal(found[0], expected[0])
    np.testing.assert_array_equal(found[1], expected[1])
    pd.testing.assert_frame_equal(found[2], expected[2])
