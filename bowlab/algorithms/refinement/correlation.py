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
        expected = stride**2 * sum(len(levels) for *_, levels in probe)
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
        _enter_edges(*edges, counts, np.empty(0, np.int32))
    stops = np.cumsum(counts).reshape(counts.shape)
    cursors = stops - counts
    graph = Graph(cursors[:, 0].copy(), stops, np.empty(counts.sum(), np.int32))
    while tiles:
        _enter_edges(*tiles.pop(), cursors, graph.neighbours)
    return graph


def _edges_among(
    words: np.ndarray,
    centres: np.ndarray,
    small: np.ndarray,
    classes: np.ndarray,
    limits: np.ndarray,
) -> list[tuple[np.ndarray, ...]]:
    """For each tile: its rows' and columns' words, and its edges' flat places and first levels."""
    # Most words have one class. With those in order, most tiles share no class and are skipped.
    own = classes[words]
    words = words[np.lexsort((own.argmax(axis=1), own.sum(axis=1) > 1))]
    in_strip = np.logical_or.reduceat(classes[words], np.arange(0, len(words), TILE))
    tiles: list[tuple[np.ndarray, ...]] = []

    def visit(tile: np.ndarray, row: int, column: int) -> None:
        rows, columns = words[row : row + TILE], words[column : column + TILE]
        common = in_strip[row // TILE] & in_strip[column // TILE]
        shared = np.dot(classes[rows][:, common].astype(np.float32), classes[columns][:, common].T)
        attract = (tile <= limits[-1]) & (shared > 0) & (small[rows, None] | small[columns])
        places = np.flatnonzero(np.triu(attract, 1) if row == column else attract)
        levels = (tile.ravel()[places] > limits[:-1, None]).sum(axis=0, dtype=np.uint8)
        tiles.append((rows, columns, places.astype(np.uint32), levels))

    Distances(centres[words]).visit_pairs(visit, wanted=in_strip @ in_strip.T)
    return tiles


def correlation_clusters(graph: Graph, seed: int | None = 0) -> np.ndarray:
    """(thresholds, words) group numbers, each a local optimum reached from all words alone."""
    n = len(graph.starts)
    order = np.random.default_rng(seed).permutation(n)

    def search(stops: np.ndarray) -> np.ndarray:
        group, size = np.arange(n, dtype=np.int32), np.ones(n, np.int32)
        while _move_each(graph.starts, stops, graph.neighbours, order, group, size):
            pass
        return group

    with threads() as pool:  # The highest thresholds take longest, so they go first.
        return np.array(list(pool.map(search, graph.stops.T[::-1].copy())))[::-1]


@compiled
def _enter_edges(
    rows: np.ndarray,
    columns: np.ndarray,
    places: np.ndarray,
    levels: np.ndarray,
    cursors: np.ndarray,
    neighbours: np.ndarray,
) -> None:
    """Write each edge at both its words' cursors. With no `neighbours`, only count."""
    for edge, level in enumerate(levels):
        u, v = rows[places[edge] // len(columns)], columns[places[edge] % len(columns)]
        if len(neighbours):
            neighbours[cursors[u, level]], neighbours[cursors[v, level]] = v, u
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
