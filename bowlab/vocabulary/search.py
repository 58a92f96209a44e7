"""Where else is this? The patches and the images that are most like a given one."""

from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from bowlab.datasets.image_set import ImageSet
from bowlab.features.features import Features, check_same_extractor
from bowlab.features.mixed import by_kind
from bowlab.features.packed import Descriptors
from bowlab.runtime.checks import check_count, check_index
from bowlab.runtime.parallel import map_blocks
from bowlab.vocabulary.vocabulary import vocabulary_of

_QUERY_PATCHES = 24  # A box is represented by at most this many of its patches.


def described(known: Features, image: Any) -> Features:
    """The features of one image: by its number in `known`, or described as `known` were."""
    if isinstance(image, Integral):
        return known.of_images(check_index("An image", image, len(known.images)))
    if not isinstance(image, Features):
        if known.extractor is None:
            raise ValueError("These words do not know their extractor. Give the image's Features.")
        image = known.extractor.extract(image if isinstance(image, ImageSet) else [image])
    if len(image.images) != 1:
        raise ValueError(f"Give one image, such as images[0], not {len(image.images):,}.")
    check_same_extractor(known.extractor, image.extractor)
    return image


def similar_patches(
    among: object, query: Any, *, box: ArrayLike | None = None, count: int = 12
) -> pd.DataFrame:
    """Find a patch, or a region of a picture, in other images: the best match in each.

    An image's distance is the mean, over the query's patches, of the distance to the image's
    nearest descriptor. Each such pair votes for where the region lies, and the median is taken.

    Parameters
    ----------
    among : Features; or a vocabulary, algorithm or classifier, for the patches that it keeps
    query : int, Features, path, array or ImageSet
        The row of a patch in `among`; or one image, or some of its patches.
    box : (left, top, right, bottom), optional
        Use only the patches that are centred in this part of the image, in its pixels.
    count : int

    Returns
    -------
    DataFrame
        Nearest first, indexed by each image's closest `patch`: the `image`, its `distance`, and
        the matching square's `x`, `y` and `scale` (half its side).

    Examples
    --------
    >>> images = ImageSet(["a.jpg", "b.jpg", "c.jpg"])
    >>> features = Features(images, [[0], [9], [4], [1]], [0, 1, 1, 2], [(8, 8)] * 4)
    >>> similar_patches(features, 0)["distance"].to_dict()
    {3: 1.0, 2: 4.0}
    """
    known = among if isinstance(among, Features) else vocabulary_of(among).occurrences.features
    if isinstance(query, Integral):
        row = check_index("A patch", query, len(known))
        query = known.take(np.array([row])).of_images(known.image_index[row])
    query, centre, scale = _region(described(known, query), box)
    squares = np.full((len(query), len(known)), np.inf, np.float32)
    kinds = zip(by_kind(query.descriptors), by_kind(known.descriptors), strict=True)
    for (own, wanted), (rows, points) in kinds:
        if len(wanted) and len(points):  # A patch matches only patches of its own kind.
            squares[np.ix_(own, rows)] = _squared_distances(np.asarray(wanted), points)
    least = np.full((len(query), len(known.images)), np.inf, squares.dtype)
    for by_image, by_patch in zip(least, squares, strict=True):
        np.minimum.at(by_image, known.image_index, by_patch)
    distances = pd.Series(np.sqrt(np.maximum(least, 0)).mean(axis=0))
    distances = distances[np.isfinite(distances) & _others(known.images, query.images)]
    matches = []
    for image, distance in distances.nsmallest(check_count("count", count)).items():
        rows = np.flatnonzero(known.image_index == image)
        nearest = rows[squares[:, rows].argmin(axis=1)]
        zoom = known.scales[nearest] / query.scales
        votes = known.positions[nearest] + zoom[:, None] * (centre - query.positions)
        closest = nearest[least[:, image].argmin()]
        x, y = np.median(votes, axis=0)
        matches.append((closest, image, distance, x, y, scale * np.median(zoom)))
    columns = ["patch", "image", "distance", "x", "y", "scale"]
    return pd.DataFrame(matches, columns=columns).set_index("patch")


