"""The nearest centre to each point, exactly, at the speed of a matrix product.

‖x − c‖² = ‖x‖² + ‖c‖² − 2 x·c, and the first term is the same for every centre. So the nearest is
the one with the least ½‖c‖² − x·c. Centres are first moved to the origin, which keeps float32
accurate for data far from zero.
"""

import math

import numpy as np

from bowlab.features.packed import Descriptors
from bowlab.runtime.checks import check_count
from bowlab.runtime.parallel import blocks, compiled, map_blocks
from bowlab.vocabulary.neighbours import TILE, insert, squared_distance


def nearest_centres(points: Descriptors, centres: np.ndarray) -> np.ndarray:
    """The index of the nearest of (c, d) `centres` to each of (n, d) `points`."""
    return _search(points, centres, 1).ravel()


def k_nearest_centres(
    points: Descriptors, centres: np.ndarray, k: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each point's `k` nearest centres, nearest first, and their distances. Both are (n, k)."""
    found = _search(points, centres, check_count("k", k, most=len(centres)))
    gaps = np.empty(found.shape, np.float32)
    # The products lose the digits of a short distance, so the winners are measured again.
    map_blocks(
        lambda rows: _measure(points[rows], centres, found[rows], gaps[rows]), len(points), 2**13
    )
    return found, gaps


def _search(points: Descriptors, centres: np.ndarray, k: int) -> np.ndarray:
    origin = centres.mean(axis=0)
    moved = centres - origin
    right = np.column_stack([moved, np.einsum("ij,ij->i", moved, moved)])
    strips = blocks(len(centres), math.ceil(len(centres) / max(len(centres) // TILE, 1)))
    found = np.zeros((len(points), k), np.int32)

    def search(rows: slice) -> None:
        left = _half_left(points[rows], origin)
        gaps = np.full((len(left), k), np.inf, np.float32)
        for strip in strips:
            tile = left @ right[strip].T
            for _ in range(min(k, tile.shape[1])):
                _take(tile, tile.argmin(axis=1), strip.start, found[rows], gaps)

    # With few centres a task takes more points, so that it outweighs the cost of starting it.
    map_blocks(search, len(points), TILE * np.clip(TILE // len(centres), 1, 8), "Quantising")
    return found


@compiled
def _half_left(points: np.ndarray, origin: np.ndarray) -> np.ndarray:
    """The factor whose product with the rows (c, ‖c‖²) is ½‖c‖² − x·c."""
    left = np.empty((len(points), len(origin) + 1), np.float32)
    for i in range(len(points)):
        for j in range(len(origin)):
            left[i, j] = origin[j] - points[i, j]
    left[:, -1] = 0.5
    return left


@compiled
def _take(
    tile: np.ndarray, columns: np.ndarray, start: int, found: np.ndarray, gaps: np.ndarray
) -> None:
    """Move one entry from each row of a tile to that row's list of the nearest."""
    for i, column in enumerate(columns):
        insert(found, gaps, i, start + column, tile[i, column])
        tile[i, column] = np.inf


@compiled
def _measure(points: np.ndarray, centres: np.ndarray, found: np.ndarray, gaps: np.ndarray) -> None:
    for i, place in np.ndindex(found.shape):
        gaps[i, place] = math.sqrt(squared_distance(points[i], centres[found[i, place]]))
