"""Room on the cache's disk for what is in use, and is no result: large arrays and toy images."""

import errno
import functools
import mmap
import os
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import IO

import numpy as np

from bowlab.runtime.files import results_folder

_MAPPED_FROM = 2**23  # Bytes. Each map holds a file open, and a process may have only hundreds.


def scratch_folder() -> Path:
    """A folder for files that can be made again: the cache, or a temporary one if it is locked."""
    folder = results_folder()
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return folder if os.access(folder, os.W_OK | os.X_OK) else Path(_temporary().name)


class _Memory(bytearray):
    """Unlike a BytesIO, it can become an array with no copy."""

    write = bytearray.extend


Store = IO[bytes] | _Memory


def row_store(on_disk: bool) -> AbstractContextManager[Store]:
    """A place to `write` rows as they come."""
    return _scratch_file() if on_disk else nullcontext(_Memory())


def read_back(store: Store, like: np.ndarray) -> np.ndarray:
    """All the rows in a store, as an array of the type and width of `like`."""
    content = store if isinstance(store, _Memory) else _content(store)
    rows = np.frombuffer(content, like.dtype)
    return rows.reshape(-1, like.shape[1]) if len(rows) else like


def _content(file: IO[bytes]) -> bytearray | mmap.mmap:
    size = file.tell()
    file.seek(0)
    if size < _MAPPED_FROM:
        return bytearray(file.read())
    # Not np.memmap, which joblib would send to its workers by a name that this file lacks.
    return mmap.mmap(file.fileno(), 0)


@contextmanager
def _scratch_file() -> Iterator[IO[bytes]]:
    """A nameless file. Its space is freed once nothing maps it."""
    try:
        with tempfile.TemporaryFile(dir=scratch_folder()) as file:
            yield file
    except OSError as error:
        if error.errno == errno.ENOSPC:
            error.add_note("Free some space, or set BOWLAB_CACHE to a folder on a larger disk.")
        raise


@functools.cache
def _temporary() -> tempfile.TemporaryDirectory:
    return tempfile.TemporaryDirectory(prefix="bowlab-", ignore_cleanup_errors=True)
