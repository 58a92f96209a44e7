"""Where each word occurs: its patches, images and classes."""

from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from bowlab.features.features import Features
from bowlab.vocabulary.clusters import membership
from bowlab.vocabulary.precision import equation_4


class Occurrences:
    """The statistics of some words.

    `features` are the patches that can be shown, and `words` the word of each. They may be a
    sample, so the statistics come from `by_image`: (words, images) counts of every descriptor.
    `kinds` has the number of each word's kind.
    """

    def __init__(
        self,
        features: Features,
        words: np.ndarray,
        by_image: sparse.csr_array,
        kinds: np.ndarray,
    ) -> None:
        self.features, self.words, self.by_image, self.kinds = features, words, by_image, kinds
        self.n_images = np.diff(by_image.indptr)
        self.sizes = by_image.sum(axis=1)
        self._members: dict[int, np.ndarray] = {}

    def frequencies(self) -> sparse.csr_array:
        """(words, images): each word's share of an image's patches of its kind."""
        counts = self.by_image
        totals = (membership(self.kinds, int(self.kinds.max()) + 1) @ counts).toarray()
        shares = counts.data / totals[np.repeat(self.kinds, self.n_images), counts.indices]
        return sparse.csr_array((shares, counts.indices, counts.indptr), counts.shape)

    @cached_property
    def class_shares(self) -> sparse.csr_array:
        """(words, 1 + classes): how each word divides among the classes, if all count equally.

        A class's share follows the word's mean frequency in its images, so its size gives it no
        advantage. The first column is for the images that have no class.
        """
        shows = self.features.images.membership
        shows = np.column_stack([~shows.any(axis=1), shows])
        means = self.frequencies() @ sparse.csr_array(shows / np.maximum(shows.sum(axis=0), 1))
        means.data /= np.repeat(means.sum(axis=1), np.diff(means.indptr))
        return means

    @cached_property
    def class_images(self) -> sparse.csr_array:
        """(words, classes): how many images of each class show each word."""
        return self._by_class(self.by_image.sign()).sorted_indices()

    @property
    def precision(self) -> float:
        """Eq. 4 of the CPM paper; NaN unless each image has one class."""
        images = self.features.images
        if images.labels is None or images.multilabel:
            return np.nan
        used = self.sizes > 0
        s = self._by_class(self.by_image)[used].tocsc()
        n = self.class_images[used].tocsc()
        counts = ((s[:, [m]].toarray(), n[:, [m]].toarray()) for m in range(len(images.classes)))
        return float(equation_4(counts, np.sum))

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each word. Purity is the top class's part of `class_shares`."""
        shares = self.class_shares.astype(np.float32).toarray()
        top = shares.argmax(axis=1)
        columns = {
            "patches": self.sizes,
            "images": self.n_images,
            "classes": np.diff(self.class_images.indptr),
            "top class": pd.Categorical.from_codes(top - 1, self.features.images.classes),
            "purity": self.class_shares[np.arange(len(top)), top] * (top > 0),
        }
        return pd.DataFrame(columns).rename_axis("word")

    def class_place(self, label: object) -> int:
        """A class's place in the images' `classes`."""
        classes = self.features.images.classes.tolist()
        if label not in classes:
            raise ValueError(f"There is no class {label!r} among these images.")
        return classes.index(label)

    def commoner_in(self, word: int, of_class: object = None) -> tuple[object, float]:
        """A class, and how many times as frequent a word is in it as in the others on average.

        By default it is the word's top class, or None. A word of that class alone has infinity.
        """
        label = self.table["top class"].iat[word] if of_class is None else of_class
        if pd.isna(label):
            return None, np.nan
        share = self.class_shares[word, 1 + self.class_place(label)]
        return label, np.inf if share == 1 else (self.n_classes - 1) * share / (1 - share)

    @cached_property
    def n_classes(self) -> int:
        """The classes that have images. Images with no class count as one more."""
        shows = self.features.images.membership
        return shows.any(axis=0).sum() + (not shows.any(axis=1).all())

    def members(self, word: int, *, varied: bool = False) -> np.ndarray:
        """The descriptors of a word, from the most typical (nearest their mean) to the least.

        With `varied`, each image's most typical comes before any image's second.
        """
        if word not in self._members:
            rows = np.flatnonzero(self.words == word)
            points = self.features.descriptors[rows]
            points -= points.sum(axis=0) / max(len(rows), 1)
            self._members[word] = rows[np.argsort((points**2).sum(axis=1), kind="stable")]
        rows = self._members[word]
        is_repeat = varied & pd.Index(self.features.image_index[rows]).duplicated()
        return rows[np.argsort(is_repeat, kind="stable")]

    def _by_class(self, by_image: sparse.csr_array) -> sparse.csr_array:
        return by_image @ sparse.csr_array(self.features.images.membership, dtype=int)
