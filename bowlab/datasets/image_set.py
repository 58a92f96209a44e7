"""A list of images with their classes."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bowlab.datasets.pixels import Picture, Source, content_digest, read_picture
from bowlab.runtime.archive import Saveable
from bowlab.runtime.files import PathLike


class ImageSet(Saveable):
    """Images and their class names. Pixels are read only when they are needed.

    Parameters
    ----------
    paths : image files, or arrays of pixels
    labels : (n,) array or DataFrame, optional
        The class of each image. Where an image can have several, a table with a column for each
        class, holding 1 (present), -1 (absent) or 0 (difficult, so left out).
    name : str
        What tables and figures call this data.
    parts : a list for each image, optional
        Known parts of the objects, as (name, x, y, radius).
    skipped : dict, optional
        The files that a loader passed over, each with the reason.
    """

    def __init__(
        self,
        paths: Iterable[PathLike | np.ndarray],
        labels: ArrayLike | None = None,
        *,
        name: str = "images",
        parts: list[list[tuple[str, float, float, float]]] | None = None,
        skipped: dict[str, str] | None = None,
    ) -> None:
        if isinstance(paths, str | Path) or _is_one_picture(paths):
            raise TypeError(
                "Give a list of images, even for one: [image]. For a folder, use load_folder."
            )
        self.paths: list[Source] = [
            path if isinstance(path, np.ndarray) else Path(path).expanduser().absolute()
            for path in paths
        ]
        self.labels: Any = None if labels is None else checked_labels(labels, len(self.paths))
        self.name = name
        self.parts = parts
        self.skipped = skipped or {}

    def __len__(self) -> int:
        return len(self.paths)

    def __repr__(self) -> str:
        return f"<ImageSet {self.name}: {len(self):,} images, {len(self.classes)} classes>"

    def __getitem__(self, index: Any) -> "ImageSet":
        """The images chosen by a number, a slice, a list of numbers or a mask."""
        chosen = np.atleast_1d(np.arange(len(self))[index])
        subset = ImageSet(
            [self.paths[i] for i in chosen],
            name=self.name,
            parts=None if self.parts is None else [self.parts[i] for i in chosen],
            skipped=self.skipped,
        )
        if self.labels is not None:  # Not read again: a part of a table may have no -1 in it.
            labels = self.labels.take(chosen, axis=0)
            subset.labels = labels.reset_index(drop=True) if self.multilabel else labels
        return subset

    @property
    def shape(self) -> tuple[int]:
        """With this, scikit-learn's splitters index the set as they would an array."""
        return (len(self),)

    @property
    def multilabel(self) -> bool:
        """Whether an image can have several classes."""
        return isinstance(self.labels, pd.DataFrame)

    @cached_property
    def classes(self) -> np.ndarray:
        """The class names: sorted, or in the order of the table's columns."""
        if self.multilabel:
            return np.array(self.labels.columns.tolist())
        return np.array([], str) if self.labels is None else np.unique(self.labels)

    @cached_property
    def membership(self) -> np.ndarray:
        """(images, classes) booleans: which classes each image shows."""
        if self.multilabel:
            return self.labels.to_numpy() > 0
        if self.labels is None:
            return np.zeros((len(self), 0), bool)
        return self.labels[:, None] == self.classes

    @cached_property
    def main_class(self) -> np.ndarray:
        """Each image's place in `classes`: that of its rarest, if several, and -1 if none."""
        rarity = self.membership / np.maximum(self.membership.sum(axis=0), 1)
        return np.column_stack([np.zeros(len(self)), rarity]).argmax(axis=1) - 1

    def require_labels(self, purpose: str, *, single: bool = False) -> None:
        """Raise an error that says what `purpose` needs, if the labels do not supply it."""
        if self.labels is None:
            raise ValueError(
                f"{purpose} needs classes, and these images have none. "
                "Put them in a folder per class, or pass labels."
            )
        if single and self.multilabel:
            raise ValueError(f"{purpose} needs one class for each image, and these have several.")

    def with_labels(self, labels: ArrayLike) -> "ImageSet":
        """The same images, with other classes."""
        return ImageSet(self.paths, labels, name=self.name, parts=self.parts, skipped=self.skipped)

    def read(self, index: int) -> Picture:
        """Decode one image."""
        return read_picture(self.paths[index])

    def title(self, index: int) -> str:
        """A short name for one image."""
        path = self.paths[index]
        return f"{path.parent.name}/{path.name}" if isinstance(path, Path) else f"image {index}"

    def digests(self) -> list[str]:
        """A digest of each image's present content."""
        return [content_digest(path) for path in self.paths]

    def split(self, fraction: float = 0.5, *, seed: int = 0) -> tuple["ImageSet", "ImageSet"]:
        """Split at random, with `fraction` of each class in the first part.

        Identical files stay on one side, since a copy on the other would inflate scores.
        """
        first = self.split_mask(fraction, seed=seed)
        return self[first], self[~first]

    def split_mask(self, fraction: float = 0.5, *, seed: int = 0) -> np.ndarray:
        """Which images `split` puts in its first part."""
        if not 0 < fraction < 1:
            raise ValueError(f"The fraction must lie between 0 and 1, not {fraction}.")
        _, leaders, group, copies = np.unique(self.digests(), True, True, True)
        classes = self.main_class
        rng = np.random.default_rng(seed)
        first = np.zeros(len(leaders), bool)
        owed = 0.0  # Rounding is carried from class to class, so that the total is right too.
        for label in np.unique(classes[leaders]):
            groups = rng.permutation(group[np.sort(leaders[classes[leaders] == label])])
            totals = np.cumsum(copies[groups])
            wanted = fraction * totals[-1] + owed
            count = min(np.abs(totals - wanted - 1e-9).argmin() + 1, max(len(groups) - 1, 1))
            first[groups[:count]] = True
            owed = np.clip(wanted - totals[count - 1], -0.5, 0.5)
        return first[group]

    def part_table(self) -> pd.DataFrame:
        """The known parts, a row each: image, part, x, y and radius."""
        rows = [(image, *part) for image, parts in enumerate(self.parts or []) for part in parts]
        return pd.DataFrame(rows, columns=["image", "part", "x", "y", "radius"])


def _is_one_picture(value: object) -> bool:
    if not isinstance(value, np.ndarray) or value.dtype.kind not in "biuf":
        return False
    return value.ndim == 2 or value.shape[2:] in [(1,), (3,), (4,)]


def checked_labels(labels: ArrayLike, n_images: int) -> np.ndarray | pd.DataFrame:
    """An array of classes, or a table of 1, -1 and 0."""
    array = np.asarray(labels)
    if array.ndim not in (1, 2) or len(array) != n_images:
        raise ValueError(f"{n_images} images need {n_images} labels, not shape {array.shape}.")
    if array.ndim == 2 and (array.shape[1] > 1 or isinstance(labels, pd.DataFrame)):
        if not np.isin(array, (1, 0, -1)).all():
            raise ValueError("A table of labels holds only 1, -1 and 0. Or give a list of names.")
        # With no -1 anywhere this is an indicator matrix, whose 0 means absent.
        truth = array if (array == -1).any() or not (array == 0).any() else 2 * (array == 1) - 1
        return pd.DataFrame(truth.astype(np.int8), columns=getattr(labels, "columns", None))
    array = array.ravel()
    if (missing := pd.isna(np.asarray(labels, object).ravel())).any():
        raise ValueError(f"Image {missing.argmax()} has no label. Label it or remove it.")
    return np.array(array.tolist()) if array.dtype == object else array
