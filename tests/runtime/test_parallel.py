import functools
import os
import signal

import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster, get_worker

import bowlab
from bowlab.runtime.cache import clear_cache
from tests.interrupts import interrupt_each_step


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
def test_an_interrupt_stops_every_long_step_and_leaves_no_workers(empty_cache):
    outcomes = interrupt_each_step()
    assert [workers for _, workers in outcomes.values()] == [0] * 7, outcomes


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
