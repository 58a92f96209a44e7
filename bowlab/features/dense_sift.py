"""SIFT descriptors on a regular grid.

Neighbouring patches share cells, so each cell's eight sums are computed once for the image, and
the Gaussian window is replaced by its mean over each cell. The grid and this "flat window" are
those of VLFeat's `dsift`.
"""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from bowlab.features.extractor import Extractor
from bowlab.features.packed import pack
from bowlab.features.sift import normalise_sift
from bowlab.runtime.checks import check_count
from bowlab.runtime.parallel import compiled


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
        Give RootSIFT.
    """

    packed = True

    def __init__(
        self, size: int | Sequence[int] = 16, step: int = 8, *, root: bool = False
    ) -> None:
        self.size = size
        self.step = step
        self.root = root

    def describe(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        sizes = [check_count("size", size, 4) for size in np.atleast_1d(self.size)]
        if not sizes or any(size % 4 for size in sizes):
            raise ValueError(f"size must be a multiple of 4, the cells across; not {self.size}.")
        grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY).astype(np.float32)
        step = check_count("step", self.step)
        frames, sums = zip(*(_describe_size(grey, size // 4, step) for size in sizes), strict=True)
        descriptors = normalise_sift(np.concatenate(sums), self.root)
        return np.concatenate(frames), pack(descriptors, np.uint8)


def _describe_size(grey: np.ndarray, cell: int, step: int) -> tuple[np.ndarray, np.ndarray]:
    ys, xs = (np.arange(0, side - 3 * cell, step) for side in grey.shape)
    frames = np.zeros((len(ys), len(xs), 4), np.float32)
    frames[..., 0], frames[..., 1] = xs + 1.5 * cell, ys[:, None] + 1.5 * cell
    frames[..., 2] = 2 * cell
    if not frames.size:
        return frames.reshape(0, 4), np.empty((0, 128), np.float32)
    if cell > 4:  # As blurred as if the image had been shrunk to make cells of 4 pixels.
        grey = cv2.GaussianBlur(grey, (0, 0), 0.5 * math.sqrt((cell / 4) ** 2 - 1))
    dx, dy = (
        cv2.Sobel(grey, -1, *order, ksize=1, borderType=cv2.BORDER_REPLICATE)
        for order in ((1, 0), (0, 1))
    )
    dx[:, [0, -1]] *= 2  # One-sided differences span half the distance.
    dy[[0, -1]] *= 2
    spacing = math.gcd(cell, step)
    cells = _cell_sums(*cv2.cartToPolar(dx, dy), cell, spacing)
    offsets = np.arange(1 - cell, cell) + cell * np.array([[-1.5], [-0.5], [0.5], [1.5]])
    window = np.exp(-0.5 * (offsets / (2 * cell)) ** 2).mean(axis=1).astype(np.float32)
    sums = _gather(cells, ys // spacing, xs // spacing, cell // spacing, window)
    return frames.reshape(-1, 4), sums


@compiled
def _cell_sums(strength: np.ndarray, direction: np.ndarray, cell: int, spacing: int) -> np.ndarray:
    """(rows, columns, 8) sums under a triangular window, at every `spacing`-th pixel."""
    height, width = strength.shape
    n_rows, n_columns = (height - 1) // spacing + 1, (width - 1) // spacing + 1
    cells = np.zeros((n_rows, n_columns, 8), np.float32)
    votes = np.zeros((2 * cell, 8 * width), np.float32)  # The latest rows, as a ring.
    column = np.empty(8 * width, np.float32)
    ready = 0
    for row in range(n_rows):
        while ready < min(row * spacing + cell, height):
            line = votes[ready % len(votes)]
            line[:] = 0
            for x in range(width):
                turn = direction[ready, x] * np.float32(4 / np.pi)
                below = np.int32(turn)
                upper = strength[ready, x] * (turn - np.float32(below))
                line[np.uint32(8 * x + (below & 7))] = strength[ready, x] - upper
                line[np.uint32(8 * x + ((below + 1) & 7))] = upper
            ready += 1
        column[:] = 0
        for offset in range(1 - cell, cell):
            line = votes[min(max(row * spacing + offset, 0), height - 1) % len(votes)]
            weight = np.float32(cell - abs(offset))
            for entry in range(8 * width):
                column[entry] += weight * line[entry]
        for place in range(n_columns):
            for offset in range(1 - cell, cell):
                start = 8 * min(max(place * spacing + offset, 0), width - 1)
                for bin_ in range(8):
                    vote = column[np.uint32(start + bin_)]
                    cells[row, place, bin_] += np.float32(cell - abs(offset)) * vote
    return cells


@compiled
def _gather(
    cells: np.ndarray, rows: np.ndarray, columns: np.ndarray, stride: int, window: np.ndarray
) -> np.ndarray:
    sums = np.empty((len(rows) * len(columns), 128), np.float32)
    for patch in range(len(sums)):
        top, left = rows[patch // len(columns)], columns[patch % len(columns)]
        for i in range(4):
            for j in range(4):
                y, x = np.uint32(top + i * stride), np.uint32(left + j * stride)
                for bin_ in range(8):
                    sums[patch, 32 * i + 8 * j + bin_] = window[i] * window[j] * cells[y, x, bin_]
    return sums
