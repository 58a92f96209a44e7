"""The nearest centre to each point, exactly, at the speed of a matrix product.

‖x − c‖² = ‖x‖² + ‖c‖² − 2 x·c, and the first term is the same for every centre. So the nearest is
the one with the least ½‖c‖² − x·c. Centres are first moved to the origin, which keeps float32
accurate for data far from zero.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse

from bowlab.features.packed import Descriptors
from bowlab.runtime.checks import check_count
from bowlab.runtime.parallel import blocks, compiled, map_blocks
from bowlab.vocabulary.neighbours import TILE, Distances, insert, squared_distance

_LANES = 128  # Points whose products with every centre are held at once.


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
    right = Distances(centres - origin).right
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


class _Means(NamedTuple):
    """Weighted means of centres, as the rows of a CSR matrix. Each is one `row` of one `mix`."""

    starts: np.ndarray
    members: np.ndarray
    shares: np.ndarray
    half_norms: np.ndarray
    mix: np.ndarray
    row: np.ndarray


def nearest_means(
    points: Descriptors, centres: np.ndarray, mixes: list[sparse.csr_array]
) -> np.ndarray:
    """`nearest_centres(points, mix @ centres)` for each mix, whose rows sum to 1.

    A point's product with a mean of centres is the mean of its products with them, so one matrix
    product serves every mix.
    """
    origin = centres.mean(axis=0)
    centres = centres - origin
    half_norms = np.concatenate([((mix @ centres) ** 2).sum(axis=1) / 2 for mix in mixes])
    sizes = [mix.shape[0] for mix in mixes]
    mix_of = np.repeat(np.arange(len(mixes)), sizes)
    row_of = np.concatenate([np.arange(size) for size in sizes])
    stacked = sparse.vstack(mixes, format="csr")
    # Means that start with the same centre go together, while its products are in the cache.
    order = np.argsort(stacked.indices[stacked.indptr[:-1]], kind="stable")
    stacked = stacked[order]
    matrix = stacked.indptr, stacked.indices.astype(np.uint32), stacked.data
    means = _Means(*matrix, half_norms[order], mix_of[order], row_of[order])

    def search(rows: slice) -> np.ndarray:
        return _nearest_means(centres @ (points[rows] - origin).T, means, len(mixes))

    nothing = np.empty((len(mixes), 0), np.int32)
    return np.hstack([nothing, *map_blocks(search, len(points), _LANES, "Quantising")])


@compiled
def distances_to(point: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """From one point to each centre. SciPy would first copy the centres as float64."""
    distances = np.empty(len(centres))
    for i in range(len(centres)):
        square = 0.0
        for j in range(len(point)):
            square += (centres[i, j] - point[j]) ** 2
        distances[i] = math.sqrt(square)
    return distances


@compiled
def _half_left(points: np.ndarray, origin: np.ndarray) -> np.ndarray:
    """The factor whose product with `Distances.right` is ½‖c‖² − x·c."""
    n, d = points.shape
    left = np.empty((n, d + 2), np.float32)
    for i in range(n):
        for j in range(d):
            left[i, j] = origin[j] - points[i, j]
        left[i, d] = 0
        left[i, d + 1] = 0.5
    return left


@compiled
def _take(
    tile: np.ndarray, columns: np.ndarray, start: int, found: np.ndarray, gaps: np.ndarray
) -> None:
    """Move one entry from each row of a tile to that row's list of the nearest."""
    for i, column in enumerate(columns):
        if tile[i, column] < gaps[i, -1]:
            insert(found, gaps, i, start + column, tile[i, column])
        tile[i, column] = np.inf


@compiled
def _measure(points: np.ndarray, centres: np.ndarray, found: np.ndarray, gaps: np.ndarray) -> None:
    for i, place in np.ndindex(found.shape):
        gaps[i, place] = math.sqrt(squared_distance(points[i], centres[found[i, place]]))


@compiled
def _nearest_means(products: np.ndarray, means: _Means, n_mixes: int) -> np.ndarray:
    """Each inner loop runs across the points, so that it vectorises."""
    n = products.shape[1]
    gap = np.empty(n, np.float32)
    least = np.full((n_mixes, n), np.inf, np.float32)
    nearest = np.zeros((n_mixes, n), np.int32)
    for mean, half_norm in enumerate(means.half_norms):
        for i in range(n):
            gap[i] = half_norm
        for entry in range(means.starts[mean], means.starts[mean + 1]):
            member, share = means.members[entry], means.shares[entry]
            for i in range(n):
                gap[i] -= share * products[member, i]
        mix = np.uint32(means.mix[mean])
        hits = np.int32(0)
        for i in range(n):
            hits = np.int32(hits | (gap[i] < least[mix, i]))
        for i in range(n if hits else 0):
            if gap[i] < least[mix, i]:
                least[mix, i] = gap[i]
                nearest[mix, i] = means.row[mean]
    return nearest
