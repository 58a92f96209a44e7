"""Jobs past a limit are refused within a memory cap that the job itself would burst."""

import sys

import pytest

from tests.helpers import python

CAPPED = """
import resource, numpy as np, bowlab as b
from scipy import sparse
from bowlab.algorithms.refinement.correlation import attraction_graph
resource.setrlimit(resource.RLIMIT_DATA, (1_500_000_000,) * 2)
X = np.random.default_rng(0).random((60_000, 8), np.float32)
for job in (
    lambda: b.rnn_linkage(np.broadcast_to(np.float32(1), (3_000_000, 128))),
    lambda: attraction_graph(X, X[:, 0] > 0, X[:, :1] > 0, [5.0]),
    lambda: b.intersection_kernel(sparse.eye_array(30_000)),
    lambda: b.BagOfWordsClassifier().fit(["unread.jpg"] * 30_000, np.arange(30_000) % 2),
):
    try:
        job()
    except ValueError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's memory cap")
def test_each_refusal_gives_the_way_out():
    few = {"OPENBLAS_NUM_THREADS": "2", "LOKY_MAX_CPU_COUNT": "2"}  # Each thread takes memory.
    messages = python(CAPPED, **few).splitlines()
    ways_out = ["fewer keypoints", "lower thresholds", "linear classifier", "linear classifier"]
    assert [way in text for way, text in zip(ways_out, messages, strict=True)] == [True] * 4
