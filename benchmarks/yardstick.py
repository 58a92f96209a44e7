"""F, the unit of time in these benchmarks, and the helpers that they share."""

import os
import tempfile
import time
from contextlib import contextmanager

import numpy as np


def seconds(work, repeats=1):
    """The shortest time that `work()` takes."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def measure_f():
    """The time for the float32 dot products of all pairs among 55,000 × 128 descriptors."""
    X = np.random.default_rng(0).random((55_000, 128), np.float32)

    def products():
        for i in range(0, len(X), 2048):
            for j in range(i, len(X), 2048):
                X[i : i + 2048] @ X[j : j + 2048].T

    return seconds(products, repeats=3)


@contextmanager
def empty_cache():
    """Point bowlab, and any process started meanwhile, at a new cache."""
    with tempfile.TemporaryDirectory() as folder:
        before = os.environ.copy()
        os.environ["BOWLAB_CACHE"] = folder
        try:
            yield
        finally:
            os.environ.clear()
            os.environ.update(before)
