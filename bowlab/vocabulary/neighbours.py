"""Exact neighbour searches, as matrix products in tiles that fit the processor's cache.

With q the squared norm, ‖a − b‖² = q(a) + q(b) − 2 a·b. Two extra columns carry the q terms into
the product, so one matrix product gives finished distances.
"""

from collections.abc import Callable

import numpy as np

from bowlab.runtime.parallel import blocks, compiled, map_blocks, threads

TILE = 768
_RUN = 64  # Distances are screened this many at a time, which vectorises.


class Distances:
    """Squared distances among points, plus each point's `spread`, computed a tile at a time."""

    def __init__(
        self, points: np.ndarray, spread: np.ndarray | float = 0.0, dtype: type = np.float32
    ) -> None:
        self.norms = (np.einsum("ij,ij->i", points, points) + spread).astype(dtype)
        extra = np.column_stack([np.ones_like(self.norms), self.norms])
        self.right: np.ndarray = np.hstack([points, extra], dtype=dtype)

    def left(self, rows: slice | np.ndarray) -> np.ndarray:
        """The factor for which `left(rows) @ right[columns].T` is a tile of distances."""
        left = -2 * self.right[rows]
        left[:, -2] = self.norms[rows]
        left[:, -1] = 1
        return left

    def visit_pairs(
        self,
        visit: Callable[[np.ndarray, int, int], None],
        wanted: np.ndarray | None = None,
    ) -> None:
        """Call `visit(tile, first row, first column)` over the upper triangle, on all cores.

        Tiles that run together share no point, so `visit` needs no locks, and its results do
        not depend on the number of cores. `wanted[i, j]` can rule out a tile, by its place.
        """
        strips = blocks(len(self.right), TILE)

        def work(pair: tuple[int, int]) -> None:
            rows, columns = strips[pair[0]], strips[pair[1]]
            if wanted is None or wanted[pair]:
                visit(self.left(rows) @ self.right[columns].T, rows.start, columns.start)

        with threads() as pool:
            for turn in range(len(strips)):
                pairs = [(i, (turn - i) % len(strips)) for i in range(len(strips))]
                list(pool.map(work, [(i, j) for i, j in pairs if i <= j]))

    def k_nearest(self, rows: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """The `k` nearest points to each of `rows`, and the distance to the last of them.

        A point may be on its own list. Where there are too few points, the lists are filled with
        -1 and the distance is infinite.
        """
        n = len(self.right)
        symmetric = 2 * len(rows) > n  # Then half of all pairs is the smaller job.
        found = np.full((n if symmetric else len(rows), k), -1, np.int32)
        gaps = np.full(found.shape, np.inf, self.right.dtype)
        worst = gaps[:, -1].copy()
        if symmetric:
            self.visit_pairs(lambda tile, i, j: _screen(tile, i, j, i != j, found, gaps, worst))
            return found[rows], worst[rows]

        def search(block: slice) -> None:
            left = self.left(rows[block])
            for columns in blocks(n, 2 * TILE):
                tile = left @ self.right[columns].T
                _screen(tile, block.start, columns.start, False, found, gaps, worst)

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
    closed = np.full(width, -np.inf, tile.dtype)  # Nothing is below this, so nothing is offered.
    column_worst = worst[column : column + width] if both_ways else closed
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
                    worst[row + i] = insert(found, gaps, row + i, column + j, gap)
                if gap < column_worst[j]:
                    worst[column + j] = insert(found, gaps, column + j, row + i, gap)


@compiled
def insert(found: np.ndarray, gaps: np.ndarray, row: int, other: int, gap: float) -> float:
    """Put `other` in a row that is sorted by gap, if it earns a place. Give the row's last gap."""
    place = gaps.shape[1] - 1
    if gap < gaps[row, place]:
        while place > 0 and gaps[row, place - 1] > gap:
            found[row, place], gaps[row, place] = found[row, place - 1], gaps[row, place - 1]
            place -= 1
        found[row, place], gaps[row, place] = other, gap
    return gaps[row, -1]


@compiled
def squared_distance(a: np.ndarray, b: np.ndarray) -> float:
    """Between two points, for compiled loops."""
    total = a.dtype.type(0)
    for j in range(len(a)):
        total += (a[j] - b[j]) ** 2
    return total
