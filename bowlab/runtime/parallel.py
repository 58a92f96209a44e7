"""Compiled loops, threads and jobs."""

import functools
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, TypeVar

import joblib
import numba
from threadpoolctl import ThreadpoolController

from bowlab.runtime.progress import progress

Item = TypeVar("Item")
Result = TypeVar("Result")

_SMALL_MATRIX = 1200
_JOBS_AHEAD = 3  # For each core. More would let results pile up before a slow reader.
_limiting = threading.Lock()


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a loop so that it releases the GIL, and can run on Python's threads.

    Numba keeps the machine code until the loop's own file changes. So after editing a loop that
    another file's loops call, touch that file too.
    """
    # The two relaxed rules let sums vectorise, and leave infinities meaningful.
    options: dict = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract"}}
    try:
        return numba.njit(function, cache=True, **options)
    except RuntimeError:  # Numba found no folder that it can write to.
        return numba.njit(function, **options)


@functools.lru_cache(maxsize=1)
def _blas_pools(n_modules: int) -> ThreadpoolController:
    """Finding the pools takes milliseconds, and only an import can add one."""
    return ThreadpoolController().select(user_api="blas")


def _serial_blas() -> AbstractContextManager:
    """One BLAS thread. A pool that has one already is left to whoever will restore it."""
    pools = _blas_pools(len(sys.modules))
    with _limiting:
        wide = [pool["filepath"] for pool in pools.info() if pool["num_threads"] > 1]
        return pools.select(filepath=wide).limit(limits=1)


def blas_for(n: int) -> AbstractContextManager:
    """One BLAS thread for factorising a small (n, n) matrix, and all of them for a large one.

    Its threads meet at every column. If another program holds a core, each meeting waits for the
    scheduler, and a job of milliseconds takes seconds.
    """
    return _serial_blas() if n <= _SMALL_MATRIX else nullcontext()


@contextmanager
def threads() -> Iterator[ThreadPoolExecutor]:
    """A thread for each core, for short tasks that share arrays.

    BLAS keeps to one thread meanwhile, so a tile of products is read by the core that made it.
    """
    pool = ThreadPoolExecutor(joblib.cpu_count())
    with _serial_blas():
        try:
            yield pool
        finally:
            pool.shutdown(cancel_futures=True)


def blocks(n: int, size: int) -> list[slice]:
    """Consecutive slices that cover `n` rows."""
    return [slice(start, min(start + size, n)) for start in range(0, n, size)]


def map_blocks(work: Callable[[slice], Result], n: int, size: int, title: str = "") -> list[Result]:
    """Call `work` on each of `blocks(n, size)`, on all cores. With a `title`, show a bar."""
    tasks = blocks(n, size)
    if len(tasks) <= 1:
        return [work(task) for task in tasks]
    with threads() as pool:
        return list(progress(pool.map(work, tasks), title, len(tasks)))


def map_jobs(
    job: Callable[[Item], Result], items: Sequence[Item], title: str, *, heavy: bool = False
) -> Generator[Result, None, None]:
    """Run independent jobs in order, with a progress bar, wherever joblib is configured to.

    By default they share this process's cores. `heavy` jobs fill the cores by themselves, and so
    take turns.
    """
    backend, n_jobs = joblib.parallel.get_active_backend()
    if heavy and n_jobs is None:
        n_jobs = backend.default_n_jobs  # 1, unless the backend is a cluster.
    if n_jobs == 1 or len(items) <= 1:
        yield from map(job, progress(items, title))
    elif n_jobs is None:
        yield from progress(_on_threads(job, items), title, total=len(items))
    else:
        run = joblib.Parallel(n_jobs=n_jobs, prefer="threads", return_as="generator")
        with _serial_blas():
            results = run(joblib.delayed(_run_job)(job, item) for item in items)
            yield from progress(results, title, total=len(items))


def _on_threads(job: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    started: deque[Future[Result]] = deque()
    most = _JOBS_AHEAD * joblib.cpu_count()
    with threads() as pool:
        for item in items:
            started.append(pool.submit(_run_job, job, item))
            if len(started) > most:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()


def _run_job(job: Callable[[Item], Result], item: Item) -> Result:
    # A job's own jobs stay with it, beside their data.
    with joblib.parallel_config(backend="threading", n_jobs=1):
        return job(item)
