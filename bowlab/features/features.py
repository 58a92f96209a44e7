"""Descriptors, and the place that each came from."""

import copy
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bowlab.datasets.image_set import ImageSet
from bowlab.features.mixed import MixedDescriptors, by_kind
from bowlab.features.packed import Descriptors, StoredDescriptors, rows_of
from bowlab.runtime.archive import Saveable
from bowlab.runtime.checks import check_count
from bowlab.runtime.parallel import map_blocks
from bowlab.runtime.sharing import settings

_FRAMES = "image_index", "positions", "scales", "angles"


class Features(Saveable):
    """The local descriptors of a set of images. Extractors make these, and so can you.

    Parameters
    ----------
    images : ImageSet
    descriptors : (n, d) array
    image_index : (n,) array
        The number, in `images`, of the image that each descriptor came from.
    positions : (n, 2) array
        The centre (x, y) of each patch, in pixels of the upright, full-size image.
    scales : number or (n,) array
        Half the side of each patch, in the same pixels.
    angles : number or (n,) array
        The turn of each patch in radians, from x towards y.
    image_sizes : (images, 2) array, optional
        Each image's width and height. They are read from the images if they are needed.
    extractor : Extractor, optional
        What made these descriptors. Models and views use it to describe more images.

    Examples
    --------
    >>> images = ImageSet(["a.jpg", "b.jpg"], ["cat", "owl"])
    >>> Features(images, np.eye(3), image_index=[0, 0, 1], positions=[(5, 5), (9, 5), (5, 5)])
    <Features: 3 descriptors of length 3, from 2 images>
    """

    def __init__(
        self,
        images: ImageSet,
        descriptors: ArrayLike | StoredDescriptors,
        image_index: ArrayLike,
        positions: ArrayLike,
        scales: ArrayLike = 16.0,
        angles: ArrayLike = 0.0,
        image_sizes: np.ndarray | None = None,
        extractor: Any = None,
    ) -> None:
        if not isinstance(images, ImageSet):
            raise TypeError("Features need an ImageSet, such as ImageSet(paths, labels).")
        self.images = images
        self.descriptors = checked_descriptors(descriptors)
        n = len(self.descriptors)
        index = _column("image_index", image_index, (n,), None)
        is_whole = index.dtype.kind in "iu"
        if n and not (is_whole and 0 <= index.min() <= index.max() < len(images)):
            raise ValueError(f"image_index must hold whole numbers from 0 to {len(images) - 1}.")
        self.image_index = index.astype(np.int32, copy=False)
        self.positions = _column("positions", positions, (n, 2), np.float32)
        self.scales = _column("scales", scales, (n,), np.float32)
        self.angles = _column("angles", angles, (n,), np.float32)
        self.image_sizes = None if image_sizes is None else np.asarray(image_sizes)
        self.extractor = extractor

    def __len__(self) -> int:
        return len(self.image_index)

    def __repr__(self) -> str:
        n, d = self.descriptors.shape
        return f"<Features: {n:,} descriptors of length {d}, from {len(self.images):,} images>"

    def _saved(self, attribute: str) -> Any:
        # Without a user's extractor, saved words open where its class is not defined.
        is_left_out = attribute == "extractor" and not getattr(self.extractor, "is_built_in", False)
        return None if is_left_out else getattr(self, attribute)

    def pinned(self) -> "Features":
        """The same features, with images that will know if their files change."""
        return self if self.images.known else self._with_images(self.images.pinned())

    @property
    def class_index(self) -> np.ndarray:
        """Each descriptor's place in `images.classes`, by its image's `main_class`."""
        return self.images.main_class[self.image_index]

    @property
    def kinds(self) -> list[str]:
        """The names of the kinds of descriptor, such as "shape" and "colour"."""
        if isinstance(self.descriptors, MixedDescriptors):
            return list(self.descriptors.parts)
        return [getattr(self.extractor, "kind", "patch")]

    @property
    def kind_index(self) -> np.ndarray:
        """Each descriptor's place in `kinds`."""
        return getattr(self.descriptors, "kind_index", np.zeros(len(self), np.uint8))

    @classmethod
    def joined(cls, parts: dict[str, "Features"], extractor: Any) -> "Features":
        """Several kinds of features of the same images, by name, one kind after another."""
        joined = copy.copy(next(iter(parts.values())))
        descriptors = {name: part.descriptors for name, part in parts.items()}
        joined.descriptors, joined.extractor = MixedDescriptors.stacked(descriptors), extractor
        for name in _FRAMES:
            setattr(joined, name, np.concatenate([getattr(part, name) for part in parts.values()]))
        return joined

    def of_kind(self, kind: int) -> "Features":
        """The features of one of several `kinds`, as their own extractor made them."""
        own, descriptors = by_kind(self.descriptors)[kind]
        part = self._with_rows(own, descriptors)
        part.extractor = self.extractor and self.extractor.members[kind]
        return part

    def sizes(self) -> np.ndarray:
        """Each image's width and height."""
        if self.image_sizes is None:
            sizes = [self.images.read(i).full_size for i in range(len(self.images))]
            self.image_sizes = np.array(sizes)
        return self.image_sizes

    def relative_positions(self, rows: slice | np.ndarray) -> np.ndarray:
        """Some positions as fractions of their images' width and height."""
        return (self.positions[rows] + 0.5) / self.sizes()[self.image_index[rows]]

    def rows_by_image(self) -> tuple[np.ndarray, np.ndarray]:
        """`rows, starts`, where image i has the descriptors `rows[starts[i] : starts[i + 1]]`."""
        rows = np.argsort(self.image_index, kind="stable")
        numbers = np.arange(len(self.images) + 1, dtype=np.int32)
        return rows, np.searchsorted(self.image_index, numbers, sorter=rows)

    def take(self, rows: np.ndarray) -> "Features":
        """A copy of the descriptors with these row numbers, and of the whole set of images."""
        return self._with_rows(rows, rows_of(self.descriptors, rows))

    def _with_rows(self, rows: np.ndarray, descriptors: Descriptors) -> "Features":
        subset = self._with_images(self.images[:])
        subset.descriptors = descriptors
        for name in _FRAMES:
            setattr(subset, name, getattr(self, name)[rows])
        return subset

    def of_images(self, index: Any) -> "Features":
        """The features of `images[index]`."""
        chosen = np.atleast_1d(np.arange(len(self.images))[index])
        renumbered = np.full(len(self.images), -1, np.int32)
        renumbered[chosen] = np.arange(len(chosen))
        if np.count_nonzero(renumbered >= 0) < len(chosen):
            raise ValueError("An image can be chosen only once.")
        subset = self.take(np.flatnonzero((renumbered >= 0)[self.image_index]))
        subset.images = self.images[chosen]
        subset.image_index = renumbered[subset.image_index]
        subset.image_sizes = None if self.image_sizes is None else self.image_sizes[chosen]
        return subset

    def with_labels(self, labels: ArrayLike | None, groups: ArrayLike | None = None) -> "Features":
        """The same features, with other classes for the images, and perhaps other groups."""
        return self._with_images(self.images.with_labels(labels, groups))

    def _with_images(self, images: ImageSet) -> "Features":
        other = copy.copy(self)
        other.images = images
        return other

    def split(self, fraction: float = 0.5, *, seed: int = 0) -> tuple["Features", "Features"]:
        """The features of the two parts of `images.split`."""
        first = self.images.split_mask(fraction, seed=seed)
        return self.of_images(first), self.of_images(~first)

    def sample_rows(self, size: int | None, seed: int | None = 0) -> np.ndarray:
        """At most `size` row numbers, ascending, drawn at random and evenly from every image."""
        if size is None or check_count("A number of descriptors", size) >= len(self):
            return np.arange(len(self))
        rng = np.random.default_rng(seed)
        by_image, starts = self.rows_by_image()
        counts = np.diff(starts)
        rows = []
        # Poor images go first, so that richer ones make up what they lack.
        for done, image in enumerate(np.lexsort((rng.random(len(counts)), counts))):
            share = min(counts[image], size // (len(counts) - done))
            rows.append(by_image[starts[image] + rng.choice(counts[image], share, replace=False)])
            size -= share
        return np.sort(np.concatenate(rows))

    def sample(self, size: int | None, seed: int | None = 0) -> "Features":
        """A copy of the features of `sample_rows`."""
        return self.take(self.sample_rows(size, seed))


def check_same_extractor(first: object, second: object) -> None:
    """Refuse to mix the descriptors of two extractors, where both are known."""
    if first is not None and second is not None and settings(first) != settings(second):
        raise ValueError(
            f"Descriptors from {second} do not match those from {first}. Use one extractor for "
            "both, or set the features' `extractor` to None if you know that they are alike."
        )


def checked_descriptors(descriptors: ArrayLike | StoredDescriptors) -> Descriptors:
    """Descriptors as a finite (n, d) float32 array, unless they are packed."""
    if isinstance(descriptors, StoredDescriptors):
        return descriptors
    array = np.asarray(descriptors, np.float32)
    if array.ndim != 2:
        raise ValueError(f"Descriptors must be an (n, d) array, not shape {array.shape}.")
    if not all(map_blocks(lambda rows: np.isfinite(array[rows]).all(), len(array), 2**15)):
        row = np.isfinite(array).all(axis=1).argmin()
        raise ValueError(f"Descriptor {row} holds NaN or infinity. Remove such rows.")
    return array


def _column(name: str, values: ArrayLike, shape: tuple[int, ...], dtype: type | None) -> np.ndarray:
    array = np.asarray(values, dtype) if np.ndim(values) else np.full(shape, values, dtype)
    if array.shape != shape:
        raise ValueError(
            f"{name} must have shape {shape}, like the descriptors, not {array.shape}."
        )
    if not np.isfinite(array).all():
        raise ValueError(f"{name} holds NaN or infinity.")
    return array
