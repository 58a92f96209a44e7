"""A disk cache keyed by content: the inputs, and the code that works on them.

Each result is one file, written in place: a checksum, a line of JSON that lists the arrays, and
their bytes. The checksum tells a reader if it is unfinished or damaged, so kernels share a cache
with no locks, and a kill leaves no stray file. A file's time is that of its last use. NumPy's .npz
would do as well, but holds the GIL several times as long.
"""

import io
import json
import math
import os
import threading
import warnings
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import joblib
import numpy as np

from bowlab.runtime.files import results_folder

Arrays = dict[str, np.ndarray]

_DEFAULT_GB = 5
_SLACK = 0.1  # The share of the limit that a trim frees, and that is written before the next.
_room: dict[tuple[Path, float], float] = {}  # The bytes to that next trim, by folder and limit.
_trimming = threading.Lock()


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
    path = _path_of(key)
    try:
        arrays = _decode(path.read_bytes())
    except (OSError, ValueError):
        return {}
    with suppress(OSError):  # A read-only cache is still of use.
        os.utime(path)
    return arrays


def write_cached(key: str, arrays: Arrays) -> None:
    """Store arrays under `key`. A failure costs only time, so it is a warning."""
    path, content = _path_of(key), _encode(arrays)
    try:
        if _make_room(len(content)):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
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
    for path in _entries():
        _delete(path)


def _path_of(key: str) -> Path:
    return results_folder() / f"{key.replace('/', '-')}.arrays"


def _encode(arrays: Arrays) -> bytes:
    arrays = {name: np.asarray(array) for name, array in arrays.items()}
    if any(array.dtype.kind in "OVT" for array in arrays.values()):
        raise TypeError("Only arrays of numbers or of fixed-width text can be cached.")
    layout = [(name, array.dtype.str, array.shape) for name, array in arrays.items()]
    header = f"{json.dumps(layout)}\n".encode()
    body = b"".join([header, *(array.tobytes() for array in arrays.values())])
    return zlib.crc32(body).to_bytes(4) + body


def _decode(content: bytes) -> Arrays:
    stream = io.BytesIO(content)
    if stream.read(4) != zlib.crc32(memoryview(content)[4:]).to_bytes(4):
        raise ValueError("The entry is unfinished or damaged.")
    arrays = {}
    for name, dtype, shape in json.loads(stream.readline()):
        values = stream.read(math.prod(shape) * np.dtype(dtype).itemsize)
        arrays[name] = np.frombuffer(values, dtype).reshape(shape).copy()
    return arrays


def _limit() -> float:
    setting = os.environ.get("BOWLAB_CACHE_GB") or _DEFAULT_GB
    with suppress(ValueError):
        if float(setting) >= 0:
            return float(setting) * 1e9
    raise ValueError(f"BOWLAB_CACHE_GB must be a number of gigabytes, such as 20; not {setting!r}.")


def _make_room(size: int) -> bool:
    """Drop the oldest results so that `size` more bytes fit, and say whether they do."""
    limit = _limit()
    if size > limit:
        return False
    cache = results_folder(), limit
    with _trimming:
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
    """The cache's results, with the .npz and .partial files of 0.1.0, and nothing else."""
    entries = {}
    for path in results_folder().rglob("*"):
        if path.suffix in (".arrays", ".npz", ".partial"):
            with suppress(OSError):  # Another kernel may just have dropped it.
                entries[path] = path.stat()
    return entries


def _delete(path: Path) -> None:
    with suppress(OSError):  # It is gone already, or Windows knows that it is being read.
        path.unlink()
