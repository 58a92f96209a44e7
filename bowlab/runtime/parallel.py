"""Compiled loops, threads and jobs."""

import functools
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from typing import Any, TypeVar

import joblib
import numba
from threadpoolctl import ThreadpoolController

from bowlab.runtime.progress import progress

Item = TypeVar("Item")
Result = TypeVar("Result")

# Compiled loops release the GIL and run on Python's threads, which stay interruptible between
# tasks. The two relaxed rules let sums vectorise, and leave infinities meaningful.
compiled: Callable[[Callable[..., Any]], Callable[..., Any]] = numba.njit(
    cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"}
)


@functools.lru_cache(maxsize=1)
def _native_pools(n_modules: int) -> ThreadpoolController:
    """Finding the pools takes milliseconds, and only an import can add one."""
    return ThreadpoolController()


def limit_threads(library: str, count: int) -> AbstractContextManager:
    """Hold "blas" or "openmp" to a number of threads."""
    return _native_pools(len(sys.modules)).limit(limits=count, user_api=library)


@contextmanager
def threads() -> Iterator[ThreadPoolExecutor]:
    """A thread for each core, for short tasks that share arrays.

    BLAS keeps to one thread meanwhile, so a tile of products is read by the core that made it.
    """
    pool = ThreadPoolExecutor(joblib.cpu_count())
    with limit_threads("blas", 1):
        try:
            yield pool
        finally:
            pool.shutdown(cancel_futures=True)


def blocks(n: int, size: int) -> list[slice]:
    """Consecutive slices that cover `n` rows."""
    return [slice(start, min(start + size, n)) for start in range(0, n, size)]


def map_blocks(work: Callable[[slice], Result], n: int, size: int) -> list[Result]:
    """Call `work` on each of `blocks(n, size)`, on all the cores of this machine."""
    if n <= size:
        return [work(block) for block in blocks(n, size)]
    with threads() as pool:
        return list(pool.map(work, blocks(n, size)))


def map_jobs(
    job: Callable[[Item], Result], items: Sequence[Item], title: str, *, heavy: bool = False
) -> Iterator[Result]:
    """Run independent jobs in order, with a progress bar, wherever joblib is configured to.

    By default they share this process's cores. `heavy` jobs fill the cores by themselves, and so
    take turns.
    """
    backend, n_jobs = joblib.parallel.get_active_backend()
    n_jobs = n_jobs or (backend.default_n_jobs if heavy else -1)
    if n_jobs == 1 or len(items) <= 1:
        yield from map(job, progress(items, title))
        return
    run = joblib.Parallel(n_jobs=n_jobs, prefer="threads", return_as="generator")
    with limit_threads("blas", 1):
        results = run(joblib.delayed(_run_job)(job, item) for item in items)
        yield from progress(results, title, total=len(items))


def _run_job(job: Callable[[Item], Result], item: Item) -> Result:
    # A job's own jobs stay with it, beside their data.
    with joblib.parallel_config(backend="threading", n_jobs=1):
        return job(item)