def similar_images(words: object, image: Any, *, count: int = 12) -> pd.Series:
    """Find the training images whose words are most like one image's, by the cosine of tf-idf.

    Parameters
    ----------
    words : a vocabulary, or a fitted algorithm or classifier
    image : int, path, array, or an ImageSet or Features of one image
        A number is that of a training image. The image itself is left out of the result.
    count : int

    Returns
    -------
    Series
        Similarities from 1 down to 0, indexed by the number of each training image.

    References
    ----------
    Sivic and Zisserman, Video Google, ICCV 2003. A word's weight is log(images / its images).

    Examples
    --------
    >>> from bowlab import Vocabulary
    >>> images = ImageSet(["a.jpg", "b.jpg", "c.jpg"])
    >>> features = Features(images, [[0], [9], [1]], [0, 1, 2], [(8, 8)] * 3)
    >>> similar_images(Vocabulary([[0], [9]], features=features), 0).round(2).to_dict()
    {2: 1.0, 1: 0.0}
    """
    vocabulary = vocabulary_of(words)
    found = vocabulary.occurrences
    query = described(found.features, image)
    if isinstance(image, Integral):
        counts = found.by_image[:, [image]].toarray().ravel()
    else:
        counts = np.bincount(vocabulary.quantise(query), minlength=len(vocabulary))
    idf = np.log(len(found.features.images) / np.maximum(found.n_images, 1))
    squares = sparse.csr_array(found.by_image, dtype=float).power(2)
    lengths = np.sqrt(idf**2 @ squares) * np.linalg.norm(idf * counts)
    cosines = pd.Series((idf**2 * counts) @ found.by_image / np.maximum(lengths, 1e-30))
    others = cosines[_others(found.features.images, query.images)]
    return others.nlargest(check_count("count", count)).rename("similarity").rename_axis("image")


def rows_within(features: Features, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """The patches that are centred between two corners."""
    return np.flatnonzero(((low <= features.positions) & (features.positions <= high)).all(axis=1))


def _squared_distances(wanted: np.ndarray, descriptors: Descriptors) -> np.ndarray:
    def measure(block: slice) -> np.ndarray:
        points = descriptors[block]
        return np.einsum("ij,ij->i", points, points) - 2 * wanted @ points.T

    return np.hstack(map_blocks(measure, len(descriptors), 2**13)) + (wanted**2).sum(1)[:, None]


def _region(query: Features, box: ArrayLike | None) -> tuple[Features, np.ndarray, float]:
    """The patches that stand for a region, its centre, and half its side."""
    if not len(query):
        raise ValueError("This image has no patches to go by. It may be blank or too small.")
    if box is None:
        low = (query.positions - query.scales[:, None]).min(axis=0)
        high = (query.positions + query.scales[:, None]).max(axis=0)
    elif np.shape(box) == (4,):
        low, high = np.sort(np.reshape(box, (2, 2)), axis=0)
    else:
        raise ValueError(f"A box is (left, top, right, bottom), not {box!r}.")
    inside = rows_within(query, low, high)
    if not len(inside):
        raise ValueError("No patch is centred in that box. Make it larger.")
    spaced = np.unique(np.linspace(0, len(inside) - 1, _QUERY_PATCHES).astype(int))
    return query.take(inside[spaced]), (low + high) / 2, (high - low).max() / 2


def _others(images: ImageSet, one: ImageSet) -> np.ndarray:
    """Which of some images are neither a given image nor the same file again."""
    is_itself = np.array([path is one.paths[0] for path in images.paths])
    (digest,) = one.known or one.digests()
    return ~is_itself & (np.array(images.known or "") != digest)
