"""F, the unit of time in these benchmarks, and the ways of measuring that they share."""

import multiprocessing
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, wait
from contextlib import contextmanager
from unittest import mock

import numpy as np
import psutil


def timed(work, *arguments):
    """The result of some work, and its seconds."""
    start = time.perf_counter()
    return work(*arguments), time.perf_counter() - start


def seconds(work, repeats=1):
    """The shortest time that `work()` takes."""
    return min(timed(work)[1] for _ in range(repeats))


def on_two_cores(work, *arguments):
    """The best seconds from cold on two cores, and the speed-up on one. The two take five turns."""
    cores = sorted(os.sched_getaffinity(0))
    times = {1: [], 2: []}
    for count in [1, 2] * 5:
        os.sched_setaffinity(0, cores[:count])
        with empty_cache():
            times[count].append(timed(work, *arguments)[1])
    return {"Seconds": min(times[2]), "Speed-up": f"{min(times[1]) / min(times[2]):.2f}"}


def measure_f():
    """The time for the float32 dot products of all pairs among 55,000 × 128 descriptors."""
    X = np.random.default_rng(0).random((55_000, 128), np.float32)

    def products():
        for i in range(0, len(X), 2048):
            for j in range(i, len(X), 2048):
                X[i : i + 2048] @ X[j : j + 2048].T

    return seconds(products, repeats=3)


def isolated(job, *arguments):
    """A job's result in a new process, and that process's peak GB, mapped files aside."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        process, peak = psutil.Process(pool.submit(os.getpid).result()), 0
        future = pool.submit(job, *arguments)
        while wait([future], 0.02).not_done:
            memory = process.memory_info()
            peak = max(peak, memory.rss - memory.shared)
        return future.result(), peak / 1e9


@contextmanager
def empty_cache(variable="BOWLAB_CACHE"):
    """Point bowlab, and any process started meanwhile, at a new cache."""
    with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ, {variable: folder}):
        yield
