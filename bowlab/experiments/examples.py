"""Examples small enough to follow by eye."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from bowlab.vocabulary.precision import MEASURES, cluster_precision


def score_clusterings(clusterings: dict[str, str]) -> pd.DataFrame:
    """The three precisions of clusterings that are written like "a1 a1 a2 | b1".

    Each item is a descriptor: its letter is the class, the rest its image. Bars part clusters.

    >>> score_clusterings({"tidy": "a1 a2 | b1"}).to_numpy().tolist()
    [['a1 a2 | b1', 5.0, 1.0, 1.0]]
    """
    rows = {}
    for name, text in clusterings.items():
        parts = enumerate(text.split("|"))
        items = [(word, item[0], item) for word, part in parts for item in part.split()]
        columns = list(zip(*items, strict=True))
        rows[name] = {"clusters": text} | {
            m: cluster_precision(*columns, measure=m) for m in MEASURES
        }
    return pd.DataFrame.from_dict(rows, "index").rename_axis("case")


class ChainStep(NamedTuple):
    """The state of Algorithm 1. A cluster is named by one of its points."""

    clusters: np.ndarray
    chain: list[int]
    event: str


def chain_steps(points: np.ndarray) -> Iterator[ChainStep]:
    """Algorithm 1 of the CPM paper, a link at a time. `rnn_linkage` makes the same merges."""
    gaps, clusters = cdist(points, points, "sqeuclidean"), np.arange(len(points))
    chain: list[int] = []
    while len(names := np.unique(clusters)) > 1:
        if not chain:
            chain, event = [names[0]], "Start a chain anywhere."
        else:
            tip = clusters == chain[-1]
            apart = {n: gaps[tip][:, clusters == n].mean() for n in names if n != chain[-1]}
            least = min(apart.values())
            if len(chain) > 1 and apart[chain[-2]] == least:
                clusters = np.where(tip, chain[-2], clusters)
                chain, event = (
                    chain[:-2],
                    f"The last two were each other's nearest: merge at {least:.3f}.",
                )
            else:
                chain = [*chain, min(apart, key=apart.__getitem__)]
                event = f"Follow the link to the nearest cluster, {least:.3f} away."
        yield ChainStep(clusters, chain, event)


def letter_clusterings(n_points: int = 1500) -> tuple[np.ndarray, np.ndarray]:
    """Fig. 2 of the VWA paper: (n, 2) points that spell six letters, and (n, 3) clusterings.

    The clusterings are spoilt on purpose. Each joins two letters and cuts two others.
    """
    canvas = np.zeros((150, 720), np.uint8)
    for number, letter in enumerate("BOWLAB"):
        (width, _), _ = cv2.getTextSize(letter, cv2.FONT_HERSHEY_SIMPLEX, 4, 8)
        stamp = np.zeros_like(canvas)
        cv2.putText(stamp, letter, (60 + 120 * number - width // 2, 120), 0, 4, 255, 8)
        canvas[stamp > 127] = number + 1
    y, x = np.random.default_rng(0).choice(np.argwhere(canvas), n_points, replace=False).T
    letters, labelings = canvas[y, x].astype(int) - 1, []
    for joined, halved, sliced in ((0, 2, 5), (2, 4, 0), (4, 1, 3)):
        labels = np.where(letters == joined + 1, joined, letters)
        labels[(letters == halved) & (y < np.median(y))] = 6
        band = np.digitize(y, np.quantile(y[letters == sliced], [1 / 3, 2 / 3]))
        labelings.append(np.where((letters == sliced) & (band > 0), 6 + band, labels))
    return np.column_stack([x, -y]), np.column_stack(labelings)
