"""Correlation clustering of words (§4.1 of the CPM paper), on a sparse graph.

Two words attract (their edge has weight 0) if their centres are within the threshold, they share
a class, and they are not both large. Every other pair repels. The cost of a partition is the
number of attracting pairs split plus the number of repelling pairs joined.

If word u has z attracting edges into group C (u itself left out), Eq. 7 is |C| − 2z plus a
constant, and standing alone scores 0. So the local search needs only the attracting edges. They
are found once, and each word's are sorted by the first threshold that admits them.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bowlab.runtime.checks import check_range
from bowlab.runtime.parallel import compiled, threads
from bowlab.vocabulary.neighbours import Distances

MAX_EDGES = 250_000_000  # 16 bytes each, at the peak.
_PROBE = 2000  # Words sampled to estimate the number of edges.


class Graph(NamedTuple):
    """At threshold number t, word u attracts `neighbours[starts[u] : stops[u, t]]`."""

    starts: np.ndarray
    stops: np.ndarray
    neighbours: np.ndarray


def attraction_graph(
    centres: np.ndarray, small: np.ndarray, classes: np.ndarray, thresholds: Sequence[float]
) -> Graph:
    """The attracting edges at each of some rising thresholds on Euclidean distance.

    `small` marks the small words, and `classes` is (words, classes) booleans.
    """
    limits = np.array([check_range("A threshold", t) for t in thresholds]) ** 2
    if not 0 < len(limits) < 256 or (np.diff(limits) <= 0).any():
        raise ValueError("Give between 1 and 255 thresholds, in rising order.")
    padded = np.pad(classes, ((0, 0), (0, -classes.shape[1] % 64)))
    class_bits = np.ascontiguousarray(np.packbits(padded, axis=1)).view(np.uint64)
    centres = centres - centres.mean(axis=0)

    def edges_among(words: slice) -> list[tuple]:
        tiles: list[tuple] = []
        traits = np.ascontiguousarray(small[words]), np.ascontiguousarray(class_bits[words])

        def visit(tile: np.ndarray, row: int, column: int) -> None:
            tiles.append((row, column, *_tile_edges(tile, row, column, *traits, limits)))

        Distances(centres[words], 0.0, np.float32).visit_pairs(visit)
        return sorted(tiles, key=lambda tile: tile[:2])

    if (stride := len(centres) // _PROBE) > 1:
        expected = stride**2 * sum(len(tile[3]) for tile in edges_among(slice(None, None, stride)))
        if expected > MAX_EDGES:
            raise ValueError(
                f"Refining {len(centres):,} words up to a threshold of {thresholds[-1]:g} needs "
                f"about {expected:,} edges, and the limit is {MAX_EDGES:,}. "
                "Use lower thresholds, or start from fewer words."
            )
    tiles = edges_among(slice(None))
    cursor = np.zeros((len(centres), len(limits)), np.int64)
    for tile in tiles:
        _enter_edges(*tile, cursor, np.empty(0, np.int32))
    stops = np.cumsum(cursor).reshape(cursor.shape)
    cursor = stops - cursor
    graph = Graph(cursor[:, 0].copy(), stops, np.empty(stops[-1, -1], np.int32))
    while tiles:
        _enter_edges(*tiles.pop(), cursor, graph.neighbours)
    return graph


def correlation_clusters(graph: Graph, seed: int | None = 0) -> np.ndarray:
    """(thresholds, words) group numbers, each a local optimum reached from all words alone."""
    n, n_levels = graph.stops.shape
    order = np.random.default_rng(seed).permutation(n)
    groups = np.tile(np.arange(n, dtype=np.int32), (n_levels, 1))
    sizes = np.ones((n_levels, n), int)
    stops = np.ascontiguousarray(graph.stops.T)

    def improve(level: int) -> int:
        parts = graph.starts, stops[level], graph.neighbours
        return _move_each(*parts, order, groups[level], sizes[level])

    moving = list(range(n_levels))[::-1]
    with threads() as pool:
        while moving:
            moves = list(pool.map(improve, moving))
            moving = [level for level, moved in zip(moving, moves, strict=True) if moved]
    return groups


@compiled
def _tile_edges(
    tile: np.ndarray,
    row: int,
    column: int,
    small: np.ndarray,
    class_bits: np.ndarray,
    limits: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Each edge's (row, column) within the tile, and the first threshold that admits it."""
    pairs, levels = np.empty((tile.size, 2), np.uint16), np.empty(tile.size, np.uint8)
    close, count, reach = np.empty(tile.shape[1], np.int64), 0, limits[-1]
    for i in range(tile.shape[0]):
        u, n_close = row + i, 0
        for j in range(i + 1 if row == column else 0, tile.shape[1]):
            # Written always and kept sometimes, since a branch would mispredict.
            close[n_close] = j
            n_close += tile[i, j] <= reach
        for j in close[:n_close]:
            shared = np.uint64(0)
            for part in range(class_bits.shape[1]):
                shared |= class_bits[u, part] & class_bits[column + j, part]
            level = 0
            for limit in limits:
                level += tile[i, j] > limit
            pairs[count, 0], pairs[count, 1], levels[count] = i, j, level
            count += (shared != 0) & (small[u] | small[column + j])
    return pairs[:count].copy(), levels[:count].copy()


@compiled
def _enter_edges(
    row: int,
    column: int,
    pairs: np.ndarray,
    levels: np.ndarray,
    cursor: np.ndarray,
    neighbours: np.ndarray,
) -> None:
    """Write each edge at both its words' cursors. With no `neighbours`, only count."""
    for edge in range(len(levels)):
        u, v, level = row + pairs[edge, 0], column + pairs[edge, 1], levels[edge]
        if len(neighbours):
            neighbours[cursor[u, level]], neighbours[cursor[v, level]] = v, u
        cursor[u, level] += 1
        cursor[v, level] += 1


@compiled
def _move_each(
    starts: np.ndarray,
    stops: np.ndarray,
    neighbours: np.ndarray,
    order: np.ndarray,
    group: np.ndarray,
    size: np.ndarray,
) -> int:
    """Offer each word its cheapest group, and count the moves. Each lowers the cost."""
    pull = np.zeros(len(group), np.int32)
    touched = np.empty(len(group), np.int32)
    moves = empty = 0
    for u in order:
        count = 0
        for edge in range(starts[u], stops[u]):
            other = group[neighbours[edge]]
            touched[count] = other
            count += pull[other] == 0
            pull[other] += 1
        home = best = group[u]
        size[home] -= 1
        cost = size[home] - 2 * pull[home]
        for other in touched[:count]:
            # Ties go to the lowest number, so the order of the edges does not matter.
            offer = size[other] - 2 * pull[other]
            if offer < cost or (offer == cost and best != home and other < best):
                best, cost = other, offer
            pull[other] = 0
        if cost > 0:
            while size[empty]:
                empty = (empty + 1) % len(size)
            best = empty
        group[u] = best
        size[best] += 1
        moves += best != home
    return moves
