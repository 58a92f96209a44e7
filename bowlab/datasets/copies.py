"""Recognising a picture that was resized or saved again, from a thumbnail of 624 bytes.

A thumbnail is 4 × 4 cells in colour, and then 24 × 24 in grey. Resizing and compression barely
change such averages. Pictures that were cropped, turned or retouched are not recognised.

Only pictures of the same mean brightness are compared, and the first colour cell settles most of
those pairs. The memory needed grows with the number of pictures, not of pairs.
"""

import functools
from pathlib import Path

import cv2
import numpy as np

from bowlab.datasets.digests import present_digest
from bowlab.datasets.pixels import Source, read_picture
from bowlab.runtime.cache import cached
from bowlab.runtime.loaded import code_fingerprint
from bowlab.runtime.parallel import compiled

_SIDE = 24
_COLOURS = 4 * 4 * 3
_LENGTH = _COLOURS + _SIDE**2
_NO_THUMBNAIL = np.zeros(_LENGTH, np.uint8)  # Like any blank one, it matches nothing.
_SMALLEST = 32  # Pixels. Different icons and digits can be as alike as copies are.
_LARGE_FILE = 2**20  # Bytes. Such a file takes far longer to decode than to look up.
# How far copies may differ. The first three are in levels, out of 255.
_BRIGHTNESS_GAP = 1.5
_COLOUR_GAP = 8
_CELL_GAP = 4
_EDGE_SHARE = 0.5  # A cell on an edge may also differ by this share of the contrast round it.
_DETAIL_SHARE = 0.35  # Of the steps between neighbouring cells.


def thumbnail(pixels: np.ndarray) -> np.ndarray:
    """The thumbnail of (h, w, 3) uint8 pixels."""
    if min(pixels.shape[:2]) < _SMALLEST:
        return _NO_THUMBNAIL
    small = _cell_means(cv2.integral(pixels))
    colours = cv2.resize(small, (4, 4), interpolation=cv2.INTER_AREA)
    return np.append(colours, cv2.cvtColor(small, cv2.COLOR_RGB2GRAY))


@compiled
def _cell_means(sums: np.ndarray) -> np.ndarray:
    """What OpenCV's INTER_AREA gives, in a fifth of its time, from an integral image."""
    height, width = sums.shape[0] - 1, sums.shape[1] - 1
    corners = np.zeros((_SIDE + 1, _SIDE + 1, 3))
    for i, j, band in np.ndindex(corners.shape):
        y, x = i * height / _SIDE, j * width / _SIDE
        for row in range(int(y), min(int(y) + 1, height) + 1):
            for column in range(int(x), min(int(x) + 1, width) + 1):
                weight = (1 - abs(y - row)) * (1 - abs(x - column))
                corners[i, j, band] += weight * sums[row, column, band]
    cells = corners[1:, 1:] - corners[1:, :-1] - corners[:-1, 1:] + corners[:-1, :-1]
    return np.rint(cells * _SIDE**2 / (height * width)).astype(np.uint8)


def read_thumbnail(source: Source, digest: str | None) -> np.ndarray:
    """The thumbnail of an image. It is blank if the file no longer has this digest."""
    if isinstance(source, np.ndarray):
        return _decoded_thumbnail(source)
    is_there = digest and present_digest(source) == digest
    return _file_thumbnail(source, digest) if is_there else _NO_THUMBNAIL


@functools.lru_cache(maxsize=2**16)
def _file_thumbnail(path: Path, digest: str) -> np.ndarray:
    if path.stat().st_size < _LARGE_FILE:
        return _decoded_thumbnail(path)
    key = f"thumbnails/{code_fingerprint('datasets')}/{digest}"
    return cached(key, lambda: {"cells": _decoded_thumbnail(path)})["cells"]


def _decoded_thumbnail(source: Source) -> np.ndarray:
    try:
        return thumbnail(read_picture(source).pixels)
    except ValueError:  # A user's own features may describe files that bowlab cannot read.
        return _NO_THUMBNAIL


def number_copies(digests: list[str], thumbnails: list[np.ndarray]) -> np.ndarray:
    """A number for each image, shared by those with the same digest or the same picture."""
    _, numbers = np.unique(digests, return_inverse=True)
    cells = np.array(thumbnails, np.uint8).reshape(-1, _LENGTH)
    brightness = cells[:, _COLOURS:].mean(axis=1)
    detailed = np.flatnonzero(np.ptp(cells[:, _COLOURS:], axis=1))
    order = detailed[np.argsort(brightness[detailed])]
    ends = np.searchsorted(brightness[order], brightness[order] + _BRIGHTNESS_GAP)
    _join(cells[order], order, ends, numbers)
    return np.unique(numbers, return_inverse=True)[1]


@compiled
def _join(cells: np.ndarray, images: np.ndarray, ends: np.ndarray, numbers: np.ndarray) -> None:
    """Compare each row i with the later ones before `ends[i]`, and give copies one number."""
    for i in range(len(cells)):
        for j in range(i + 1, ends[i]):
            ours, theirs = numbers[images[i]], numbers[images[j]]
            if ours != theirs and _colours_agree(cells, i, j):
                a, b = cells[i, _COLOURS:], cells[j, _COLOURS:]
                if _details_agree(a, b) and _cells_agree(a, b):
                    numbers[numbers == theirs] = ours


@compiled
def _colours_agree(cells: np.ndarray, i: int, j: int) -> bool:
    for k in range(_COLOURS):
        if abs(np.int32(cells[i, k]) - np.int32(cells[j, k])) > _COLOUR_GAP:
            return False
    return True


@compiled
def _details_agree(a: np.ndarray, b: np.ndarray) -> bool:
    """Whether the steps from cell to cell match. This tells faint textures apart."""
    error = detail = np.float32(0)
    for gap in (1, _SIDE):
        later_a, later_b = a[gap:], b[gap:]
        for k in range(len(later_a)):
            ours = np.float32(later_a[k]) - np.float32(a[k])
            theirs = np.float32(later_b[k]) - np.float32(b[k])
            error += (ours - theirs) ** 2
            detail += ours**2 + theirs**2
    return float(error) < _DETAIL_SHARE**2 * float(detail) / 2


@compiled
def _cells_agree(a: np.ndarray, b: np.ndarray) -> bool:
    """Whether no cell has changed. This tells apart frames of one scene with a small visitor."""
    for k in range(len(a)):
        excess = abs(np.int32(a[k]) - np.int32(b[k])) - _CELL_GAP
        if excess > 0 and excess > _EDGE_SHARE * max(_contrast(a, k), _contrast(b, k)):
            return False
    return True


@compiled
def _contrast(grey: np.ndarray, cell: int) -> int:
    y, x = divmod(cell, _SIDE)
    around = grey.reshape(_SIDE, _SIDE)[max(y - 1, 0) : y + 2, max(x - 1, 0) : x + 2]
    return around.max() - around.min()
