"""A disk cache keyed by content: the inputs, and the code that works on them.

Each result is one .npz file, written in place. Its checksums tell a reader if it is unfinished or
damaged, so kernels share a cache with no locks, and a kill leaves no stray file. A file's time is
that of its last use.
"""

import io
import os
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import joblib
import numpy as np

from bowlab.runtime.files import results_folder

Arrays = dict[str, np.ndarray]

_SLACK = 0.1  # The share of the limit that a trim frees, and that is written before the next.
_room: dict[tuple[Path, float], float] = {}  # The bytes to that next trim, by folder and limit.


def fingerprint(*values: object) -> str:
    """A digest of the values' content: arrays, numbers, text, estimators and lists of them."""
    return str(joblib.hash(values, hash_name="sha1"))


def cached(key: str, compute: Callable[[], Arrays]) -> Arrays:
    """Read the arrays stored under `key`, or compute and store them."""
    if not (arrays := read_cached(key)):
        arrays = compute()
        write_cached(key, arrays)
    return arrays


def read_cached(key: str) -> Arrays:
    """The arrays stored under `key`; none if the entry is absent or damaged."""
    path, arrays = _path_of(key), {}
    # A damaged archive can raise almost anything, and a read-only cache refuses the new time.
    with suppress(Exception), np.load(io.BytesIO(path.read_bytes())) as archive:
        arrays = dict(archive)
        os.utime(path)
    return arrays


def write_cached(key: str, arrays: Arrays) -> None:
    """Store arrays under `key`. A failure costs only time, so it is a warning."""
    path, content = _path_of(key), io.BytesIO()
    np.savez(content, allow_pickle=False, **arrays)
    try:
        if _make_room(content.tell()):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.getvalue())
    except OSError as error:
        _delete(path)
        warnings.warn(
            f"Results are not being cached in {results_folder()} ({error.strerror}). "
            "Set BOWLAB_CACHE to a writable folder with room.",
            stacklevel=1,
        )


def cache_size() -> int:
    """Measure the cache.

    It is held to 5 GB, or to BOWLAB_CACHE_GB, by dropping the results least recently used.

    Returns
    -------
    int
        The bytes that cached results take up.

    Examples
    --------
    >>> cache_size() <= 5e9
    True
    """
    return sum(about.st_size for about in _entries().values())


def clear_cache() -> None:
    """Delete every cached result. Data sets, toy images, saved models and features in use stay.

    Examples
    --------
    >>> clear_cache()
    >>> cache_size()
    0
    """
    _trim(-1)


def _path_of(key: str) -> Path:
    return results_folder() / f"{key.replace('/', '-')}.npz"


def _make_room(size: int) -> bool:
    """Drop the oldest results so that `size` more bytes fit, and say whether they do."""
    setting = os.environ.get("BOWLAB_CACHE_GB") or "5"
    if not setting.replace(".", "", 1).isdecimal():
        raise ValueError(
            f"BOWLAB_CACHE_GB must be a number of gigabytes, such as 20; not {setting!r}."
        )
    _, limit = cache = results_folder(), float(setting) * 1e9
    if size > limit:
        return False
    # Listing a full cache takes a moment, so it is not done for every write.
    if _room.get(cache, 0) < size:
        _room[cache] = max(size, _SLACK * limit)
        _trim(limit - _room[cache])
    _room[cache] -= size
    return True


def _trim(allowance: float) -> None:
    """Keep the latest results that fit in so many bytes."""
    for path, about in sorted(_entries().items(), key=lambda entry: -entry[1].st_mtime):
        allowance -= about.st_size
        if allowance < 0:
            _delete(path)


def _entries() -> dict[Path, os.stat_result]:
    """The cache's results, with the files that older releases left, and nothing else."""
    entries = {}
    for path in results_folder().rglob("*"):
        if path.suffix in (".arrays", ".npz", ".partial"):
            with suppress(OSError):  # Another kernel may just have dropped it.
                entries[path] = path.stat()
    return entries


def _delete(path: Path) -> None:
    with suppress(OSError):  # It is gone already, or Windows knows that it is being read.
        path.unlink()
