"""Drawings of how the methods work."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from scipy.spatial.distance import cdist

from bowlab.datasets.image_set import ImageSet
from bowlab.experiments.examples import ChainStep
from bowlab.features.features import Features
from bowlab.models.bag_of_words import BagOfWordsClassifier
from bowlab.plots.colours import BLUE, GREY, ORANGE, class_colour
from bowlab.plots.figure import Plot, new_plot, plain
from bowlab.plots.patches import annotate, cut_patch
from bowlab.vocabulary.correlation import attraction_graph, correlation_clusters

# Words in the plane as (x, y, size, class): Fig. 6's situation on the left, Fig. 7's on the right.
_GRAPH_WORDS = np.array(
    [
        *[(0, 0.6, 9, 0), (0.75, 0.1, 9, 1), (0.5, 0.35, 1, 0)],
        *[(2.2, 0.35, 1, 2), (2.75, 0.35, 1, 2), (3.1, 0.55, 6, 2), (1.85, 0.6, 1, 2)],
        (1.8, 0.15, 6, 2),
    ]
)


def pipeline_plot(model: BagOfWordsClassifier, image: ImageSet) -> Plot:
    """Fig. 1: one image's way to its class."""
    features, vocabulary = model.features(image), model.vocabulary_
    plot, (whole, patches, words, bins) = new_plot(4, 11, 2.7)
    whole.imshow(image.read(0).pixels)
    patches.imshow(annotate(features, np.arange(len(features))[:30]))
    histogram = vocabulary.histograms(features).toarray()[0]
    found = vocabulary.occurrences
    rows = [np.resize(found.members(word, varied=True), 6) for word in np.argsort(-histogram)[:5]]
    words.imshow(
        np.vstack([np.hstack([cut_patch(found.features, i) for i in row]) for row in rows])
    )
    for axes, title in (
        (whole, "1. An image"),
        (patches, "2. Its patches"),
        (words, "3. Their words"),
    ):
        axes.set_title(title)
        axes.axis("off")
    bins.stairs(histogram, fill=True, color=BLUE)
    title = f"4. Its histogram → “{plain(model.predict(features)[0])}”"
    bins.set(title=title, xlabel="word", ylabel="share of patches")
    return plot


def descriptor_plot(scene: Features, row: int) -> Plot:
    """An upright SIFT descriptor as 4 × 4 stars of 8 directions, beside its patch and image."""
    plot, (whole, patch, stars) = new_plot(3, 9, 3)
    whole.imshow(annotate(scene, np.empty(0, int), row))
    patch.imshow(cut_patch(scene, row, 128))
    values = scene.descriptors[row].reshape(4, 4, 8)
    y, x, turn = np.indices(values.shape).reshape(3, -1)
    tips = 0.5 * values.ravel() / max(values.max(), 1e-9) * np.exp(1j * turn * np.pi / 4)
    ends = np.stack([np.c_[x, y], np.c_[x + tips.real, y + tips.imag]], axis=1) + 0.5
    stars.add_collection(LineCollection(list(ends), color=BLUE, lw=2))
    stars.set(xlim=(0, 4), ylim=(4, 0), aspect=1)
    stars.hlines(range(5), 0, 4, GREY, lw=0.5, clip_on=False)
    stars.vlines(range(5), 0, 4, GREY, lw=0.5, clip_on=False)
    for axes, title in ((whole, "Image"), (patch, "Patch"), (stars, "Its 128 numbers")):
        axes.set_title(title)
        axes.axis("off")
    return plot


def chain_plot(points: np.ndarray, step: ChainStep) -> Plot:
    """Points tied to their clusters' means, and the chain as arrows."""
    plot, axes = new_plot(height=3.4)
    means = {name: points[step.clusters == name].mean(axis=0) for name in set(step.clusters)}
    ties = [(point, means[name]) for point, name in zip(points, step.clusters, strict=True)]
    axes.add_collection(LineCollection(ties, color=GREY, lw=1))
    axes.scatter(
        *points.T, color=np.where(np.isin(step.clusters, step.chain), ORANGE, BLUE), zorder=2
    )
    for start, end in zip(step.chain, step.chain[1:], strict=False):
        axes.annotate("", means[end], means[start], arrowprops={"arrowstyle": "-|>", "lw": 1.5})
    _frameless(axes).set_title(step.event, fontsize=10)
    return plot


def graph_plot(threshold: float) -> Plot:
    """Figs. 6 and 7: some words before and after correlation clustering."""
    centres, sizes, classes = (
        _GRAPH_WORDS[:, :2],
        _GRAPH_WORDS[:, 2],
        _GRAPH_WORDS[:, 3].astype(int),
    )
    graph = attraction_graph(centres, sizes == 1, np.eye(3, dtype=bool)[classes], [threshold])
    (groups,) = correlation_clusters(graph)
    plot, axes = new_plot(width=8, height=2.6)
    for u, v in np.argwhere(np.triu(groups == groups[:, None], 1)):
        axes.plot(*centres[[u, v]].T, c="#dddddd", lw=34, solid_capstyle="round", zorder=0)
    for u, v in np.argwhere(np.triu(cdist(centres, centres) <= threshold, 1)):
        attracts = v in graph.neighbours[graph.starts[u] : graph.stops[u, 0]]
        axes.plot(*centres[[u, v]].T, "-" if attracts else ":", c="black", zorder=1)
    axes.scatter(*centres.T, 60 * sizes, [class_colour(each) for each in classes], zorder=2)
    axes.set(xlim=(-0.2, 3.3), ylim=(-0.1, 0.8))
    _frameless(axes).set_title(f"{len(groups)} words become {len(set(groups))}", fontsize=10)
    return plot


def clusterings_plot(points: np.ndarray, clusterings: Mapping[str, np.ndarray]) -> Plot:
    """Fig. 2 of the VWA paper: the same points, coloured by each of some named clusterings."""
    plot = Plot((9, 1.35 * -(-len(clusterings) // 2)), layout="constrained")
    for number, (title, labels) in enumerate(clusterings.items(), 1):
        axes = plot.add_subplot(-(-len(clusterings) // 2), 2, number)
        names, index = np.unique(labels, return_inverse=True)
        colours = np.array([class_colour(i) for i in range(len(names))])
        axes.scatter(points[:, 0], points[:, 1], s=4, c=colours[index])
        _frameless(axes).set_title(f"{title}: {len(names)} clusters", fontsize=10)
    return plot


def _frameless(axes: Axes) -> Axes:
    axes.set_aspect(1)
    axes.axis("off")
    return axes
