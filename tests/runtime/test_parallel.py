import functools
import os
import signal
import subprocess
import sys

import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster, get_worker

import bowlab
from bowlab.runtime.cache import clear_cache

# Each step would run for minutes. Once it is well under way, it is interrupted.
INTERRUPTED = """
import multiprocessing, os, signal, threading, numpy as np, bowlab as b
from bowlab.vocabulary.correlation import attraction_graph
signal.signal(signal.SIGINT, signal.default_int_handler)
rng = np.random.default_rng(0)
X = rng.random((400_000, 128), np.float32)
images = b.ImageSet(list(rng.integers(255, size=(40, 600, 600), dtype=np.uint8)) * 200)
features = b.Features(images[:1], X, 0, X[:, :2])
steps = {
    "extract": lambda: b.HessianLaplace(max_keypoints=None).extract(images),
    "rnn": lambda: b.rnn_linkage(X),
    "quantise": lambda: b.Vocabulary(X).quantise(X),
    "kmeans": lambda: b.KMeansWords(1000, max_iter=1000, max_descriptors=None).fit(features),
    "refine": lambda: attraction_graph(X, X[:, 0] > 0, X[:, :1] > 0, [0.1]),
    "aggregate": lambda: b.aggregate(rng.integers(12, size=(200_000, 9)), "agglomerative"),
    "svm": lambda: b.KernelSVM("rbf").fit(X[:3000], np.arange(3000) % 10),
}
for name, step in steps.items():
    threading.Timer(1.5, os.kill, [os.getpid(), signal.SIGINT]).start()
    try:
        step()
    except KeyboardInterrupt:
        for thread in set(threading.enumerate()) - {threading.main_thread()}:
            thread.join(10) if "Monitor" not in type(thread).__name__ else None
        left = [t for t in threading.enumerate() if "Monitor" not in type(t).__name__]
        print(name, len(left) - 1 + len(multiprocessing.active_children()))
"""


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
def test_an_interrupt_stops_every_long_step_and_leaves_no_workers(empty_cache):
    done = subprocess.run([sys.executable, "-c", INTERRUPTED], capture_output=True, timeout=150)
    assert done.stdout.split()[1::2] == [b"0"] * 7, done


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
    with cluster() as workers, Client(workers) as client, joblib.parallel_config(backend="dask"):
        before = set(client.run(os.getpid).values())
        found = everything(tmp_path / "killed")
        assert before - set(client.run(os.getpid).values())
    np.testing.assert_array_equal(found[0], expected[0])
    np.testing.assert_array_equal(found[1], expected[1])
    pd.testing.assert_frame_equal(found[2], expected[2])
