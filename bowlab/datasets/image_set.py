"""A list of images with their classes."""

import copy
import functools
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from PIL import Image

from bowlab.datasets.copies import number_copies, read_thumbnail
from bowlab.datasets.digests import present_digest
from bowlab.datasets.labels import absent_mark, label_table, read_column, read_labels
from bowlab.datasets.matching import in_image_order
from bowlab.datasets.pixels import Picture, Source, as_source, read_picture
from bowlab.datasets.splitting import deal, number_units
from bowlab.runtime.archive import Saveable
from bowlab.runtime.files import PathLike
from bowlab.runtime.parallel import map_blocks

ImageLike = PathLike | np.ndarray | Image.Image


class ImageSet(Saveable):
    """Images and their class names. Pixels are read only when they are needed.

    Parameters
    ----------
    paths : image files, arrays of pixels or PIL images; or one file or PIL image
    labels : (n,) array, Series or DataFrame, optional
        The class of each image. Where an image can have several, a table with a column for each
        class, holding 1 (present) and either 0 or -1 (absent); for both, see `label_table`. A
        Series, table or dict that is indexed by file name is matched to the files.
    groups : (n,) array or Series, optional
        The patient, site or specimen of each image. Splits and tuning keep a group on one side,
        and intervals count groups, not images.
    name : str
        What tables and figures call this data.
    parts : a list for each image, optional
        Known parts of the objects, as (name, x, y, radius).
    skipped : dict, optional
        The files that a loader passed over, each with the reason.

    Examples
    --------
    >>> images = ImageSet(["a.jpg", "b.jpg"], {"b.jpg": "owl", "a.jpg": "cat"})
    >>> images.labels.tolist()
    ['cat', 'owl']
    """

    def __init__(
        self,
        paths: Iterable[ImageLike] | ImageLike,
        labels: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
        name: str = "images",
        parts: list[list[tuple[str, float, float, float]]] | None = None,
        skipped: dict[str, str] | None = None,
    ) -> None:
        self.paths = _sources(paths)
        index = paths.index if isinstance(paths, pd.Series) else None
        self.labels: Any = None
        if labels is not None:
            self.labels = read_labels(in_image_order(labels, self.paths, index), len(self))
        self.groups: np.ndarray | None = None
        if groups is not None:
            self.groups = read_column(in_image_order(groups, self.paths, index), len(self), "group")
        self.name = name
        self.parts = parts
        self.skipped = skipped or {}
        self.known: list[str | None] | None = None  # See `pinned`.
        self.thumbnails: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.paths)

    def __repr__(self) -> str:
        facts = f"{len(self):,} images, {len(self.classes)} classes"
        if self.groups is not None:
            facts += f", {len(set(self.groups)):,} groups"
        if self.skipped:
            facts += f", {len(self.skipped):,} skipped"
        return f"<ImageSet {self.name}: {facts}>"

    def __getitem__(self, index: Any) -> "ImageSet":
        """The images chosen by a number, a slice, a list of numbers or a mask."""
        chosen = np.atleast_1d(np.arange(len(self))[index])
        subset = ImageSet([], name=self.name, skipped=self.skipped)
        for name in ("paths", "labels", "groups", "parts", "known", "thumbnails"):
            values = getattr(self, name)
            if isinstance(values, list):
                setattr(subset, name, [values[i] for i in chosen.tolist()])
            elif values is not None:
                setattr(subset, name, values.take(chosen, axis=0))
        if subset.multilabel:
            subset.labels.index = pd.RangeIndex(len(chosen))
        return subset

    @property
    def shape(self) -> tuple[int]:
        """With this, scikit-learn's splitters index the set as they would an array."""
        return (len(self),)

    @property
    def multilabel(self) -> bool:
        """Whether an image can have several classes."""
        return isinstance(self.labels, pd.DataFrame)

    @property
    def absent(self) -> int:
        """The mark that means absent, in a table of labels. Saved files keep it here."""
        return absent_mark(self.labels)

    @absent.setter
    def absent(self, mark: int) -> None:
        self.labels = label_table(self.labels, absent=mark) if self.multilabel else self.labels

    @functools.cached_property
    def classes(self) -> np.ndarray:
        """The class names: sorted, or in the order of the table's columns."""
        if self.multilabel:
            return np.array(self.labels.columns.tolist())
        return np.array([], str) if self.labels is None else np.unique(self.labels)

    @functools.cached_property
    def membership(self) -> np.ndarray:
        """(images, classes) booleans: which classes each image shows."""
        if self.multilabel:
            return self.labels.to_numpy() > 0
        if self.labels is None:
            return np.zeros((len(self), 0), bool)
        return self.labels[:, None] == self.classes

    @functools.cached_property
    def main_class(self) -> np.ndarray:
        """Each image's place in `classes`: that of its rarest, if several, and -1 if none."""
        rarity = self.membership / np.maximum(self.membership.sum(axis=0), 1)
        no_class = np.zeros(len(self))  # It wins only where every other column is 0 too.
        return np.column_stack([no_class, rarity]).argmax(axis=1) - 1

    def require_labels(self, purpose: str, *, single: bool = False) -> None:
        """Raise an error that says what `purpose` needs, if the labels do not supply it."""
        if self.labels is None:
            raise ValueError(
                f"{purpose} needs classes, and these images have none. "
                "Put them in a folder per class, or pass labels."
            )
        if single and self.multilabel:
            raise ValueError(f"{purpose} needs one class for each image, and these have several.")

    def with_labels(self, labels: ArrayLike | None, groups: ArrayLike | None = None) -> "ImageSet":
        """The same images, with other classes and, if they are given, other groups."""
        relabelled = self[:]
        given = ImageSet(self.paths, labels, groups=self.groups if groups is None else groups)
        relabelled.labels, relabelled.groups = given.labels, given.groups
        return relabelled

    def read(self, index: int) -> Picture:
        """Decode one image."""
        return read_picture(self.paths[index])

    def title(self, index: int) -> str:
        """A short name for one image."""
        path = self.paths[index]
        return f"{path.parent.name}/{path.name}" if isinstance(path, Path) else f"image {index}"

    def digests(self) -> list[str | None]:
        """A digest of each image's present content; None where its file is missing."""
        return [present_digest(path) for path in self.paths]

    def pinned(self, digests: list | None = None, thumbnails: Any = None) -> "ImageSet":
        """A copy that has its own pixel arrays, and keeps the images' digests and thumbnails.

        It can tell its images even when their files have gone. Give what has just been read.
        """
        pinned = self[:]
        if self.known is None:
            copies: dict[int, Any] = {}  # An array that is listed twice is copied once.
            pinned.paths = [
                path if isinstance(path, Path) else copy.deepcopy(path, copies)
                for path in self.paths
            ]
        if digests:
            pinned.known, pinned.thumbnails = list(digests), thumbnails
        pinned.known, pinned.thumbnails = pinned._contents()
        return pinned

    def _contents(self) -> tuple[list[str | None], np.ndarray]:
        """Each image's digest and thumbnail: as they were pinned, or else as they are now."""
        digests = self.known or self.digests()
        if self.thumbnails is not None:
            return digests, np.asarray(self.thumbnails)

        def read(block: slice) -> list[np.ndarray]:
            return list(map(read_thumbnail, self.paths[block], digests[block]))

        blocks = map_blocks(read, len(self), 32, "Looking for copies")
        return digests, np.array([row for block in blocks for row in block], np.uint8)

    def fault(self, index: int) -> str | None:
        """Why an image is not as it was pinned, "missing" or "changed"; or None if it is."""
        if not isinstance(path := self.paths[index], Path):
            return None
        if (digest := present_digest(path)) is None:
            return "missing"
        pinned = self.known[index] if self.known else None
        return None if pinned in (None, digest) else "changed"

    def among(self, *others: "ImageSet") -> np.ndarray:
        """Which of these images are in some other sets, if only resized or saved again."""
        numbers = _number_pictures(self, *others)
        return np.isin(numbers[: len(self)], numbers[len(self) :])

    def units(self) -> np.ndarray:
        """A number for each image, shared by those of one group and by copies of one picture."""
        return number_units(self._pictures if self.known else _number_pictures(self), self.groups)

    @functools.cached_property
    def _pictures(self) -> np.ndarray:
        return _number_pictures(self)

    def split(self, fraction: float = 0.5, *, seed: int = 0) -> tuple["ImageSet", "ImageSet"]:
        """Split at random into two sets. A group, or a picture and its copies, stays on one side.

        Parameters
        ----------
        fraction : float or int
            The share of each class that goes in the first set; or that number of its images.
        seed : int
        """
        first = self.split_mask(fraction, seed=seed)
        return self[first], self[~first]

    def split_mask(self, fraction: float = 0.5, *, seed: int = 0) -> np.ndarray:
        """Which images `split` puts in its first part."""
        return deal(self.units(), self.main_class, fraction, seed)

    def part_table(self) -> pd.DataFrame:
        """The known parts, a row each: image, part, x, y and radius."""
        rows = [(image, *part) for image, parts in enumerate(self.parts or []) for part in parts]
        return pd.DataFrame(rows, columns=["image", "part", "x", "y", "radius"])


def _number_pictures(*sets: ImageSet) -> np.ndarray:
    """A number for each image of some sets in turn, shared by copies of one picture."""
    names, thumbnails = [], []
    for images in sets:
        digests, cells = images._contents()
        names += [digest or str(path) for digest, path in zip(digests, images.paths, strict=True)]
        thumbnails += list(cells)
    return number_copies(names, thumbnails)


def _sources(images: Any) -> list[Source]:
    if isinstance(images, pd.DataFrame):
        raise TypeError('Give the column that holds the files, such as table["path"].')
    if isinstance(images, str | os.PathLike) and Path(images).expanduser().is_dir():
        raise TypeError(f"{images} is a folder. Use load_folder({str(images)!r}).")
    is_numbers = isinstance(images, np.ndarray) and images.dtype.kind in "biuf"
    if is_numbers and (images.ndim == 2 or images.shape[2:] in [(1,), (3,), (4,)]):
        raise TypeError("Give a list of arrays, even for one: [image].")
    if isinstance(images, str | os.PathLike | Image.Image):
        images = [images]
    return [as_source(image) for image in images]
