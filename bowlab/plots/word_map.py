"""A vocabulary laid out in the plane."""

import numpy as np
import pandas as pd

from bowlab.features.features import Features
from bowlab.plots.colours import class_colour
from bowlab.plots.figure import Plot, new_plot, plain
from bowlab.vocabulary.vocabulary import Vocabulary, cluster_means

MAP_SIZE = 1000
MAP_AXES = ("first principal component", "second principal component")


def principal_plane(features: Features) -> np.ndarray:
    """Each descriptor's place along the two directions in which they vary most.

    It does not depend on the words, so a map stays still while the threshold moves.
    """
    points = np.asarray(features.descriptors)
    sample = points[:: max(len(points) // 10_000, 1)]
    centred = sample - sample.mean(axis=0)
    directions = np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :2]
    places = points @ directions - sample.mean(axis=0) @ directions
    return np.pad(places, ((0, 0), (0, 2 - places.shape[1])))


def map_table(vocabulary: Vocabulary, plane: np.ndarray) -> pd.DataFrame:
    """The words that are in most images, with a place, a colour and a diameter each."""
    found = vocabulary.occurrences
    table = found.table.query("patches > 0").nlargest(MAP_SIZE, "images")
    x, y = cluster_means(plane, found.words)[table.index].T
    colours = table["top class"].cat.codes.map(
        {i: class_colour(i) for i in {*table["top class"].cat.codes}}
    )
    diameter = 4 + 8 * np.sqrt(table["images"] / table["images"].max())
    return table.assign(x=x, y=y, colour=colours, diameter=diameter)


def map_plot(vocabulary: Vocabulary) -> Plot:
    """The map, coloured by each word's top class."""
    table = map_table(vocabulary, principal_plane(vocabulary.occurrences.features))
    plot, axes = new_plot(height=4.5)
    axes.scatter(table["x"], table["y"], table["diameter"] ** 2 / 2, table["colour"], alpha=0.8)
    keys = table.dropna().groupby("top class", observed=True)["colour"].first().head(20)
    if len(keys):
        dots = [axes.scatter([], [], color=colour) for colour in keys]
        plot.legend(dots, map(plain, keys.index), loc="outside right upper", frameon=False)
    axes.set(xlabel=MAP_AXES[0], ylabel=MAP_AXES[1])
    return plot
