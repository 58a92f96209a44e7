"""Recognising an image by its content, whatever its name or place."""

import functools
import hashlib
from pathlib import Path

import numpy as np

from bowlab.datasets.pixels import Source
from bowlab.runtime.files import open_file


def content_digest(source: Source) -> str:
    """The digest of an array, or of a file, which is read now."""
    if isinstance(source, np.ndarray):
        layout = f"{source.shape}{source.dtype}".encode()
        return hashlib.sha1(layout + source.tobytes()).hexdigest()
    with open_file(source) as file:
        return hashlib.sha1(file.read()).hexdigest()


def present_digest(source: Source) -> str | None:
    """The digest of an image, or None if its file is missing. An untouched file is read once."""
    if isinstance(source, np.ndarray):
        return content_digest(source)
    if not source.is_file():
        return None
    status = source.stat()
    return _file_digest(source, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@functools.lru_cache(maxsize=2**16)
def _file_digest(path: Path, *stamp: int) -> str:
    return content_digest(path)
