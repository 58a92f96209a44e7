"""Exact neighbour searches, as matrix products in tiles that fit the processor's cache.

With q the squared norm, ‖a − b‖² = q(a) + q(b) − 2 a·b. Two extra columns carry the q terms into
the product, so one matrix product gives finished distances.
"""

import math
from collections.abc import Callable

import numpy as np
import pandas as pd

from bowlab.features.packed import Descriptors
from bowlab.runtime.parallel import blocks, compiled, map_blocks, threads
from bowlab.runtime.progress import progress

TILE = 768
_RUN = 64  # Distances are screened this many at a time, which vectorises.


class Distances:
    """Squared distances among points, plus each point's `spread`, computed a tile at a time."""

    def __init__(self, points: np.ndarray, spread: np.ndarray | float, dtype: type) -> None:
        n, d = points.shape
        self.right: np.ndarray = np.empty((n, d + 2), dtype)
        self.right[:, :d] = points
        self.right[:, d] = 1
        self.right[:, d + 1] = np.einsum("ij,ij->i", points, points) + spread
        self.norms = self.right[:, d + 1]

    def __len__(self) -> int:
        return len(self.right)

    def left(self, rows: slice | np.ndarray) -> np.ndarray:
        """The factor for which `left(rows) @ right[columns].T` is a tile of distances."""
        left = -2 * self.right[rows]
        left[:, -2] = self.norms[rows]
        left[:, -1] = 1
        return left

    def visit_pairs(self, visit: Callable[[np.ndarray, int, int], None]) -> None:
        """Call `visit(tile, first row, first column)` over the upper triangle, on all cores.

        Tiles that run together share no point, so `visit` needs no locks, and its results do
        not depend on the number of cores.
        """
        n_blocks = math.ceil(len(self) / TILE)

        def work(pair: tuple[int, int]) -> None:
            row, column = pair[0] * TILE, pair[1] * TILE
            left = self.left(slice(row, row + TILE))
            visit(left @ self.right[column : column + TILE].T, row, column)

        with threads() as pool:
            for turn in range(n_blocks):
                pairs = [(i, (turn - i) % n_blocks) for i in range(n_blocks)]
                list(pool.map(work, [(i, j) for i, j in pairs if i <= j]))

    def k_nearest(self, rows: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """The `k` nearest other points to each of `rows`, and the distance to the last of them.

        Where there are too few points, the lists are filled with -1 and the distance is infinite.
        """
        n = len(self)
        symmetric = 2 * len(rows) > n  # Then half of all pairs is the smaller job.
        found = np.full((n if symmetric else len(rows), k), -1, np.int32)
        gaps = np.full(found.shape, np.inf, self.right.dtype)
        worst = gaps[:, -1].copy()

        def visit(tile: np.ndarray, row: int, column: int) -> None:
            if row == column:
                np.fill_diagonal(tile, np.inf)
            _screen(tile, row, column, row != column, found, gaps, worst)

        def search(block: slice) -> None:
            own, left = rows[block], self.left(rows[block])
            for column in range(0, n, 2 * TILE):
                tile = left @ self.right[column : column + 2 * TILE].T
                inside = np.flatnonzero((own >= column) & (own < column + tile.shape[1]))
                tile[inside, own[inside] - column] = np.inf
                _screen(tile, block.start, column, False, found, gaps, worst)

        if symmetric:
            self.visit_pairs(visit)
            return found[rows], worst[rows]
        map_blocks(search, len(rows), TILE // 3)
        return found, worst


@compiled
def _screen(
    tile: np.ndarray,
    row: int,
    column: int,
    both_ways: bool,
    found: np.ndarray,
    gaps: np.ndarray,
    worst: np.ndarray,
) -> None:
    """Offer each distance in a tile to its row's list and, if `both_ways`, to its column's."""
    width = tile.shape[1]
    column_worst = worst[column : column + width] if both_ways else np.empty(width, tile.dtype)
    if not both_ways:
        column_worst[:] = -np.inf
    for i in range(tile.shape[0]):
        for start in range(0, width, _RUN):
            limit = worst[row + i]
            if start + _RUN <= width:
                hits = np.int32(0)
                for step in range(_RUN):
                    at = np.uint64(start + step)  # Unsigned, so Numba adds no wrap-around test.
                    hits |= np.int32((tile[i, at] < limit) | (tile[i, at] < column_worst[at]))
                if not hits:
                    continue
            for j in range(start, min(start + _RUN, width)):
                gap = tile[i, j]
                if gap < worst[row + i]:
                    _insert(row + i, column + j, gap, found, gaps, worst)
                if gap < column_worst[j]:
                    _insert(column + j, row + i, gap, found, gaps, worst)


@compiled
def _insert(
    point: int, other: int, gap: float, found: np.ndarray, gaps: np.ndarray, worst: np.ndarray
) -> None:
    place = found.shape[1] - 1
    while place > 0 and gaps[point, place - 1] > gap:
        found[point, place] = found[point, place - 1]
        gaps[point, place] = gaps[point, place - 1]
        place -= 1
    found[point, place] = other
    gaps[point, place] = gap
    worst[point] = gaps[point, -1]


def nearest_centres(points: Descriptors, centres: np.ndarray) -> np.ndarray:
    """The index of the nearest of (k, d) `centres` to each of (n, d) `points`."""
    nearest = np.zeros(len(points), np.int32)
    gaps = np.full(len(points), np.inf, np.float32)

    def visit(tile: np.ndarray, rows: slice, start: int) -> None:
        _keep_nearer(tile, tile.argmin(axis=1), start, gaps[rows], nearest[rows])

    _visit_tiles(points, centres, visit)
    return nearest


def nearest_in_each(points: Descriptors, centre_sets: list[np.ndarray]) -> list[np.ndarray]:
    """`nearest_centres` for each of some sets. A centre that several have is searched once."""
    # Small sets go first: their centres lie farthest off, and so set the bar for the rest.
    order = np.argsort([len(centres) for centres in centre_sets])
    stacked = np.concatenate([centre_sets[i] for i in order])
    distinct, _ = pd.factorize(np.array([row.tobytes() for row in stacked], object))
    place = np.full((distinct.max() + 1, len(order)), -1, np.int32)
    owners = np.concatenate([np.full(len(centre_sets[i]), i) for i in order])
    place[distinct, owners] = np.concatenate([np.arange(len(centre_sets[i])) for i in order])
    nearest = np.zeros((len(points), len(order)), np.int32)
    gaps = np.full(nearest.shape, np.inf, np.float32)

    def visit(tile: np.ndarray, rows: slice, start: int) -> None:
        _keep_nearer_in_each(tile, tile.min(axis=1), place[start:], gaps[rows], nearest[rows])

    _visit_tiles(points, stacked[np.unique(distinct, return_index=True)[1]], visit)
    return list(nearest.T)


def _visit_tiles(points: Descriptors, centres: np.ndarray, visit: Callable[..., None]) -> None:
    """Call `visit(tile, rows, first column)` on all cores. A row's tiles come in order."""
    origin = centres.mean(axis=0)  # Centring keeps float32 accurate far from zero.
    right = Distances(centres - origin, 0.0, np.float32).right
    strips = blocks(len(right), math.ceil(len(right) / max(len(right) // TILE, 1)))

    def search(rows: slice) -> None:
        left = _half_left(points[rows], origin)
        for strip in strips:
            visit(left @ right[strip].T, rows, strip.start)

    # With few centres a task takes more points, so that it outweighs the cost of starting it.
    tasks = blocks(len(points), TILE * min(max(TILE // len(centres), 1), 8))
    with threads() as pool:
        list(progress(pool.map(search, tasks), "Quantising", len(tasks)))


@compiled
def _half_left(points: np.ndarray, origin: np.ndarray) -> np.ndarray:
    """A left factor for half the distance less the point's own norm, which orders the same."""
    n, d = points.shape
    left = np.empty((n, d + 2), np.float32)
    for i in range(n):
        for j in range(d):
            left[i, j] = origin[j] - points[i, j]
        left[i, d], left[i, d + 1] = 0, 0.5
    return left


@compiled
def _keep_nearer(
    tile: np.ndarray, columns: np.ndarray, start: int, best: np.ndarray, nearest: np.ndarray
) -> None:
    for i, column in enumerate(columns):
        if tile[i, column] < best[i]:
            best[i], nearest[i] = tile[i, column], start + column


@compiled
def _keep_nearer_in_each(
    tile: np.ndarray, least: np.ndarray, place: np.ndarray, gaps: np.ndarray, nearest: np.ndarray
) -> None:
    for i in range(len(tile)):
        bar = gaps[i].max()
        if least[i] >= bar:
            continue
        for j in range(tile.shape[1]):
            if tile[i, j] < bar:
                for each in range(place.shape[1]):
                    if place[j, each] >= 0 and tile[i, j] < gaps[i, each]:
                        gaps[i, each], nearest[i, each] = tile[i, j], place[j, each]
                bar = gaps[i].max()
