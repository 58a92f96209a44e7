"""SIFT descriptors on a regular grid.

Neighbouring patches share cells, so each cell's eight sums are computed once for the image, and
the Gaussian window is replaced by its mean over each cell. The grid and this "flat window" are
those of VLFeat's `dsift`.
"""

import functools
import math
from collections.abc import Sequence

import cv2
import numpy as np

from bowlab.features.extractor import Extractor
from bowlab.features.packed import pack
from bowlab.features.resizing import describe_resized
from bowlab.features.sift import normalise_sift
from bowlab.features.votes import grid_sums
from bowlab.runtime.checks import check_count
from bowlab.runtime.parallel import compiled

_LARGEST_TEXTURE = 24  # Pixels. Larger patches show shapes.


class DenseSIFT(Extractor):
    """Upright SIFT of every patch on a grid, as in the VWA paper.

    Descriptors are packed to a byte a value and mapped from disk. A flat patch gives zeros.

    Parameters
    ----------
    size : int, or several
        The side of a patch in pixels, a multiple of 4. Sizes above 16 blur the image to match.
    step : int
        Pixels between patches.
    root : bool
        Give RootSIFT, the square root of each descriptor scaled to sum to 1.
    resize : int, optional
        First scale each image, keeping its shape, to about `resize` × `resize` pixels in area.
        Words, time and memory then do not depend on resolution. `size` and `step` are in the
        scaled pixels, and positions are still given in the image's own.

    References
    ----------
    Vedaldi and Fulkerson (2010), VLFeat: an open and portable library of computer vision
    algorithms.

    Examples
    --------
    >>> import bowlab
    >>> DenseSIFT((16, 32), step=16, root=True).extract(bowlab.make_toy_objects(1))
    <Features: 2,672 descriptors of length 128, from 8 images>
    """

    packed = True
    quick = True

    def __init__(
        self,
        size: int | Sequence[int] = 16,
        step: int = 8,
        *,
        root: bool = False,
        resize: int | None = None,
    ) -> None:
        self.size = size
        self.step = step
        self.root = root
        self.resize = resize

    @property
    def kind(self) -> str:
        return "texture" if np.max(self.size) <= _LARGEST_TEXTURE else "shape"

    def describe(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY).astype(np.float32)
        return describe_resized(self._describe_grid, grey, self.resize)

    def _describe_grid(self, grey: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        sizes = [check_count("size", size, 4) for size in np.atleast_1d(self.size)]
        if not sizes or any(size % 4 for size in sizes):
            raise ValueError(f"size must be a multiple of 4, the cells across; not {self.size}.")
        step = check_count("step", self.step)
        frames, codes = [np.empty((0, 4), np.float32)], [np.empty((0, 128), np.uint8)]
        for cell in [size // 4 for size in sizes]:
            if min(grey.shape) > 3 * cell:
                cells = grid_sums(_blurred(grey, cell), cell, math.gcd(cell, step))
                grid, sums = _patch_sums(cells, *grey.shape, cell, step, _window(cell))
                frames.append(grid)
                codes.append(pack(normalise_sift(sums, self.root), np.uint8))
        return np.concatenate(frames), np.concatenate(codes)


def _blurred(grey: np.ndarray, cell: int) -> np.ndarray:
    """As blurred as if the image had been shrunk to make cells of 4 pixels."""
    if cell <= 4:
        return grey
    return cv2.GaussianBlur(grey, (0, 0), 0.5 * math.sqrt((cell / 4) ** 2 - 1))


@functools.cache
def _window(cell: int) -> np.ndarray:
    """The mean of the Gaussian window over each of the four cells of a row."""
    offsets = np.arange(1 - cell, cell) + cell * np.array([[-1.5], [-0.5], [0.5], [1.5]])
    return np.exp(-0.5 * (offsets / (2 * cell)) ** 2).mean(axis=1).astype(np.float32)


@compiled
def _patch_sums(
    cells: np.ndarray, height: int, width: int, cell: int, step: int, window: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The frame of each patch, row by row, and the 128 sums of its 4 × 4 cells."""
    tops, lefts = np.arange(0, height - 3 * cell, step), np.arange(0, width - 3 * cell, step)
    frames = np.zeros((len(tops) * len(lefts), 4), np.float32)
    sums = np.empty((len(frames), 128), np.float32)
    spacing = math.gcd(cell, step)
    stride = cell // spacing
    for patch in range(len(frames)):
        top, left = tops[patch // len(lefts)], lefts[patch % len(lefts)]
        frames[patch, 0], frames[patch, 1] = left + 1.5 * cell, top + 1.5 * cell
        frames[patch, 2] = 2 * cell
        first_row, first_column = top // spacing, left // spacing
        for i in range(4):
            for j in range(4):
                column = np.uint32(first_column + j * stride)
                start = 8 * (first_row + i * stride)
                for direction in range(8):
                    vote = cells[column, np.uint32(start + direction)]
                    sums[patch, 32 * i + 8 * j + direction] = window[i] * window[j] * vote
    return frames, sums
