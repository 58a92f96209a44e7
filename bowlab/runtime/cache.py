"""A disk cache keyed by content: the inputs, and the code that works on them."""

import errno
import functools
import hashlib
import os
import shutil
import tempfile
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import joblib
import numpy as np

from bowlab.runtime.files import DAMAGE, PACKAGE, atomic_write, cache_folder

Arrays = dict[str, np.ndarray]


def fingerprint(*values: object) -> str:
    """A digest of the values' content: arrays, numbers, text, estimators and lists of them."""
    return str(joblib.hash(values, hash_name="sha1"))


@functools.cache
def code_fingerprint(*parts: str) -> str:
    """A digest of some of bowlab's folders or files, so that new code never meets old results."""
    digest = hashlib.sha1()
    for part in parts:
        path = PACKAGE / part
        for source in sorted(path.glob("*.py")) if path.is_dir() else [path]:
            digest.update(source.read_bytes())
    return digest.hexdigest()


def cached(key: str, compute: Callable[[], Arrays]) -> Arrays:
    """Read the arrays stored under `key`, or compute and store them."""
    if arrays := read_cached(key):
        return arrays
    arrays = compute()
    write_cached(key, arrays)
    return arrays


def read_cached(key: str) -> Arrays:
    """The arrays stored under `key`; none if the entry is absent or damaged."""
    try:
        with (_results() / f"{key}.npz").open("rb") as file, np.lib.npyio.NpzFile(file) as stored:
            return dict(stored)
    except DAMAGE:
        return {}


def write_cached(key: str, arrays: Arrays) -> None:
    """Store arrays under `key`. A failure costs only time, so it is a warning."""
    try:
        with atomic_write(_results() / f"{key}.npz") as file:
            np.savez(file, allow_pickle=False, **arrays)
    except OSError as error:
        warnings.warn(
            f"Results are not being cached in {cache_folder()} ({error.strerror}). "
            "Set BOWLAB_CACHE to a writable folder with room.",
            stacklevel=1,
        )


def scratch_folder() -> Path:
    """A folder for files that can be made again: the cache, or a temporary one if it is locked."""
    with suppress(OSError):
        _results().mkdir(parents=True, exist_ok=True)
    return _results() if os.access(_results(), os.W_OK | os.X_OK) else Path(_temporary().name)


@functools.cache
def _temporary() -> tempfile.TemporaryDirectory:
    return tempfile.TemporaryDirectory(prefix="bowlab-")


@contextmanager
def scratch_file() -> Iterator[IO[bytes]]:
    """A nameless file. Its space is freed once nothing maps it."""
    try:
        with tempfile.TemporaryFile(dir=scratch_folder()) as file:
            yield file
    except OSError as error:
        if error.errno == errno.ENOSPC:
            error.add_note("Free some space, or set BOWLAB_CACHE to a folder on a larger disk.")
        raise


def cache_size() -> int:
    """The bytes that cached results take up."""
    return sum(path.stat().st_size for path in _results().rglob("*") if path.is_file())


def clear_cache() -> None:
    """Delete every cached result. Data sets and saved models stay."""
    if _results().is_dir():
        shutil.rmtree(_results())


def _results() -> Path:
    # A folder of its own, so that clearing is safe wherever BOWLAB_CACHE points.
    return cache_folder() / "bowlab-results"
