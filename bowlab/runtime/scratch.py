"""Room on the cache's disk for what is in use, and is no result: large arrays and toy images."""

import errno
import functools
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from bowlab.runtime.files import results_folder


def scratch_folder() -> Path:
    """A folder for files that can be made again: the cache, or a temporary one if it is locked."""
    folder = results_folder()
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return folder if os.access(folder, os.W_OK | os.X_OK) else Path(_temporary().name)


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


@functools.cache
def _temporary() -> tempfile.TemporaryDirectory:
    return tempfile.TemporaryDirectory(prefix="bowlab-", ignore_cleanup_errors=True)
