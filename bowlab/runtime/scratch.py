"""Room on the cache's disk for what is in use, and is no result: large arrays and toy images."""

import errno
import functools
import io
import mmap
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import IO, Any

import numpy as np

from bowlab.runtime.files import results_folder

_MAPPED_FROM = 2**23  # Bytes. Each map holds a file open, and a process may have only hundreds.


def scratch_folder() -> Path:
    """A folder for files that can be made again: the cache, or a temporary one if it is locked."""
    folder = results_folder()
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return folder if os.access(folder, os.W_OK | os.X_OK) else Path(_temporary().name)


@contextmanager
def row_store(on_disk: bool) -> Iterator[IO[bytes]]:
    """A place to `write` rows as they come. Its space is freed once no array uses it."""
    try:
        with tempfile.TemporaryFile(dir=scratch_folder()) if on_disk else nullcontext() as file:
            yield file or io.BytesIO()
    except OSError as error:
        if error.errno == errno.ENOSPC:
            error.add_note("Free some space, or set BOWLAB_CACHE to a folder on a larger disk.")
        raise


def read_back(store: IO[bytes], like: np.ndarray) -> np.ndarray:
    """All the rows in a store, as an array of the type and width of `like`."""
    content: Any
    if isinstance(store, io.BytesIO):
        content = store.getbuffer()
    else:
        size = store.tell()
        store.seek(0)
        # Not np.memmap, which joblib would send to its workers by a name that this file lacks.
        content = mmap.mmap(store.fileno(), 0) if size >= _MAPPED_FROM else bytearray(store.read())
    return np.frombuffer(content, like.dtype).reshape(-1, like.shape[1]) if len(content) else like


@functools.cache
def _temporary() -> tempfile.TemporaryDirectory:
    return tempfile.TemporaryDirectory(prefix="bowlab-", ignore_cleanup_errors=True)
