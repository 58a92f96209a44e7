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
from bowlab.vocabulary.neighbours import TILE, Distances

MAX_EDGES = 250_000_000  # 16 bytes each, at the peak.
_PROBE = 2000  # Words sampled to estimate the number of edges.


class Graph(NamedTuple):
    """At threshold number t, word u attracts `neighbours[starts[u] : stops[u, t]]`."""

    starts: np.ndarray
    stops: np.ndarray
    neighbours: np.ndarray


class _Edges(NamedTuple):
    """One tile's edges: each joins `rows[pair[0]]` to `columns[pair[1]]` from its level up."""

    rows: np.ndarray
    columns: np.ndarray
    pairs: np.ndarray
    levels: np.ndarray


def attraction_graph(
    centres: np.ndarray, small: np.ndarray, classes: np.ndarray, thresholds: Sequence[float]
) -> Graph:
    """The attracting edges at each of some rising thresholds on Euclidean distance.

    `small` marks the small words, and `classes` is (words, classes) booleans.
    """
    limits = np.array([check_range("A threshold", t) for t in thresholds]) ** 2
    if not 0 < len(limits) < 256 or (np.diff(limits) <= 0).any():
        raise ValueError("Give between 1 and 255 thresholds, in rising order.")
    centres = centres - centres.mean(axis=0)
    words = np.arange(len(centres))
    if (stride := len(words) // _PROBE) > 1:
        probe = _edges_among(words[::stride], centres, small, classes, limits)
        expected = stride**2 * sum(len(edges.levels) for edges in probe)
        if expected > MAX_EDGES:
            raise ValueError(
                f"Refining {len(centres):,} words up to a threshold of {thresholds[-1]:g} needs "
                f"about {expected:,} edges, and the limit is {MAX_EDGES:,}. "
                "Use lower thresholds, or start from fewer words."
            )
    tiles = _edges_among(words, centres, small, classes, limits)

    # A counting sort, by word and then by level.
    counts = np.zeros((len(words), len(limits)), np.int64)
    for edges in tiles:
        _enter_edges(edges, counts, np.empty(0, np.int32))
    stops = np.cumsum(counts).reshape(counts.shape)
    cursors = stops - counts
    graph = Graph(cursors[:, 0].copy(), stops, np.empty(counts.sum(), np.int32))
    while tiles:
        _enter_edges(tiles.pop(), cursors, graph.neighbours)
    return graph


def _edges_among(
    words: np.ndarray,
    centres: np.ndarray,
    small: np.ndarray,
    classes: np.ndarray,
    limits: np.ndarray,
) -> list[_Edges]:
    # Most words have one class. With those in order, most tiles share no class and are skipped.
    own = classes[words]
    words = words[np.lexsort((own.argmax(axis=1), own.sum(axis=1) > 1))]
    in_strip = np.logical_or.reduceat(classes[words], np.arange(0, len(words), TILE))
    padded = np.pad(classes, ((0, 0), (0, -classes.shape[1] % 64)))
    class_bits = np.ascontiguousarray(np.packbits(padded, axis=1)).view(np.uint64)
    tiles = []

    def visit(tile: np.ndarray, row: int, column: int) -> None:
        rows, columns = words[row : row + TILE], words[column : column + TILE]
        pairs, levels = _tile_edges(tile, rows, columns, small, class_bits, limits)
        tiles.append(_Edges(rows, columns, pairs, levels))

    Distances(centres[words]).visit_pairs(visit, wanted=in_strip @ in_strip.T)
    return tiles


def correlation_clusters(graph: Graph, seed: int | None = 0) -> np.ndarray:
    """(thresholds, words) group numbers, each a local optimum reached from all words alone."""
    n, n_levels = graph.stops.shape
    order = np.random.default_rng(seed).permutation(n)
    groups = np.tile(np.arange(n, dtype=np.int32), (n_levels, 1))
    sizes = np.ones((n_levels, n), np.int32)
    stops = np.ascontiguousarray(graph.stops.T)

    def improve(level: int) -> int:
        edges = graph.starts, stops[level], graph.neighbours
        return _move_each(*edges, order, groups[level], sizes[level])

    moving = list(reversed(range(n_levels)))  # The longest tasks go first.
    with threads() as pool:
        while moving:
            moves = list(pool.map(improve, moving))
            moving = [level for level, moved in zip(moving, moves, strict=True) if moved]
    return groups


@compiled
def _tile_edges(
    tile: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    small: np.ndarray,
    class_bits: np.ndarray,
    limits: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Each edge's place within the tile, and the first threshold that admits it.

    Entries are always written and only sometimes counted, since a branch would mispredict.
    """
    pairs = np.empty((tile.size, 2), np.uint16)
    levels = np.empty(tile.size, np.uint8)
    close = np.empty(len(columns), np.int64)
    on_diagonal = rows[0] == columns[0]
    reach = limits[-1]
    count = 0
    for i, u in enumerate(rows):
        n_close = 0
        for j in range(i + 1 if on_diagonal else 0, len(columns)):
            close[n_close] = j
            n_close += tile[i, j] <= reach
        for j in close[:n_close]:
            shared = np.uint64(0)
            for part in range(class_bits.shape[1]):
                shared |= class_bits[u, part] & class_bits[columns[j], part]
            level = 0
            for limit in limits:
                level += tile[i, j] > limit
            pairs[count, 0], pairs[count, 1] = i, j
            levels[count] = level
            count += (shared != 0) & (small[u] | small[columns[j]])
    return pairs[:count].copy(), levels[:count].copy()


@compiled
def _enter_edges(edges: _Edges, cursors: np.ndarray, neighbours: np.ndarray) -> None:
    """Write each edge at both its words' cursors. With no `neighbours`, only count."""
    for edge, level in enumerate(edges.levels):
        u, v = edges.rows[edges.pairs[edge, 0]], edges.columns[edges.pairs[edge, 1]]
        if len(neighbours):
            neighbours[cursors[u, level]] = v
            neighbours[cursors[v, level]] = u
        cursors[u, level] += 1
        cursors[v, level] += 1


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
    pull = np.zeros(len(group), np.int32)  # z: the word's attracting edges into each group.
    touched = np.empty(len(group), np.uint32)
    moves = empty = 0
    for u in order:
        count = 0
        for v in neighbours[starts[u] : stops[u]]:
            other = np.uint32(group[np.uint32(v)])  # Unsigned, so Numba adds no wrap-around test.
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
        if cost > 0:  # It is better off alone.
            while size[empty]:
                empty = (empty + 1) % len(size)
            best = empty
        group[u] = best
        size[best] += 1
        moves += best != home
    return moves
